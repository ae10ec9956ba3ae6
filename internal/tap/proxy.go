package tap

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// Host is a stand-in under the address that programs hard-code for it.
type Host struct {
	Service   string
	Pos       diag.Pos
	URL       *url.URL
	Responder Responder
}

// HostPort returns the host of a URL, with its port spelled out.
func HostPort(u *url.URL) string {
	usual := "80"
	if u.Scheme == "https" {
		usual = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), usual))
}

// proxy answers for the door's hosts. It never dials anything.
func (d *door) proxy(conn *net.TCPConn) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		address := HostPort(r.URL)
		i := slices.IndexFunc(d.Hosts, func(h Host) bool { return HostPort(h.URL) == address })
		if i < 0 {
			d.respond(w, r, unknownHost{address, d.Hosts})
			return
		}
		host := d.Hosts[i]
		handler := d.observe(Edge{d.From, host.Service}, conn, host.Responder)
		if r.Method != http.MethodConnect {
			handler.ServeHTTP(w, r)
			return
		}
		tunnel, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(tunnel, "HTTP/1.1 200 OK\r\n\r\n")
		early, _ := buffered.Peek(buffered.Reader.Buffered())
		tlsHost := ""
		if host.URL.Scheme == "https" {
			tlsHost = host.URL.Hostname()
		}
		d.serve(readFrom{tunnel, io.MultiReader(strings.NewReader(string(early)), tunnel)}, tlsHost, handler)
	})
}

type unknownHost struct {
	address string
	known   []Host
}

func (u unknownHost) Respond(http.ResponseWriter, *http.Request) *Miss {
	var addresses []string
	for _, host := range u.known {
		addresses = append(addresses, HostPort(host.URL))
	}
	nearest, _ := diag.Nearest(u.address, addresses)
	return &Miss{Pos: u.known[slices.Index(addresses, nearest)].Pos, Title: "no stub or recording stands in for " + u.address, Note: "the nearest is " + nearest,
		Detail: "A program called it through the proxy. Add a stub with this url, or a recording with this upstream."}
}
