package recording

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// conversation is a gRPC call in which both sides send at once. It follows
// every recorded call that has gone the same way so far, and speaks for the first.
type conversation struct {
	*Player
	w          http.ResponseWriter
	r          *http.Request
	request    message.Message
	candidates []candidate
	heard      int
	said       int // chunks
	echoes     echoes
}

type candidate struct {
	*entry
	frames []string
	chunks []chunk
}

func (p *Player) converse(w http.ResponseWriter, r *http.Request, request message.Message) *tap.Miss {
	c := &conversation{Player: p, w: w, r: r, request: request, echoes: echoes{}}
	var whole strings.Builder
	for c.gather(); len(c.candidates) > 0; {
		if first := c.candidates[0]; c.speak(false) && c.heard == len(first.frames) && first.RequestOpen {
			return c.end()
		}
		switch frame, err := message.ReadFrame(r.Body); {
		case errors.Is(err, io.EOF):
			if c.keep(func(other candidate) bool { return len(other.frames) == c.heard }); len(c.candidates) > 0 {
				c.speak(true)
				return c.end()
			}
		case err != nil:
			panic(http.ErrAbortHandler)
		default:
			whole.WriteString(frame)
			c.hear(frame)
		}
	}
	if request.Body = whole.String(); c.said > 0 {
		tap.WriteTrailer(w, http.Header{"Grpc-Status": {"12"}, "Grpc-Message": {"seatrial: this matches no recording"}})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.explain(request, p.viewOf(request), p.uses)
}

func (c *conversation) gather() {
	c.mu.Lock()
	defer c.mu.Unlock()
	got := c.viewOf(c.request)
	for _, e := range c.duplex[c.request.URL] {
		head := e.Request
		if head.Body = ""; c.uses(e.section) && (!c.conversed[e] || c.rules.Repeat || e.section.Boot) && len(c.view(head).differences(got)) == 0 {
			frames, _ := message.Frames(e.Request.Body)
			c.candidates = append(c.candidates, candidate{e, frames, c.response(e).chunks()})
		}
	}
	slices.SortStableFunc(c.candidates, func(a, b candidate) int { return c.rank(b.section) - c.rank(a.section) })
}

func (c *conversation) keep(fits func(candidate) bool) {
	c.candidates = slices.DeleteFunc(c.candidates, func(other candidate) bool { return !fits(other) })
}

func (c *conversation) hear(frame string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	alone := func(m message.Message, frame string) message.Message { m.Body = frame; return m }
	got := c.viewOf(alone(c.request, frame))
	c.keep(func(other candidate) bool {
		return c.heard < len(other.frames) && c.view(alone(other.Request, other.frames[c.heard])).key() == got.key()
	})
	if len(c.candidates) > 0 {
		first := c.candidates[0]
		c.echoes = c.echo(alone(first.Request, first.frames[c.heard]), got)
	}
	c.heard++
}

// speak sends the chunks that are due, and reports whether that was the last of them.
func (c *conversation) speak(ended bool) bool {
	first := c.candidates[0]
	for ; c.said < len(first.chunks); c.said++ {
		next := first.chunks[c.said]
		if !ended && (!first.Duplex || next.Heard > c.heard || next.body == "") {
			return first.Duplex && next.body == "" && c.said == len(first.chunks)-1
		} else if c.said == 0 && first.Response.Status != 0 {
			tap.WriteHead(c.w, first.Response.Status, first.Response.Header)
		}
		if next.body != "" {
			sleep(c.r.Context(), next.For)
			_, _ = io.WriteString(c.w, c.echoes.apply(message.Message{Header: first.Response.Header, Body: next.body}).Body)
			_ = http.NewResponseController(c.w).Flush()
		}
		c.keep(func(other candidate) bool {
			return c.said < len(other.chunks) && other.chunks[c.said].body == next.body
		})
	}
	return true
}

func (c *conversation) end() *tap.Miss {
	c.speak(true)
	c.mu.Lock()
	c.conversed[c.candidates[0].entry] = true
	c.mu.Unlock()
	finish(c.w, c.r, c.candidates[0].Exchange)
	return nil
}
