// Package sink takes a replay to a bus, a byte stream, an HTTP server or a table.
//
// Each sink tells how long its receiver kept it waiting, so that a slow system
// is never mistaken for a slow replay. A broker's delays count as our own.
package sink

import (
	"sync/atomic"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/feed"
)

// A Sink is closed once nothing more is wanted from its receiver.
type Sink interface {
	feed.Sink
	Close()
}

// Responses is the topic of what comes back where a feed went.
const Responses = "responses"

// A Listener takes a response, which is valid until it returns. It may be called
// from several goroutines. due is when its request was, where that is known.
type Listener func(response *feed.Message, due time.Time)

// held adds up the waits for a receiver.
type held struct{ total atomic.Int64 }

func (h *held) Held() time.Duration { return time.Duration(h.total.Load()) }

// since counts a wait, unless it was no longer than a system call may be.
func (h *held) since(start time.Time) {
	if waited := time.Since(start); waited > 200*time.Microsecond {
		h.total.Add(int64(waited))
	}
}

// Bus returns the sink of a publisher.
func Bus(p bus.Publisher) Sink { return toBus{p} }

type toBus struct{ bus.Publisher }

func (b toBus) Send(m *feed.Message, _ time.Time) error { return b.Publish(m) }
func (b toBus) Held() time.Duration                     { return 0 }

func (b toBus) Finish() (time.Time, error) {
	err := b.Sync()
	return time.Now(), err
}
