package env

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/service/standin"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// Each of these names a file of the authorities to trust, to some library.
var trustVariables = []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"}

// wireHosts lets programs reach each stand-in at the URL of what it stands in for: through a proxy and, behind a seal, by its name too.
func (e *Environment) wireHosts(ctx context.Context) error {
	for _, s := range e.Services {
		standIn, ok := s.Instance.(*standin.StandIn)
		if !ok || s.StandIn.URL == nil {
			continue
		}
		u := s.StandIn.URL
		if slices.ContainsFunc(e.hosts, func(h tap.Host) bool { return tap.HostPort(h.URL) == tap.HostPort(u) }) {
			continue // two may share a host if programs are given their addresses
		}
		e.hosts = append(e.hosts, tap.Host{Service: s.Name, Pos: s.Pos, URL: u, Responder: standIn})
		if !e.Box.Sealed() {
			continue
		}
		address, err := e.inside(ctx, u)
		if err == nil && address != "" {
			err = e.Board.Add(tap.Tap{To: s.Name, Addr: address, Responder: standIn, TLS: u.Scheme == "https"})
		}
		if err != nil {
			return s.Pos.Errorf("%s: %w", s.Name, err)
		}
	}
	return e.writeTrust()
}

// inside returns where a host is behind the seal, or "" if it cannot be there.
func (e *Environment) inside(ctx context.Context, u *url.URL) (string, error) {
	name, port, _ := net.SplitHostPort(tap.HostPort(u))
	if name != "localhost" && net.ParseIP(name) == nil {
		alias, err := e.Box.Alias(ctx, name)
		return net.JoinHostPort(alias, port), err
	} else if address := net.JoinHostPort(loopback, port); (name == "localhost" || name == loopback) && e.At(address) == nil {
		return address, nil
	}
	return "", nil
}

func (e *Environment) writeTrust() error {
	if !slices.ContainsFunc(e.hosts, func(h tap.Host) bool { return h.URL.Scheme == "https" }) {
		return nil
	}
	bundle, err := tap.Authority()
	if err != nil {
		return err
	}
	// An external service has a real certificate.
	if slices.ContainsFunc(e.Services, func(s *Service) bool { return s.Kind == spec.External }) {
		for _, path := range []string{os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
			roots, _ := os.ReadFile(path)
			bundle = append(bundle, roots...)
		}
	}
	dir, err := e.Box.State(".taps")
	if err != nil {
		return err
	}
	e.trust, e.roots = dir.Join("authority.pem").Inside, x509.NewCertPool()
	e.roots.AppendCertsFromPEM(bundle)
	return os.WriteFile(dir.Join("authority.pem").Outside, bundle, 0o644)
}

// proxyFor returns the address of the caller's proxy, or "" if there are no hosts to stand in for.
func (e *Environment) proxyFor(caller string) string {
	if e.hosts == nil {
		return ""
	}
	return net.JoinHostPort(loopback, strconv.Itoa(e.addTap(e.Service(e.hosts[0].Service).Service, tap.Tap{From: caller, Hosts: e.hosts})))
}

// proxyVariables send a caller's requests for other hosts to the stand-ins.
func (e *Environment) proxyVariables(caller string) (variables []string) {
	proxy := e.proxyFor(caller)
	if proxy == "" {
		return nil
	}
	direct := []string{"localhost", loopback, "::1"}
	for _, s := range e.Services {
		if s.Kind == spec.External {
			direct = append(direct, s.Field("host"))
		}
	}
	for _, variable := range [][2]string{{"http_proxy", "http://" + proxy}, {"https_proxy", "http://" + proxy}, {"no_proxy", strings.Join(direct, ",")}} {
		variables = append(variables, variable[0]+"="+variable[1], strings.ToUpper(variable[0])+"="+variable[1])
	}
	variables = append(variables, "NODE_USE_ENV_PROXY=1") // without which Node ignores them
	for _, name := range trustVariables {
		if e.trust != "" {
			variables = append(variables, name+"="+e.trust)
		}
	}
	return variables
}

// Transport is for a step's own requests. They go no further than the seal.
func (e *Environment) Transport() *http.Transport {
	t := &http.Transport{DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		return e.DialAs(ctx, spec.HTTPStep, address)
	}}
	t.Proxy = func(r *http.Request) (*url.URL, error) {
		if address := tap.HostPort(r.URL); e.At(address) == nil && slices.ContainsFunc(e.hosts, func(h tap.Host) bool { return tap.HostPort(h.URL) == address }) {
			return url.Parse("http://" + e.proxyFor(spec.HTTPStep))
		}
		return nil, nil
	}
	if e.roots != nil {
		t.TLSClientConfig = &tls.Config{RootCAs: e.roots}
	}
	return t
}
