package runner

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
)

// System is the services of a project, or of one test, for uses other than running tests.
type System struct {
	*spec.Test
	Unsealed string

	ticket     env.Ticket
	recordings *recordings
}

// Lease waits for a fresh environment.
func (s *System) Lease(ctx context.Context) (*env.Environment, error) {
	e, err := s.ticket.Lease(ctx)
	if err == nil {
		s.recordings.begin(s.Test, e)
	}
	return e, err
}

// NotStarted is a fault that is not in what the user wrote.
type NotStarted struct{ error }

func (e NotStarted) Unwrap() error { return e.error }

// Open builds the project at path, and readies it for so many leases. More than that still work, but may wait for a boot.
func (w *Workspace) Open(ctx context.Context, path, profile string, leases int) (*System, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	test, err := spec.LoadSystem(path, profile)
	if err != nil {
		return nil, err
	}
	test.Skip, test.Steps = "", nil
	r := w.newRun(Options{Profile: profile, TapAll: w.Tapped}, func(event.Event) {})
	if err := r.recordings.load([]*spec.Test{test}); err != nil {
		return nil, err
	}
	if err = r.open([]*spec.Test{test}); err == nil {
		err = r.prepare(ctx, []*spec.Test{test})
	}
	if bad, ok := errors.AsType[invalid](err); ok {
		return nil, bad.error
	} else if err == nil {
		err = cmp.Or(r.projects[test.Project].err, r.recordings.stale[test])
	}
	if err != nil {
		return nil, NotStarted{err}
	}
	return &System{test, w.launcher.Unsealed, w.pools.Book(r.plan(test), leases, min(leases, runtime.GOMAXPROCS(0))), r.recordings}, nil
}

// Once returns a workspace that does not look for changes to its projects, as it outlives none.
func Once() *Workspace { return &Workspace{oneRun: true} }
