package faults

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// seats limits the experiments that run at once. One that has outlasted a clean
// run by far is most likely waiting for a timeout, and gives its seat to another.
type seats struct{ working, all *semaphore.Weighted }

func newSeats(jobs int) *seats {
	const waitingEach = 8
	return &seats{semaphore.NewWeighted(int64(jobs)), semaphore.NewWeighted(int64(jobs) * waitingEach)}
}

type seat struct {
	*seats
	rise  func()
	timer *time.Timer
}

func (s *seats) take(ctx context.Context) (*seat, error) {
	if s.all.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	} else if s.working.Acquire(ctx, 1) != nil {
		s.all.Release(1)
		return nil, context.Cause(ctx)
	}
	return &seat{seats: s, rise: sync.OnceFunc(func() { s.working.Release(1) })}, nil
}

// begin is given the time of a clean run, or 0 if that is not known.
func (s *seat) begin(usual time.Duration) {
	if usual > 0 {
		s.timer = time.AfterFunc(2*usual+50*time.Millisecond, s.rise)
	}
}

func (s *seat) leave() {
	if s.rise(); s.timer != nil {
		s.timer.Stop()
	}
	s.all.Release(1)
}
