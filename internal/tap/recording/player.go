package recording

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// A Player answers from a tape, from the boot of an environment to the end of one test.
type Player struct {
	idle, begun chan struct{}

	mu sync.Mutex
	audience
	played    map[*queue]int
	conversed map[*entry]bool
	learned   []string
	echoes    echoes
}

// audience is who a tape is played for.
type audience struct {
	*Tape
	test    string
	booting bool
	shared  bool // any test gets this tape
}

// NewPlayer answers what is asked while the services boot. Unless the tape is shared, that is only what was asked then.
func NewPlayer(opening *Tape, shared bool) *Player {
	return &Player{idle: make(chan struct{}), begun: make(chan struct{}), Tape: opening, booting: true, shared: shared,
		played: map[*queue]int{}, conversed: map[*entry]bool{}, echoes: echoes{}}
}

// Idle says that the services are ready. It may be called once.
func (p *Player) Idle() { close(p.idle) }

// Begin says which test has the environment. It may be called once.
func (p *Player) Begin(tape *Tape, test string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.audience = audience{Tape: tape, test: test}
	close(p.begun)
}

// rank is 0 for a section that may not be used, and highest for the one to try first.
func (a audience) rank(s *Section) int {
	switch {
	case s.Boot == a.booting && (a.booting || s.Test == a.test):
		return 3
	case s.Boot:
		return 1
	case a.booting && !a.shared:
		return 0
	}
	return 2
}

func (a audience) uses(s *Section) bool { return a.rank(s) > 0 }

// Respond implements [tap.Responder].
func (p *Player) Respond(w http.ResponseWriter, r *http.Request) *tap.Miss {
	request := message.Message{Method: r.Method, URL: r.RequestURI, Header: r.Header}
	p.mu.Lock()
	a := p.audience
	p.mu.Unlock()
	if _, duplex := a.duplex[request.URL]; duplex {
		return p.converse(w, r, request)
	} else if a.booting && !a.shared && message.IsGRPC(r.Header) && !a.hasBootCall(request.URL) && p.awaitTest(r.Context()) {
		return p.Respond(w, r)
	}
	var err error
	if request.Body, err = message.ReadBody(r.Body); err == message.ErrTooLarge {
		return &tap.Miss{Title: err.Error(), Aborts: true}
	} else if err != nil {
		panic(http.ErrAbortHandler)
	}
	e, miss := p.find(request)
	if miss != nil && a.booting && !a.shared && p.awaitTest(r.Context()) {
		e, miss = p.find(request)
	}
	if r.Context().Err() != nil && a.booting {
		panic(http.ErrAbortHandler) // it was never given its chance
	} else if miss == nil {
		send(w, r, e)
	}
	return miss
}

func (t *Tape) hasBootCall(url string) bool {
	return slices.ContainsFunc(t.entries, func(e *entry) bool { return e.section.Boot && e.Request.URL == url })
}

// awaitTest holds a request that a service makes by itself as soon as it is up. It was
// recorded in the test or before it, as chance had it, so it must be answered in both cases.
func (p *Player) awaitTest(ctx context.Context) bool {
	select {
	case <-p.idle:
	case <-time.After(time.Second):
		return false
	case <-ctx.Done():
	}
	select {
	case <-p.begun:
		return true
	case <-ctx.Done():
		return false
	}
}

func (p *Player) find(request message.Message) (*Exchange, *tap.Miss) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b := p.verbatim[verbatim{request.Method, request.URL, request.Body}]; b != nil && len(b.queues) == 1 && len(p.echoes) == 0 && p.rules.Mask.List == nil {
		if q := b.queues[0]; p.uses(q.section) && hasHeaders(q.headers, request.Header) && !hasID(q.entries[0].Request.Header) {
			if e := p.next(q, request); e != nil {
				return p.response(e), nil
			}
		}
	}
	got := p.viewOf(request)
	q := p.choose(p.byKey[got.key()], got)
	if q == nil {
		return nil, p.explain(request, got, p.uses)
	}
	e := p.next(q, request)
	if e == nil {
		return nil, &tap.Miss{Pos: diag.At(p.Path, q.entries[len(q.entries)-1].Line), Note: fmt.Sprint("it was recorded only ", diag.Count(len(q.entries), "time")),
			Detail: "The request is as it was recorded, but it is made more often. If that is right, add --record, or give the recording repeat: true."}
	} else if got.masked == nil && len(p.echoes) == 0 {
		return p.response(e), nil
	}
	return ready(p.response(e).withResponse(p.echo(e.Request, got).apply), request.Method), nil
}

