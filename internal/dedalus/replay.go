package dedalus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/dedalus/eval"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/diag"
)

// Replay judges the one run that has the given faults.
func Replay(ctx context.Context, program *lang.Program, bounds Bounds, faults []Fault) (Result, error) {
	return judge(ctx, program, bounds, func(c *checker) error {
		if err := bounds.Allow(faults); err != nil {
			return err
		}
		run, err := c.run(ctx, faults, true)
		if err != nil {
			return err
		}
		if c.Runs = []Run{run}; run.Violated != nil {
			return nil
		}
		c.conclude(Holds, run.checked)
		for _, f := range run.Faults {
			drops := func(m eval.Message) bool { return f == Fault{m.From, m.To, m.Tick} }
			if !f.IsCrash() && !slices.ContainsFunc(run.Messages, drops) {
				c.Verdict, c.Reason = NothingChecked, fmt.Errorf("a fault never fired: %s sends nothing to %s at tick %d", f.From, f.To, f.Tick)
			}
		}
		return nil
	})
}

// during adds to a program's error the faults that led to it.
func during(err error, faults []Fault) error {
	if len(faults) == 0 {
		return err
	}
	var names []string
	for _, f := range faults {
		names = append(names, f.String())
	}
	if placed, ok := errors.AsType[*diag.Error](err); ok {
		return placed.Pos.Errorf("%w (in the run where %s)", placed.Err, strings.Join(names, " and "))
	}
	return err
}

// Lineage explains the first violated tuple of a counterexample. If that tuple is in post when
// there are no faults, the graph shows how it gets there: the good outcome, which the faults
// undo. If not, it shows why the tuple is in pre, and not in post, in the counterexample itself.
func Lineage(ctx context.Context, program *lang.Program, bounds Bounds, run Run) (eval.Graph, error) {
	c, u := &checker{machine: eval.Compile(program, bounds.Nodes)}, newUnknowns(bounds)
	world, err := c.evaluateAll(ctx, u)
	if err != nil {
		return eval.Graph{}, err
	}
	return world.Explain(run.Violated[0], u.values(nil), u.values(run.Faults))
}
