package recording

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// A shorter wait within a body is the network's, not the upstream's.
const (
	shortestPause = 40 * time.Millisecond
	shortestStall = 500 * time.Millisecond // in a body that is no stream: it has a length, or is one JSON value
)

// transports returns one for HTTP, and one for gRPC.
var transports = sync.OnceValues(func() (plain, grpc *http.Transport) {
	plain = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Second}
	grpc = &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, Protocols: new(http.Protocols)}
	grpc.Protocols.SetHTTP2(true)
	grpc.Protocols.SetUnencryptedHTTP2(true)
	return plain, grpc
})

// A Recorder passes requests on to an upstream, from the boot of an environment to the end of one test.
type Recorder struct {
	upstream *url.URL

	mu    sync.Mutex
	takes []*take
	begun bool
}

// take is an exchange as it happens. It is guarded by the recorder's lock.
type take struct {
	Exchange
	boot           bool
	request, reply []byte
	heard          int // whole messages in the request
	negotiated     bool
}

// NewRecorder calls nothing yet.
func NewRecorder(upstream *url.URL) *Recorder { return &Recorder{upstream: upstream} }

// Begin says that a test has the environment.
func (rec *Recorder) Begin() { rec.locked(func() { rec.begun = true }) }

func (rec *Recorder) locked(change func()) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	change()
}

// Respond implements [tap.Responder].
func (rec *Recorder) Respond(w http.ResponseWriter, r *http.Request) *tap.Miss {
	if upgrade := r.Header.Get("Upgrade"); upgrade != "" && upgrade != "h2c" {
		return &tap.Miss{Title: "an upgrade to " + upgrade + " cannot be recorded", Aborts: true}
	}
	t := &take{Request: message.Message{Method: r.Method, URL: r.RequestURI, Header: savedHeaders(r.Header)}, Open: true}
	onward := rec.onward(r, t)
	transport, grpcTransport := transports()
	if message.IsGRPC(r.Header) {
		transport, t.RequestOpen = grpcTransport, true
		onward.Body = rec.listen(r.Body, t)
	} else if body, err := message.ReadBody(r.Body); err != nil {
		return &tap.Miss{Title: "the request cannot be recorded: " + err.Error(), Aborts: true}
	} else if t.request, onward.ContentLength, onward.TransferEncoding, onward.Body = []byte(body), int64(len(body)), nil, nil; body != "" {
		onward.Body = io.NopCloser(strings.NewReader(body))
	}
	rec.locked(func() { t.boot, rec.takes = !rec.begun, append(rec.takes, t) })
	response, err := transport.RoundTrip(onward)
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	} else if err != nil {
		return &tap.Miss{Title: "the upstream gave no answer", Detail: err.Error(), Aborts: true}
	}
	defer response.Body.Close()
	if encoding := message.Encoding(response.Header); encoding != "" && !slices.Contains(message.Encodings, encoding) {
		return &tap.Miss{Title: "the response cannot be searched for secrets, as its encoding is " + encoding, Aborts: true}
	}
	if err := rec.pass(w, response, t); err != nil && r.Context().Err() == nil {
		return &tap.Miss{Title: "the upstream's answer cannot be recorded", Detail: err.Error(), Aborts: true}
	}
	return nil
}

func (rec *Recorder) onward(r *http.Request, t *take) *http.Request {
	onward := tap.Onward(r, rec.upstream.Scheme, rec.upstream.Host)
	onward.Host = ""
	if password, _ := rec.upstream.User.Password(); rec.upstream.User != nil && r.Header["Authorization"] == nil {
		onward.SetBasicAuth(rec.upstream.User.Username(), password)
	}
	for _, name := range hopHeaders {
		if name != "Te" {
			onward.Header.Del(name)
		}
	}
	accepted := slices.DeleteFunc(slices.Clone(message.Encodings), func(e string) bool { return !strings.Contains(r.Header.Get("Accept-Encoding"), e) })
	if t.negotiated = len(accepted) > 0; t.negotiated {
		onward.Header.Set("Accept-Encoding", strings.Join(accepted, ", "))
	} else if r.Header["Accept-Encoding"] != nil {
		onward.Header.Set("Accept-Encoding", "identity")
	}
	return onward
}

// listen passes on the messages of a gRPC request one by one, and counts them.
func (rec *Recorder) listen(body io.Reader, t *take) io.ReadCloser {
	out, in := io.Pipe()
	go func() {
		for {
			frame, err := message.ReadFrame(body)
			rec.locked(func() {
				if t.RequestOpen = err != io.EOF; err == nil && len(t.request)+len(frame) > message.MaxBody {
					err = message.ErrTooLarge
				} else if err == nil {
					t.request, t.heard = append(t.request, frame...), t.heard+1
				}
			})
			if err == nil {
				_, err = io.WriteString(in, frame)
			}
			if err != nil {
				_ = in.CloseWithError(err)
				return
			}
		}
	}()
	return out
}