func hasID(recorded http.Header) bool {
	for name := range recorded {
		if slices.Contains(idHeaders, "header."+strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// viewOf needs the lock, as do the other methods that find an exchange.
func (p *Player) viewOf(request message.Message) view {
	const remembered = 32
	r := &redactor{Rules: p.rules, learned: p.learned}
	request.Header = savedHeaders(request.Header)
	v := r.view(request)
	p.learned = r.learned[max(len(r.learned)-remembered, 0):]
	return v
}

// echo returns what to replace in the response to a request, and keeps for later ones what is unmistakable.
func (p *Player) echo(recorded message.Message, got view) echoes {
	const remembered = 1000
	all := maps.Clone(p.echoes)
	all.add(p.view(recorded).masked, got.masked)
	for old, now := range all {
		if _, known := p.echoes[old]; len(old) >= shortestEcho && (known || len(p.echoes) < remembered) {
			p.echoes[old] = now
		}
	}
	return all
}

// choose prefers the test's own section, and then the request that says the most.
func (p *Player) choose(b *bucket, got view) (best *queue) {
	if b == nil {
		return nil
	}
	for _, q := range b.queues {
		if rank := p.rank(q.section); rank > 0 && (best == nil || rank > p.rank(best.section) || rank == p.rank(best.section) && len(q.headers) > len(best.headers)) &&
			len(headerDifferences(q.headers, got.headers)) == 0 {
			best = q
		}
	}
	return best
}

// next repeats the last answer only to a request that changes nothing: a charge that is made twice must not pass.
func (p *Player) next(q *queue, request message.Message) *entry {
	repeats := p.rules.Repeat || q.section.Boot || p.booting || request.Method == http.MethodGet || request.Method == http.MethodHead || request.Method == http.MethodOptions
	if repeats && len(q.entries) == 1 {
		return q.entries[0]
	}
	played := p.played[q]
	if p.played[q]++; played >= len(q.entries) && !repeats {
		return nil
	}
	return q.entries[min(played, len(q.entries)-1)]
}

func send(w http.ResponseWriter, r *http.Request, e *Exchange) {
	var out io.Writer = w
	flush := func() { _ = http.NewResponseController(w).Flush() }
	if e.Response.Status == 0 {
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}
	header := e.Response.Header
	if e.Compress != "" && strings.Contains(r.Header.Get("Accept-Encoding"), e.Compress) {
		header = maps.Clone(header)
		delete(header, "Content-Length")
		w.Header().Set("Content-Encoding", e.Compress)
		compressor, flushPlain := message.NewCompressor(e.Compress, w), flush
		defer compressor.Close()
		out, flush = compressor, func() { _ = compressor.Flush(); flushPlain() }
	}
	tap.WriteHead(w, e.Response.Status, header)
	if e.Pauses == nil {
		_, _ = io.WriteString(out, e.Response.Body)
	} else {
		for _, c := range e.chunks() {
			flush()
			sleep(r.Context(), c.For)
			_, _ = io.WriteString(out, c.body)
		}
	}
	if e.Open || e.Response.Trailer != nil && r.ProtoMajor == 1 {
		flush()
	}
	finish(w, r, e)
}

func finish(w http.ResponseWriter, r *http.Request, e *Exchange) {
	if tap.WriteTrailer(w, e.Response.Trailer); e.Open {
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
