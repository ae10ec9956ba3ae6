// Package prune works out which services a test can do without, from the calls that it was seen to make.
//
// It leaves in whatever it cannot see all the doings of. Running the tests,
// and running them whole again when a guess proves wrong, is left to the caller.
package prune

import (
	"slices"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// Observation is a test that passed with a tap on every edge.
type Observation struct {
	Test    *spec.Test
	Edges   []tap.Edge
	Traffic []tap.Traffic
	Boot    []event.ServiceBoot
}

// Why a service is never left out.
const (
	untapped = "no tap sees who calls it"
	unseen   = "no tap sees all that it does"
	acts     = "it acts without being called"
	kept     = "it is kept from test to test"
)

// Suite is what all the observations say of the services.
type Suite struct {
	Never map[string]string // why, by the service's identity
}

// Study looks at every test, as what a service does unasked in one it may do in any.
func Study(all []Observation) Suite {
	suite, tapped := Suite{map[string]string{}}, map[string]bool{}
	for _, o := range all {
		for _, s := range o.Test.Services {
			tapped[s.Identity()] = tapped[s.Identity()] || slices.ContainsFunc(o.Edges, func(e tap.Edge) bool { return e.To == s.Name })
		}
	}
	for _, o := range all {
		for _, s := range o.Test.Services {
			switch id := s.Identity(); {
			case !canBeLeftOut(s):
			case s.Program != nil && s.Program.Keep:
				suite.Never[id] = kept
			case !tapped[id] || s.FixedPort:
				suite.Never[id] = untapped
			case s.SharesFiles || slices.ContainsFunc(s.After, func(other string) bool { return !slices.Contains(o.Edges, tap.Edge{From: s.Name, To: other}) }):
				suite.Never[id] = unseen
			}
		}
	}
	for _, o := range all {
		for s := o.unprompted(suite); s != nil; s = o.unprompted(suite) {
			suite.Never[s.Identity()] = acts
		}
	}
	return suite
}

// The other kinds cost next to nothing to start.
func canBeLeftOut(s *spec.Service) bool { return s.Kind == spec.Process || s.Kind == spec.Postgres }

// unprompted returns a service that made a call which nothing that the test needs led to, or nil.
func (o Observation) unprompted(suite Suite) (found *spec.Service) {
	needed := o.needed(suite)
	for _, s := range o.Test.Services {
		if !needed[s.Name] && slices.ContainsFunc(o.Traffic, func(t tap.Traffic) bool { return t.From == s.Name && t.Calls > 0 }) {
			if found = s; !slices.ContainsFunc(o.Traffic, func(t tap.Traffic) bool { return t.To == s.Name && t.Calls > 0 }) {
				break // it is the first of a chain
			}
		}
	}
	return found
}

func (o Observation) needed(suite Suite) map[string]bool {
	needed := map[string]bool{}
	var need func(name string)
	need = func(name string) {
		if needed[name] {
			return
		}
		needed[name] = true
		for _, t := range o.Traffic {
			if t.From == name {
				need(t.To)
			}
		}
		for _, s := range o.Test.Services {
			for _, other := range s.After {
				if s.Name == name && (s.SharesFiles || !slices.Contains(s.Dials, other)) {
					need(other)
				}
			}
		}
	}
	for _, name := range append(o.Test.Named(), "", spec.RunStep, spec.HTTPStep) {
		need(name)
	}
	for _, s := range o.Test.Services {
		if !canBeLeftOut(s) || suite.Never[s.Identity()] != "" {
			need(s.Name)
		}
	}
	return needed
}

// LeftOut returns the services that the test does not need.
func (o Observation) LeftOut(suite Suite) (names []string) {
	needed := o.needed(suite)
	for _, s := range o.Test.Services {
		// Each set of services has its own pool, and a kept one would boot again in each.
		if suite.Never[s.Identity()] == kept {
			return nil
		} else if !needed[s.Name] {
			names = append(names, s.Name)
		}
	}
	return names
}
