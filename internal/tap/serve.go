package tap

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/tap/message"
)

// serve answers HTTP/1 or HTTP/2 on a connection until it is closed. Given a host, it does so over TLS.
func (s *shift) serve(conn net.Conn, tlsHost string, handler http.Handler) {
	one := &oneConnection{Conn: conn, closed: make(chan struct{})}
	one.next = one
	if tlsHost != "" {
		one.next = tls.Server(one, serverTLS(tlsHost))
	}
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols), ErrorLog: log.New(io.Discard, "", 0), DisableGeneralOptionsHandler: true,
		BaseContext: func(net.Listener) context.Context { return s.ctx }, HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 10_000}}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	_ = server.Serve(oneListener{one})
}

type oneConnection struct {
	net.Conn
	next    net.Conn // to be accepted
	closing sync.Once
	closed  chan struct{}
}

func (c *oneConnection) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

type oneListener struct{ conn *oneConnection }

func (l oneListener) Accept() (conn net.Conn, _ error) {
	if conn, l.conn.next = l.conn.next, nil; conn != nil {
		return conn, nil
	}
	<-l.conn.closed
	return nil, net.ErrClosed
}

func (l oneListener) Close() error   { return nil }
func (l oneListener) Addr() net.Addr { return l.conn.LocalAddr() }

// observe gives a responder the requests of a connection, notes each, and acts out its fault.
func (s *shift) observe(edge Edge, conn *net.TCPConn, responder Responder) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.handlers.RLock()
		defer s.handlers.RUnlock()
		if s.ctx.Err() != nil {
			panic(http.ErrAbortHandler)
		} else if r.URL.IsAbs() {
			r.RequestURI = r.URL.RequestURI()
		}
		call := &Call{Edge: edge, Protocol: HTTP, Method: r.Method, Target: r.RequestURI, Header: r.Header}
		if message.IsGRPC(r.Header) {
			call.Protocol, call.Method = GRPC, "RPC"
		}
		call, fault := s.begin(call)
		if call != nil || fault.Kind == LostReply {
			if fault.Kind == LostReply {
				w = unheard{}
				s.journal.end(call, noAnswer)
			}
			observed := &observedWriter{ResponseWriter: w, journal: s.journal, call: call, grpc: message.IsGRPC(r.Header)}
			defer observed.finish()
			if w = observed; r.Body != http.NoBody {
				r.Body = teeCloser{io.TeeReader(r.Body, bodyOf{s.journal, call}), r.Body}
			}
		}
		goOn := fault.await(r.Context(), false)
		if fault.Kind == Error {
			refuse(w, r, cmp.Or(fault.Status, http.StatusServiceUnavailable), faultText)
		} else if goOn {
			if fault.Kind == Duplicate {
				s.respondUnheard(r, responder)
			}
			s.respond(w, r, responder)
		}
		if !goOn || fault.Kind == LostReply {
			if r.ProtoMajor == 1 {
				reset(conn)
			}
			panic(http.ErrAbortHandler)
		}
	})
}

// respondUnheard gives the responder a copy of a request, and drops its answer.
func (s *shift) respondUnheard(r *http.Request, responder Responder) {
	body, _ := message.ReadBody(r.Body)
	first := r.Clone(r.Context())
	first.Body, r.Body = io.NopCloser(strings.NewReader(body)), io.NopCloser(strings.NewReader(body))
	s.respond(unheard{}, first, responder)
}

// unheard is a response that goes nowhere.
type unheard http.Header

func (u unheard) Header() http.Header       { return http.Header(u) }
func (unheard) Write(p []byte) (int, error) { return len(p), nil }
func (unheard) WriteHeader(int)             {}

func (s *shift) respond(w http.ResponseWriter, r *http.Request, responder Responder) {
	if miss := responder.Respond(w, r); miss != nil {
		s.journal.miss(*miss)
		refuse(w, r, http.StatusNotImplemented, "seatrial: "+miss.Title+"\n")
	}
}

// refuse answers with an error, as HTTP or gRPC has it.
func refuse(w http.ResponseWriter, r *http.Request, status int, text string) {
	if !message.IsGRPC(r.Header) {
		http.Error(w, text, status)
		return
	}
	const unimplemented, unavailable = "12", "14"
	code := unavailable
	if status == http.StatusNotImplemented {
		code = unimplemented
	}
	WriteHead(w, http.StatusOK, http.Header{"Content-Type": {"application/grpc"}, "Grpc-Status": {code}, "Grpc-Message": {url.PathEscape(text)}})
}

type teeCloser struct {
	io.Reader
	io.Closer
}

// observedWriter notes the outcome of a call before the caller can know it.
type observedWriter struct {
	http.ResponseWriter
	journal *Journal
	call    *Call
	grpc    bool
}

func (w *observedWriter) WriteHeader(status int) {
	if !w.grpc {
		w.journal.end(w.call, statusText(status))
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *observedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *observedWriter) finish() {
	status := slices.Concat(w.Header()["Grpc-Status"], w.Header()[http.TrailerPrefix+"Grpc-Status"])
	if len(status) == 0 {
		status = []string{noAnswer}
	}
	w.journal.end(w.call, status[0])
}
