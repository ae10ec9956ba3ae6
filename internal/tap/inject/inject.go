// Package inject chooses, for each call, which of some faults is its own.
//
// A fault touches only the calls that it names, and never a step's own
// request. Acting it out is left to the taps.
package inject

import (
	"slices"
	"sync"

	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// Anyone, as the caller on an edge, stands for some caller or other.
const Anyone = "*"

// Armed is a fault, and how far it has got.
type Armed struct {
	*spec.Fault
	route  route
	scope  scope
	lifted chan struct{}

	seen, fired int
	paused      bool
}

// A Set is the faults that are in force. It is safe for concurrent use.
type Set struct {
	// Crash, if set, is called for each call that meets a crash, before that is broken.
	Crash func(service string)

	// Saw, if set, hears of each call that could be broken, one at a time, and of the fault that it meets or nil.
	Saw func(*tap.Call, *spec.Fault)

	mu     sync.Mutex
	armed  []*Armed
	paused bool
}

// Pause lets go of the calls that are held up. Until Resume, only the faults that are armed later are in force.
func (s *Set) Pause() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = true
	for _, a := range s.armed {
		close(a.lifted)
		a.paused, a.lifted = true, make(chan struct{})
	}
}

// Resume undoes Pause.
func (s *Set) Resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = false
	for _, a := range s.armed {
		a.paused = false
	}
}

// Arm puts a fault in force.
func (s *Set) Arm(f *spec.Fault, resolve spec.Resolver) *Armed {
	a := &Armed{Fault: f, route: newRoute(f.Route), scope: newScope(f, resolve), lifted: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.armed = append(s.armed, a)
	return a
}

// Lift ends a fault, and lets go of the calls that it holds up. It reports whether the fault ever fired.
func (s *Set) Lift(a *Armed) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.armed = slices.DeleteFunc(s.armed, func(other *Armed) bool { return other == a })
	close(a.lifted)
	return a.fired > 0
}

// Choose is a [tap.Injector]. Where several faults name a call, the one that was armed first has it.
func (s *Set) Choose(call *tap.Call) (chosen tap.Fault) {
	var met *spec.Fault
	s.mu.Lock()
	for _, a := range s.armed {
		if inScope := a.scope.follow(call); !inScope || !a.names(call.Edge) || !a.route.fits(call) || !a.Kind.Suits(call) {
			continue
		}
		if a.seen++; chosen.Kind == "" && (a.Calls == nil || slices.Contains(a.Calls, a.seen)) {
			a.fired++
			met, chosen = a.Fault, tap.Fault{Kind: a.Kind, Delay: a.Delay, Status: a.Status, Lifted: a.lifted}
		}
	}
	if s.Saw != nil && !s.paused && call.From != spec.HTTPStep {
		s.Saw(call, met)
	}
	s.mu.Unlock()
	if chosen.Kind == tap.Crash && s.Crash != nil {
		s.Crash(call.To)
	}
	return chosen
}

func (a *Armed) names(edge tap.Edge) bool {
	return !a.paused && edge.To == a.To && edge.From != spec.HTTPStep && (a.From == "" || edge.From == a.From || edge.From == Anyone)
}

func (a *Armed) refuses(edge tap.Edge) bool {
	return a.Kind == tap.Refuse && a.Route == "" && a.Calls == nil && !a.Follows() && a.names(edge)
}

// Refuses reports whether a fault takes every call on the edge, so that even connecting can fail.
func (s *Set) Refuses(edge tap.Edge) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.armed, func(a *Armed) bool { return a.refuses(edge) })
}
