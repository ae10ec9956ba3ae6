package tap

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"

	"github.com/seatrial/seatrial/internal/tap/message"
)

func opensHTTP2(first []byte) bool { return bytes.HasPrefix(first, []byte("PRI * HTTP/2")) }

func isSettingsFrame(first []byte) bool {
	return len(first) >= 9 && first[0] == 0 && first[1] == 0 && first[2]%6 == 0 && string(first[3:9]) == "\x04\x00\x00\x00\x00\x00"
}

// relayHTTP2 ends the connection and makes its own, as streams share the state of their headers and cannot be passed on alone.
func (d *door) relayHTTP2(near *net.TCPConn, in io.Reader) {
	transport := &http.Transport{Protocols: new(http.Protocols), DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return d.network.Dial(d.ctx, "tcp", d.Target) }}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	d.serve(readFrom{near, in}, "", d.observe(d.Edge, near, http2Relay{transport, d.Target, near}))
}

// readFrom is a connection whose first bytes are in a buffer.
type readFrom struct {
	net.Conn
	in io.Reader
}

func (c readFrom) Read(p []byte) (int, error) { return c.in.Read(p) }

type http2Relay struct {
	transport *http.Transport
	target    string
	near      *net.TCPConn
}

func (h http2Relay) Respond(w http.ResponseWriter, r *http.Request) *Miss {
	response, err := h.transport.RoundTrip(Onward(r, "http", h.target))
	if err == nil {
		defer response.Body.Close()
		err = Pass(w, response, nil)
	}
	// When the service's connection fails, so does the caller's.
	if _, failed := errors.AsType[*net.OpError](err); failed || errors.Is(err, io.ErrUnexpectedEOF) {
		reset(h.near)
	}
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	return nil
}

// Onward returns a request that a server got, for a client to send on with nothing added.
func Onward(r *http.Request, scheme, host string) *http.Request {
	onward := r.Clone(r.Context())
	onward.RequestURI, onward.URL.Scheme, onward.URL.Host, onward.Close, onward.Trailer = "", scheme, host, false, r.Trailer
	if r.ContentLength == 0 {
		onward.Body = nil
	}
	if r.Header["User-Agent"] == nil {
		onward.Header["User-Agent"] = []string{""}
	}
	return onward
}

// WriteHead starts a response with just the given headers.
func WriteHead(w http.ResponseWriter, status int, header http.Header) {
	out := w.Header()
	out["Content-Type"] = nil // or the server would guess one
	maps.Copy(out, header)
	w.WriteHeader(status)
}

// WriteTrailer ends a response.
func WriteTrailer(w http.ResponseWriter, trailer http.Header) {
	for name, values := range trailer {
		w.Header()[http.TrailerPrefix+name] = values
	}
}

// Pass sends a response on as it arrives. Each piece of its body first goes to saw, unless that is nil.
func Pass(w http.ResponseWriter, response *http.Response, saw func([]byte) error) error {
	WriteHead(w, response.StatusCode, response.Header)
	controller := http.NewResponseController(w)
	// A gRPC status among the headers must come with the end of the stream.
	if response.ContentLength < 0 && !(message.IsGRPC(response.Header) && response.Header["Grpc-Status"] != nil) { //nolint:staticcheck // it reads better so
		_ = controller.Flush()
	}
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	for {
		n, err := response.Body.Read(buffer[:])
		if n > 0 {
			if saw != nil {
				if err := saw(buffer[:n]); err != nil {
					return err
				}
			}
			if _, err := w.Write(buffer[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			WriteTrailer(w, response.Trailer)
			return nil
		} else if err != nil {
			return err
		}
		_ = controller.Flush()
	}
}

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}
