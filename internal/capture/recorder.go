package capture

import (
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
)

// maxQueued bounds the messages that wait for the disk.
const maxQueued = 64 << 20

// recorder takes messages from any number of sources.
type recorder struct {
	start   time.Time
	filling chan struct{} // there is enough to write

	mu      sync.Mutex
	on      bool
	last    feed.Time
	queue   []feed.Message
	queued  int
	dropped int64
}

func (r *recorder) add(m *feed.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.on {
		return
	} else if r.queued+m.Size() > maxQueued {
		r.dropped++
		return
	}
	own := m.Clone()
	r.last = max(r.last+1, feed.Time(r.start.UnixNano())+feed.Time(time.Since(r.start)))
	own.Time, r.queued = r.last, r.queued+m.Size()
	if r.queue = append(r.queue, own); r.queued > 1<<20 {
		select {
		case r.filling <- struct{}{}:
		default:
		}
	}
}

func (r *recorder) drop(n int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropped += n
}

func (r *recorder) turn(on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.on = on
}

func (r *recorder) isOn() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.on
}
