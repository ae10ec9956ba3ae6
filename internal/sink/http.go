package sink

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
)

// Server is where requests go, and how.
type Server struct {
	Dial        func(context.Context) (net.Conn, error)
	Host        string
	Connections int
	Pipeline    int // how many requests, each of another key, may go out on a connection at once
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
	// With thousands waiting there is no hurry, and waking for each answer would cost more than reading it.
	time.Sleep(time.Millisecond)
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
	var lanes []*lane
	for {
		select {
		case l := <-c.ready:
			lanes = c.takeMore(append(lanes[:0], l))
		case <-c.ctx.Done():
			return
		}
		sent := time.Now()
		for rest := lanes; len(rest) > 0; {
			answered, err := c.exchange(rest)
			if err != nil {
				c.end(fmt.Errorf("%s got no answer: %w", rest[answered].first.title(), err))
				return
			}
			rest = rest[answered:]
		}
		c.release(lanes, sent)
	}
}

// takeMore fills a pipeline with other keys that are waiting. It stays small enough to be written before any answer is read.
func (c *connection) takeMore(lanes []*lane) []*lane {
	for size := len(lanes[0].first.text); len(lanes) < c.Pipeline && size < bufferSize; {
		select {
		case l := <-c.ready:
			if size += len(l.first.text); size > bufferSize {
				c.ready <- l
			} else {
				lanes = append(lanes, l)
			}
		default:
			return lanes
		}
	}
	return lanes
}

func (h *HTTP) release(lanes []*lane, sent time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if sent.After(h.lastSent) {
		h.lastSent = sent
	}
	for _, l := range lanes {
		answered := l.first
		if l.first = answered.next; l.first == nil {
			delete(h.lanes, l.key)
		} else {
			h.ready <- l
		}
		h.room <- answered
	}
}

func (h *HTTP) refuse(r *request, answer *response) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refused++; h.refused == 1 {
		h.refusal = fmt.Sprintf("The first was %s, which was answered %d %s\n%.1000s", r.title(), answer.status, http.StatusText(answer.status), answer.body.Bytes())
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
	return h.lastSent, h.Refused()
}

// Refused reports the answers so far that are not accepted.
func (h *HTTP) Refused() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refused > 0 {
		return fmt.Errorf("%d of %d requests got a status that the step does not accept\n%s", h.refused, h.number, h.refusal)
	}
	return nil
}

// Close implements [Sink].
func (h *HTTP) Close() {
	h.end(net.ErrClosed)
	h.working.Wait()
}
