// Package minimal finds the minimal sets of inputs that make a signal of a circuit true.
//
// A set is the inputs that are true while all others are false. It is minimal
// if no proper subset will do. The circuit need not be monotone, so that is
// more than saying that no single member can be dropped. The package knows
// nothing of what the inputs stand for.
//
// A [Sieve] keeps such a circuit small while it is being built.
package minimal

import (
	"context"
	"slices"

	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"
)

// small is the size up to which sets come smallest first. Proving that no
// smaller set exists gets much harder as sets grow, and being minimal does not need it.
const small = 3

// Search lists the minimal sets for one signal.
type Search struct {
	solver
	inputs []z.Lit

	// Every demand holds only if this is assumed, so that the clauses stay satisfiable.
	active z.Lit

	over []z.Lit // over[n]: more than n inputs are true
	size int     // no set is left that is smaller
}

// New starts a search. The goal must depend on no input of the circuit but those given.
func New(circuit *logic.C, goal z.Lit, inputs []z.Lit) *Search {
	s := &Search{solver: newSolver(circuit), inputs: inputs, active: circuit.Lit()}
	s.encode(goal)
	s.require(goal)
	return s
}

// MoreThan returns, for each n from 0 to most, the signal that more than n of the given ones are true.
func MoreThan(circuit *logic.C, signals []z.Lit, most int) []z.Lit {
	over := slices.Repeat([]z.Lit{circuit.F}, most+1)
	for _, signal := range signals {
		for n := most; n > 0; n-- {
			over[n] = circuit.Or(over[n], circuit.And(over[n-1], signal))
		}
		over[0] = circuit.Or(over[0], signal)
	}
	return over
}

// Exists reports whether any set is left.
func (s *Search) Exists(ctx context.Context) (bool, error) {
	_, found, err := s.solve(ctx)
	return found, err
}

// Next returns another minimal set, as places in the list of inputs, until none is left.
func (s *Search) Next(ctx context.Context) (set []int, found bool, err error) {
	if s.over == nil {
		// Counting would only slow the proof that there is no set.
		if found, err = s.Exists(ctx); !found {
			return nil, false, err
		}
		s.over = MoreThan(s.circuit, s.inputs, small)
		s.encode(s.over...)
	}
	for ; s.size <= small; s.size++ {
		if set, found, err = s.solve(ctx, s.over[s.size].Not()); found {
			s.exclude(set)
		}
		if found || err != nil {
			return set, found, err
		}
	}
	if set, found, err = s.solve(ctx); !found {
		return nil, false, err
	}
	set, err = s.shrink(ctx, set)
	return set, err == nil, err
}

// shrink looks for ever smaller subsets.
func (s *Search) shrink(ctx context.Context, set []int) ([]int, error) {
	for {
		s.exclude(set)
		var outside []z.Lit
		for i, input := range s.inputs {
			if _, member := slices.BinarySearch(set, i); !member {
				outside = append(outside, input.Not())
			}
		}
		subset, found, err := s.solve(ctx, outside...)
		if !found {
			return set, err
		}
		set = subset
	}
}

// exclude rules out a set and all that contain it.
func (s *Search) exclude(set []int) {
	var clause []z.Lit
	for _, i := range set {
		clause = append(clause, s.inputs[i].Not())
	}
	s.require(clause...)
}

// require demands that one of the signals be true.
func (s *Search) require(signals ...z.Lit) { s.add(append(signals, s.active.Not())...) }

func (s *Search) solve(ctx context.Context, assumed ...z.Lit) (set []int, found bool, err error) {
	if found, err = s.satisfy(ctx, append([]z.Lit{s.active}, assumed...)...); found {
		for i, input := range s.inputs {
			if s.value(input) {
				set = append(set, i)
			}
		}
	}
	return set, found, err
}
