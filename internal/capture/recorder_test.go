package capture

import (
	"testing"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
)

func TestAFullQueueDropsAndCounts(t *testing.T) {
	const sent = 100
	r := recorder{start: time.Now(), on: true}
	for range sent {
		r.add(&feed.Message{Value: make([]byte, 1<<20)})
	}
	if r.dropped == 0 || len(r.queue)+int(r.dropped) != sent || r.queued > maxQueued {
		t.Errorf("%d queued in %d bytes, and %d dropped", len(r.queue), r.queued, r.dropped)
	}
}
