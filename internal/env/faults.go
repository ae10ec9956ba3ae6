package env

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/inject"
)

// Faults breaks the calls in an environment, for one test.
type Faults struct {
	inject.Set
	e        *Environment
	attempts *sandbox.Attempts // while some edge refuses connections

	mu      sync.Mutex
	crashed []*Service
	resting bool
}

// NewFaults returns a set with none in force.
func (e *Environment) NewFaults() *Faults {
	f := &Faults{e: e}
	f.Crash = f.crash
	return f
}

// Drill keeps faults in force for as long as the environment lasts. A service that crashes stays down.
func (e *Environment) Drill(faults []*spec.Fault) {
	f := e.NewFaults()
	for _, fault := range faults {
		f.Arm(fault, e.Resolve)
	}
	e.Board.Inject(f.Choose)
}

// Apply puts the faults that have been armed to work.
func (f *Faults) Apply(ctx context.Context) error {
	f.mu.Lock()
	f.resting = false
	f.mu.Unlock()
	f.e.Board.Inject(f.Choose)
	if !slices.ContainsFunc(f.e.Services, func(s *Service) bool { return f.Refuses(tap.Edge{From: inject.Anyone, To: s.Name}) }) {
		return nil
	}
	// Where a refusal could not be seen, the connection is taken and then reset.
	attempts, err := f.e.Box.WatchAttempts(ctx)
	if err != nil {
		return nil //nolint:nilerr // see above
	}
	f.attempts = attempts
	return f.e.Board.Refuse(func(edge tap.Edge) bool { return edge.From != "" && f.Refuses(edge) })
}

// Rest ends a step: the taps take connections again, and what has crashed is started.
func (f *Faults) Rest(ctx context.Context) (err error) {
	if f.attempts != nil {
		ports := f.attempts.Close()
		f.attempts, err = nil, f.e.Board.Refuse(nil)
		for _, port := range ports {
			if edge, ok := f.e.edgeAt(port); ok && f.Refuses(edge) {
				f.e.Board.Refused(edge)
			}
		}
	}
	f.mu.Lock()
	crashed := f.crashed
	f.crashed, f.resting = nil, true
	f.mu.Unlock()
	if crashed == nil {
		return err
	}
	return errors.Join(err, f.e.inOrder(ctx, crashed, func(ctx context.Context, s *Service) error {
		s.Disconnect()
		return s.Start(ctx)
	}))
}

// crash leaves a service that it cannot kill running. Its callers cannot tell.
func (f *Faults) crash(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.e.Service(name)
	if victim, ok := s.Instance.(service.Victim); ok && !f.resting && !slices.Contains(f.crashed, s) && s.Kind != spec.External {
		victim.Kill()
		s.switched, f.crashed = true, append(f.crashed, s)
	}
}

func (e *Environment) edgeAt(port int) (tap.Edge, bool) {
	e.wires.Lock()
	defer e.wires.Unlock()
	for edge, at := range e.tapPorts {
		if at == port {
			return edge, true
		}
	}
	return tap.Edge{}, false
}
