// Package minimal finds the minimal sets of inputs that make a signal of a circuit true.
//
// A set is the inputs that are true while all others are false. It is minimal
// if no proper subset will do. The circuit need not be monotone, so that is
// more than saying that no single member can be dropped. The package knows
// nothing of what the inputs stand for.
package minimal

import (
	"context"
	"slices"
	"time"

	"github.com/go-air/gini"
	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"
)

// small is the size up to which sets come smallest first. Proving that no
// smaller set exists gets much harder as sets grow, and being minimal does not need it.
const small = 3

// Search lists the minimal sets for one signal.
type Search struct {
	circuit *logic.C
	inputs  []z.Lit
	solver  *gini.Gini
	encoded []int8 // the gates that the solver has

	// Every demand holds only if active is assumed, so that the clauses themselves are always
	// satisfiable: once they are not, gini forgets it, and its next call can end the process.
	active z.Lit

	over []z.Lit // over[n]: more than n inputs are true
	size int     // no set is left that is smaller
}

// New starts a search. The goal must depend on no input of the circuit but those given.
func New(circuit *logic.C, goal z.Lit, inputs []z.Lit) *Search {
	s := &Search{circuit: circuit, inputs: inputs, active: circuit.Lit(), solver: gini.NewV(circuit.Len())}
	s.encoded, _ = circuit.CnfSince(s.solver, nil, goal)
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
		s.encoded, _ = s.circuit.CnfSince(s.solver, s.encoded, s.over...)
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

// require adds a clause: one of the signals must be true.
func (s *Search) require(signals ...z.Lit) {
	for _, signal := range signals {
		s.solver.Add(signal)
	}
	s.solver.Add(s.active.Not())
	s.solver.Add(z.LitNull)
}

func (s *Search) solve(ctx context.Context, assumed ...z.Lit) (set []int, found bool, err error) {
	// The solver takes no context, but keeps what it has learnt from one try to the next.
	const slice = 500 * time.Millisecond
	const satisfiable, unsatisfiable = 1, -1
	for ctx.Err() == nil {
		s.solver.Assume(s.active)
		s.solver.Assume(assumed...)
		switch s.solver.Try(slice) {
		case unsatisfiable:
			return nil, false, nil
		case satisfiable:
			for i, input := range s.inputs {
				if input.Var() <= s.solver.MaxVar() && s.solver.Value(input) {
					set = append(set, i)
				}
			}
			return set, true, nil
		}
	}
	return nil, false, context.Cause(ctx)
}
