// Package lineage chooses which sets of faults to try, and finds the smallest that break a system.
//
// A run that passed rested on the calls that it made, so only a set that breaks
// one of them can do any better. [Search] tries every single fault, then the
// minimal hitting sets of the runs that passed, many at a time.
//
// It assumes that the same faults have the same effect each time and, to pass
// over a combination, that more faults never mend what fewer break. Running an
// experiment, and confirming a finding, are left to the [Lab].
package lineage

import (
	"cmp"
	"context"
	"slices"

	"github.com/seatrial/seatrial/internal/tap"
)

// Site is the calls from one caller to one route of a service. A field that is not set stands for any.
type Site struct{ To, From, Route string }

func (s Site) spans(other Site) bool {
	return s.To == other.To && cmp.Or(s.From, other.From) == other.From && cmp.Or(s.Route, other.Route) == other.Route
}

// Fault breaks the calls at a site: all of them, or the one with a number from 1.
type Fault struct {
	Site
	Call int
	Kind tap.FaultKind
}

func whole(service string, kind tap.FaultKind) Fault { return Fault{To: service, Kind: kind} }

// Set is faults that are in force together.
type Set []Fault

// Sorted returns the same faults, in an order that depends on nothing else.
func (s Set) Sorted() Set {
	return slices.SortedFunc(slices.Values(s), func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From), cmp.Compare(a.Route, b.Route), a.Call-b.Call, cmp.Compare(a.Kind, b.Kind))
	})
}

func (s Set) has(f Fault) bool { return slices.Contains(s, f) }

func (s Set) holds(part Set) bool {
	return !slices.ContainsFunc(part, func(f Fault) bool { return !s.has(f) })
}

func (s Set) with(more ...Fault) Set { return slices.Concat(s, more) }

func (s Set) where(wanted func(Fault) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(f Fault) bool { return !wanted(f) })
}

func (s Set) without(f Fault) Set { return s.where(func(other Fault) bool { return other != f }) }

// Calls is how often a run called a site.
type Calls struct {
	Site
	Count    int
	Messages bool // they were messages on a bus
}

// Outcome is what became of one run.
type Outcome struct {
	Broke    bool
	Violated bool    // an invariant broke too
	Fired    Set     // in the order in which each first did
	Calls    []Calls // in the order of the first at each site
}

func (o Outcome) called(service string) bool {
	return slices.ContainsFunc(o.Calls, func(c Calls) bool { return c.To == service })
}

func (o Outcome) count(site Site) (n int) {
	for _, c := range o.Calls {
		if site.spans(c.Site) {
			n += c.Count
		}
	}
	return n
}

// services returns those that were called, each once.
func (o Outcome) services() (names []string) {
	for _, c := range o.Calls {
		if !slices.Contains(names, c.To) {
			names = append(names, c.To)
		}
	}
	return names
}

// A Lab must be safe for concurrent use.
type Lab interface {
	// Try runs the test under some faults.
	Try(context.Context, Set) (Outcome, error)

	// Found hears once of each minimal set that breaks the test, and of each that breaks an invariant.
	Found(Set)
}

// Options bound a search.
type Options struct {
	Kinds       []tap.FaultKind
	ForMessages []tap.FaultKind // more kinds, for the services that carry messages
	MaxFaults   int
	Seed        uint64
	Invariants  bool // the test has some

	// Exhaustive, if set, names the services of which every combination is to be tried.
	Exhaustive []string
}