func (rec *Recorder) pass(w http.ResponseWriter, response *http.Response, t *take) error {
	for _, name := range hopHeaders {
		response.Header.Del(name)
	}
	rec.locked(func() { t.Response = message.Message{Status: response.StatusCode, Header: response.Header.Clone()} })
	last, heard := time.Now(), 0
	// The end is noted before the caller can see it, as its test may then be over at once.
	response.Body = onEnd{response.Body, func() {
		rec.locked(func() {
			if t.Open, t.Duplex = false, t.Duplex || t.RequestOpen; len(response.Trailer) > 0 {
				t.Response.Trailer = response.Trailer
			}
		})
	}}
	if response.ContentLength == 0 || t.Request.Method == http.MethodHead {
		_, _ = response.Body.Read(make([]byte, 1))
	}
	return tap.Pass(w, response, func(piece []byte) (err error) {
		rec.locked(func() {
			pause := Pause{At: len(t.reply)}
			if t.Duplex = t.Duplex || t.RequestOpen; t.heard > heard && t.Duplex {
				pause.Heard, heard = t.heard, t.heard
			} else if waited := time.Since(last); waited >= shortestPause {
				pause.For = waited.Round(10 * time.Millisecond)
			}
			if pause != (Pause{At: pause.At}) {
				t.Pauses = append(t.Pauses, pause)
			}
			if t.reply, last = append(t.reply, piece...), time.Now(); len(t.reply) > message.MaxBody {
				err = message.ErrTooLarge
			}
			t.Open = t.Open && int64(len(t.reply)) != response.ContentLength
		})
		return err
	})
}

type onEnd struct {
	io.ReadCloser
	ended func()
}

func (o onEnd) Read(p []byte) (int, error) {
	n, err := o.ReadCloser.Read(p)
	if err == io.EOF {
		o.ended()
	}
	return n, err
}

// Exchanges returns what has been asked before the test and in it, with its secrets.
func (rec *Recorder) Exchanges() (boot, test []*Exchange, err error) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	for _, t := range rec.takes {
		e, unreadable := t.exchange()
		if err = cmp.Or(err, unreadable); t.boot {
			boot = append(boot, e)
		} else {
			test = append(test, e)
		}
	}
	return boot, test, err
}

// These prove that the compressed bytes are the upstream's own.
var checksumHeaders = []string{"Content-Md5", "Digest", "Content-Digest", "Repr-Digest", "X-Goog-Hash", "X-Amz-Checksum-Crc32", "X-Amz-Checksum-Sha256"}

func (t *take) exchange() (*Exchange, error) {
	e := t.Exchange
	e.Request.Body, e.Response.Body, e.Pauses = string(t.request), string(t.reply), slices.Clone(e.Pauses)
	e.Response.Header = SavedResponseHeaders(e.Response.Header, e.Request.Method)
	if _, err := message.Decompress(message.Encoding(e.Request.Header), e.Request.Body); err != nil && e.Request.Body != "" {
		return &e, fmt.Errorf("%s %s: the request cannot be searched for secrets: %w", e.Request.Method, e.Request.Path(), err)
	}
	if message.IsGRPC(e.Response.Header) {
		e.alignPauses()
	}
	encoding := message.Encoding(e.Response.Header)
	plain, err := message.Decompress(encoding, e.Response.Body)
	switch {
	case encoding == "" || e.Response.Body == "":
	case err != nil && !e.Open:
		return &e, fmt.Errorf("%s %s: the response cannot be searched for secrets: %w", e.Request.Method, e.Request.Path(), err)
	case e.Open || t.negotiated && !slices.ContainsFunc(checksumHeaders, func(name string) bool { return e.Response.Header[name] != nil }):
		for i, pause := range e.Pauses {
			start, _ := message.Decompress(encoding, e.Response.Body[:pause.At])
			e.Pauses[i].At = len(start)
		}
		e.Response.Body, e.Compress = plain, encoding
		e.Response.Header.Del("Content-Encoding")
	}
	if !e.Open && !message.IsGRPC(e.Response.Header) && (t.Response.Header["Content-Length"] != nil || gjson.Valid(plain)) {
		if e.Pauses = slices.DeleteFunc(e.Pauses, func(p Pause) bool { return p.For < shortestStall }); len(e.Pauses) == 0 {
			e.Pauses = nil
		}
	}
	return &e, nil
}

// alignPauses moves each pause to the start of its message.
func (e *Exchange) alignPauses() {
	frames, _ := message.Frames(e.Response.Body)
	start := 0
	for i, pause := range e.Pauses {
		for ; len(frames) > 0 && start+len(frames[0]) <= pause.At; frames = frames[1:] {
			start += len(frames[0])
		}
		e.Pauses[i].At = start
	}
}

// SavedResponseHeaders leaves out what a server must say anew each time.
func SavedResponseHeaders(header http.Header, method string) http.Header {
	header = header.Clone()
	for _, name := range append([]string{"Date", "Alt-Svc"}, hopHeaders...) {
		delete(header, name)
	}
	if method != http.MethodHead {
		delete(header, "Content-Length")
	}
	return header
}
