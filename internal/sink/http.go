package sink

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
)

// Server is where requests go, and how.
type Server struct {
	Dial        func(context.Context) (net.Conn, error)
	Host        string
	Connections int
	Accepts     func(status int) bool
	Listen      Listener // may be nil
}

// HTTP sends each message as a request. Those with the same key go one after
// another, each once the last has been answered; others do not wait for them.
type HTTP struct {
	held
	Server
	ctx     context.Context
	end     context.CancelCauseFunc
	room    chan *request // those that are not in use; taking one is how Send waits
	ready   chan *lane
	working sync.WaitGroup
	number  int64

	mu       sync.Mutex
	lanes    map[string]*lane // the keys that have a request waiting or on its way
	workers  int
	lastSent time.Time
	refused  int64
	refusal  string // the first
}

// lane is the requests of one key.
type lane struct {
	key         string
	first, last *request
}

// NewHTTP returns a sink that has made its first connection.
func NewHTTP(ctx context.Context, server Server) (*HTTP, error) {
	const waiting = 4096
	h := &HTTP{Server: server, room: make(chan *request, waiting), ready: make(chan *lane, waiting), lanes: map[string]*lane{}, workers: 1}
	for range waiting {
		h.room <- new(request)
	}
	h.ctx, h.end = context.WithCancelCause(ctx)
	first := &connection{HTTP: h}
	if err := first.open(); err != nil {
		h.end(err)
		return nil, err
	}
	h.working.Go(first.work)
	return h, nil
}

func (h *HTTP) takeRoom() (*request, error) {
	select {
	case r := <-h.room:
		return r, nil
	default:
	}
	start := time.Now()
	defer func() { h.total.Add(int64(time.Since(start))) }()
	select {
	case r := <-h.room:
		return r, nil
	case <-h.ctx.Done():
		return nil, context.Cause(h.ctx)
	}
}

// Send implements [feed.Sink].
func (h *HTTP) Send(m *feed.Message, due time.Time) error {
	r, err := h.takeRoom()
	if err != nil {
		return err
	}
	h.number++
	if err := r.encode(m, h.Server, h.number); err != nil {
		return err
	}
	r.due, r.next = due, nil
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.lanes[string(m.Key)]; l != nil {
		l.last.next, l.last = r, r
		return nil
	}
	l := &lane{string(m.Key), r, r}
	h.lanes[l.key] = l
	if h.ready <- l; h.workers < min(len(h.lanes), h.Connections) {
		h.workers++
		h.working.Go((&connection{HTTP: h}).work)
	}
	return nil
}

// work serves lanes. One that has more to send goes to the back, so that none is starved.
func (c *connection) work() {
	defer c.close()
	for {
		var l *lane
		select {
		case l = <-c.ready:
		case <-c.ctx.Done():
			return
		}
		r, sent := l.first, time.Now()
		if err := c.exchange(r); err != nil {
			c.end(fmt.Errorf("%s got no answer: %w", r.title(), err))
			return
		}
		c.mu.Lock()
		if sent.After(c.lastSent) {
			c.lastSent = sent
		}
		if l.first = r.next; l.first == nil {
			delete(c.lanes, l.key)
		} else {
			c.ready <- l
		}
		c.mu.Unlock()
		c.room <- r
	}
}

func (h *HTTP) refuse(r *request, status string, body []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refused++; h.refused == 1 {
		h.refusal = fmt.Sprintf("The first was %s, which was answered %s\n%.1000s", r.title(), status, body)
	}
}

// Flush has nothing to send.
func (h *HTTP) Flush() error { return context.Cause(h.ctx) }

// Finish waits for every answer.
func (h *HTTP) Finish() (time.Time, error) {
	queued, before := time.Now(), h.Held()
	for range cap(h.room) {
		if _, err := h.takeRoom(); err != nil {
			return time.Time{}, err
		}
	}
	h.total.Store(int64(before + max(h.lastSent.Sub(queued), 0)))
	if h.refused > 0 {
		return h.lastSent, fmt.Errorf("%d of %d requests got a status that the step does not accept\n%s", h.refused, h.number, h.refusal)
	}
	return h.lastSent, nil
}

// Close implements [Sink].
func (h *HTTP) Close() {
	h.end(net.ErrClosed)
	h.working.Wait()
}
