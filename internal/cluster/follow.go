package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/cluster/kube"
	"github.com/seatrial/seatrial/internal/event"
)

const (
	usualStartTime = 10 * time.Minute // enough for an autoscaler to add a node
	outageTime     = time.Minute      // for which the bucket or the cluster may fail to answer
)

// follower watches a run to its end.
type follower struct {
	*gatherer
	client    *kube.Client
	startTime time.Duration // if the project sets it

	stall   kube.Stall
	stalled time.Time
}

// outOfTouch is a fault of this client, which says nothing of the run.
type outOfTouch struct{ error }

// follow returns nil for a run that ended as it should.
func (f *follower) follow(ctx context.Context) error {
	var looked time.Time
	for answered := time.Now(); ; {
		err := f.read(ctx)
		over := f.done() || f.FailFast && f.summary.Failed+f.summary.Aborted > 0
		if err == nil && (over || time.Since(looked) > 3*f.pace()) {
			var status kube.Status
			if status, err = f.client.Look(ctx); err == nil && status.Ended != "" {
				err = f.read(ctx) // what the last pods wrote
			}
			if looked = time.Now(); err == nil {
				if cause := f.judge(status); cause != nil || over || f.done() {
					return cause
				}
			}
		}
		_, refused := errors.AsType[*kube.Refusal](err)
		switch {
		case ctx.Err() != nil:
			return outOfTouch{context.Cause(ctx)}
		case f.plain():
			return nil
		case err == nil:
			answered = time.Now()
		case refused || time.Since(answered) > outageTime:
			return outOfTouch{err}
		}
		select {
		case <-ctx.Done():
		case <-time.After(f.pace() / 2):
		}
	}
}

// judge returns what ends the run before its time, or keeps it from passing.
func (f *follower) judge(s kube.Status) error {
	switch {
	case s.Fatal != nil:
		return s.Fatal
	case f.done() && s.Gone && !f.plain():
		return fmt.Errorf("a pod was lost, and it is too late to learn if it ran out of memory: %s", s.Ended)
	case f.done():
		return nil
	case s.Ended != "":
		return errors.Join(errors.New(s.Ended), cmp.Or(s.Crash, s.Loss))
	case s.Crash != nil && !f.any(func(j *journal) bool { return j.pages > 0 }):
		return s.Crash // no pod has ever worked, so another would fail in the same way
	case s.Running > 0:
		f.stall, f.stalled = kube.Stall{}, time.Time{}
		return nil
	}
	if !s.Stall.Ordinary() && (f.stall.Ordinary() || s.Stall.Patience != f.stall.Patience) {
		f.stall, f.stalled = s.Stall, time.Now()
		note(f.sink, "waiting, as %s", s.Stall.Cause)
	} else if f.stalled.IsZero() {
		f.stalled = time.Now()
	}
	if patience := cmp.Or(f.startTime, s.Stall.Patience, usualStartTime); time.Since(f.stalled) > patience {
		return fmt.Errorf("%s\nno pod has run for %s; cluster.start_timeout sets how long to wait", s.Stall.Cause, patience)
	}
	return nil
}

// recorded returns how the run ended, if a client has concluded it.
func (f *follower) recorded(ctx context.Context) (outcome, error) {
	end, err := bucket.Load[outcome](ctx, f.store.Bucket, f.store.Key(outcomeKey))
	if err == nil {
		err = f.read(ctx)
	}
	return end, err
}

// conclude records how the run ended, so that every later client says the same, and removes it from the cluster.
// It reports whether this client was the first to do so.
func (f *follower) conclude(ctx context.Context, cause error) (end outcome, first bool) {
	// Without the bucket, there must still be time to reach the cluster.
	ctx = context.WithoutCancel(ctx)
	limited, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if end, err := f.recorded(limited); err == nil {
		return end, false
	}
	end = outcomeOf(f.plan, cause)
	if err := bucket.Save(limited, f.store.Bucket.Put, f.store.Key(outcomeKey), end); err != nil {
		note(f.sink, "the end of the run is not recorded: %v", err)
	}
	// A Workflow has yet to merge, and then removes itself.
	if cause != nil || !f.done() || f.Engine != kube.Argo {
		if err := f.client.Delete(ctx); err != nil {
			note(f.sink, "%s is left to remove itself: %v", f.store.Run, err)
			return end, true
		}
	}
	until := time.Now()
	if !f.done() || f.Engine == kube.Argo {
		until = until.Add(time.Minute) // some pods are still at work
	}
	_ = f.store.Lease(limited, until) // or else it lapses later
	return end, true
}

func outcomeOf(p plan, cause error) outcome {
	end := outcome{Seconds: time.Since(p.Started).Seconds()}
	if cause != nil {
		end.Errors = event.Quoted(cause)
		end.Reason = "the run ended early"
	}
	return end
}
