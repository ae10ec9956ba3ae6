package minimal

import (
	"context"
	"time"

	"github.com/go-air/gini"
	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"
)

// solver is a SAT solver that knows some gates of a circuit.
//
// Its clauses must stay satisfiable: once they are not, gini forgets it, and its next call can end the process.
type solver struct {
	circuit *logic.C
	gini    *gini.Gini
	encoded []int8
}

func newSolver(circuit *logic.C) solver {
	return solver{circuit: circuit, gini: gini.NewV(circuit.Len())}
}

// encode teaches the solver the gates behind some signals.
func (s *solver) encode(signals ...z.Lit) {
	s.encoded, _ = s.circuit.CnfSince(s.gini, s.encoded, signals...)
}

func (s *solver) add(clause ...z.Lit) {
	for _, signal := range clause {
		s.gini.Add(signal)
	}
	s.gini.Add(z.LitNull)
}

// satisfy reports whether the signals can all be true.
func (s *solver) satisfy(ctx context.Context, signals ...z.Lit) (bool, error) {
	// gini takes no context, but keeps what it has learnt from one try to the next.
	const slice, undecided, satisfiable = 500 * time.Millisecond, 0, 1
	for ctx.Err() == nil {
		s.gini.Assume(signals...)
		if answer := s.gini.Try(slice); answer != undecided {
			return answer == satisfiable, nil
		}
	}
	return false, context.Cause(ctx)
}

// value returns an input's value in the last solution.
func (s *solver) value(input z.Lit) bool {
	return input.Var() <= s.gini.MaxVar() && s.gini.Value(input)
}
