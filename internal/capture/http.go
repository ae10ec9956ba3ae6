package capture

import (
	"context"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
)

type connectionKey struct{}

// proxyHTTP records each request, keyed by its connection, and each response, keyed by its request's number.
func (s *session) proxyHTTP(listener net.Listener, target *url.URL) {
	var connections, numbers atomic.Int64
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 1024, IdleConnTimeout: time.Minute}
	quiet := log.New(io.Discard, "", 0) // its lines would show what is to be masked
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: quiet, BufferPool: new(buffers), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.RawQuery = r.In.URL.RawQuery
		if r.SetURL(target); target.Scheme == "http" {
			r.Out.Host = r.In.Host
		}
		for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
			if values := r.In.Header[name]; values != nil {
				r.Out.Header[name] = values
			}
		}
	}}
	server := &http.Server{ErrorLog: quiet, ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, strconv.AppendInt(nil, connections.Add(1), 10))
	}}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header()["Content-Type"] = nil; !s.isOn() { // or else it would be guessed
			proxy.ServeHTTP(w, r)
			return
		}
		number := strconv.AppendInt(nil, numbers.Add(1), 10)
		path := strings.TrimSuffix(target.EscapedPath(), "/") + r.URL.RequestURI()
		request := &body{session: s, Topic: requests, Key: r.Context().Value(connectionKey{}).([]byte), Headers: append([]feed.Header{
			{Name: feed.Method, Value: []byte(r.Method)}, {Name: feed.Path, Value: []byte(path)}, {Name: feed.Request, Value: number},
		}, headersOf(r.Header)...)}
		if r.Body == http.NoBody {
			request.end(true)
		} else {
			r.Body = requestBody{r.Body, request}
		}
		response := &responseWriter{ResponseWriter: w, session: s, Topic: responses, Key: number}
		whole := false
		defer func() {
			request.end(false)
			response.end(whole)
		}()
		proxy.ServeHTTP(response, r)
		whole = response.Headers != nil
	})
	go func() { _ = server.Serve(listener) }()
	s.stops = append(s.stops, func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_, _ = server.Shutdown(ctx), server.Close()
		transport.CloseIdleConnections()
	})
}

func headersOf(header http.Header) (headers []feed.Header) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			headers = append(headers, feed.Header{Name: name, Value: append([]byte{}, value...)})
		}
	}
	return headers
}

// body gathers a message as it passes. One that is too long, or does not end, is dropped.
type body struct {
	feed.Message
	session *session
	mu      sync.Mutex
	ended   bool
}

func (b *body) carry(text []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.Value) <= record.MaxSize && !b.ended {
		b.Value = append(b.Value, text...)
	}
}

func (b *body) end(whole bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.ended:
	case whole && len(b.Value) <= record.MaxSize:
		b.Value = append([]byte{}, b.Value...)
		b.session.add(&b.Message)
	default:
		b.session.drop(1)
	}
	b.ended = true
}

type requestBody struct {
	io.ReadCloser
	body *body
}

func (r requestBody) Read(text []byte) (int, error) {
	n, err := r.ReadCloser.Read(text)
	if r.body.carry(text[:n]); err != nil {
		r.body.end(err == io.EOF)
	}
	return n, err
}

type responseWriter struct {
	http.ResponseWriter
	body
}

func (w *responseWriter) Header() http.Header         { return w.ResponseWriter.Header() }
func (w *responseWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *responseWriter) WriteHeader(status int) {
	w.Headers = append([]feed.Header{{Name: feed.Status, Value: []byte(strconv.Itoa(status))}}, headersOf(w.Header())...)
	w.ResponseWriter.WriteHeader(status)
}

func (w *responseWriter) Write(text []byte) (int, error) {
	w.carry(text)
	return w.ResponseWriter.Write(text)
}

type buffers struct{ pool sync.Pool }

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[32 << 10]byte)(buffer)) }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[32 << 10]byte); ok {
		return buffer[:]
	}
	return make([]byte, 32<<10)
}
