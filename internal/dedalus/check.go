// Package dedalus checks the design of a protocol, written in Dedalus, against
// every set of lost messages and crashes within some bounds.
//
// [Check] evaluates all runs at once, to a circuit that says which faults
// break the invariant, and hands that to a SAT solver. So a certificate means
// what trying each set of faults would mean, which [BruteForce] does. A
// counterexample is minimal, and has been run. To run out of time or pass a
// limit is a verdict of its own, and never a pass.
//
// Printing and drawing are left to the caller.
package dedalus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/dedalus/eval"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/minimal"
)

// Verdict is what a check found.
type Verdict string

// The verdicts.
const (
	Certified      Verdict = "certified"       // no run within the bounds breaks the invariant
	Holds          Verdict = "holds"           // the one run that was asked for does not
	Counterexample Verdict = "counterexample"  // some run does
	NothingChecked Verdict = "nothing checked" // none could have
	Undecided      Verdict = "undecided"       // a limit came first
)

// Result is a verdict, and its evidence.
type Result struct {
	Verdict Verdict
	Bounds  Bounds

	// Runs holds the counterexamples, smallest first, or the run that was replayed.
	Runs []Run

	// Reason says why nothing was checked, or what cut the search short.
	Reason   error
	Warnings []error
}

// Run is what happened under one set of faults.
type Run struct {
	Faults   []Fault
	Violated []eval.Tuple   // in pre and not in post
	Messages []eval.Message // only for the first run of a result

	checked bool
}

// maxListed is the most counterexamples that one search lists.
const maxListed = 10_000

// siftAbove is the gates that one tick must add before impossible tuples are worth seeking. Tests lower it.
var siftAbove = 2000

var errEmptyPre = errors.New("pre is empty at the last tick, so the invariant was never put to the test")

// checker works out one result.
type checker struct {
	Result
	machine *eval.Machine
	strays  []error
}

// judge runs a search. Time and limits end in a verdict; any other error is a fault of the program.
func judge(ctx context.Context, program *lang.Program, bounds Bounds, search func(*checker) error) (Result, error) {
	if err := bounds.Validate(); err != nil {
		return Result{}, err
	}
	c := &checker{Bounds: bounds, Verdict: Undecided, machine: eval.Compile(program, bounds.Nodes)}
	err := search(c)
	if err != nil && !errors.Is(err, eval.ErrLimit) && !errors.Is(err, context.Cause(ctx)) {
		return Result{}, err
	}
	c.Reason, c.Warnings = cmp.Or(err, c.Reason), slices.Concat(program.Warnings, c.strays)
	if len(c.Runs) == 0 {
		return c.Result, nil
	}
	slices.SortFunc(c.Runs, func(a, b Run) int {
		return cmp.Or(len(a.Faults)-len(b.Faults), slices.CompareFunc(a.Faults, b.Faults, compareFaults))
	})
	if c.Runs[0].Violated != nil {
		c.Verdict = Counterexample
	}
	// A counterexample deserves its diagram, even if the time ran out in the search for others.
	if traced, err := c.run(context.WithoutCancel(ctx), c.Runs[0].Faults, true); err == nil {
		c.Runs[0] = traced
	}
	return c.Result, nil
}

// evaluateAll evaluates the program under every set of faults at once.
func (c *checker) evaluateAll(ctx context.Context, u *unknowns) (*eval.World, error) {
	setting, sieve := u.setting(), minimal.NewSieve(u.circuit, siftAbove)
	setting.Sift = func(signals []*z.Lit) { sieve.Sift(ctx, signals) }
	return c.evaluate(ctx, setting)
}

func (c *checker) evaluate(ctx context.Context, setting eval.Setting) (*eval.World, error) {
	world, err := c.machine.Run(ctx, setting)
	if strays := world.Warnings(); len(strays) > len(c.strays) {
		c.strays = strays
	}
	return world, err
}

// run evaluates the program under one set of faults.
func (c *checker) run(ctx context.Context, faults []Fault, trace bool) (Run, error) {
	faults = slices.SortedFunc(slices.Values(faults), compareFaults)
	setting := certain(c.Bounds, faults).setting()
	setting.Trace = trace
	world, err := c.evaluate(ctx, setting)
	if err != nil {
		return Run{}, during(err, faults)
	}
	return Run{Faults: faults, Violated: world.Violations(), Messages: world.Messages, checked: world.Outcome().Checked == setting.Circuit.T}, nil
}

// Check looks for a minimal counterexample or, with all, for every one.
func Check(ctx context.Context, program *lang.Program, bounds Bounds, all bool) (Result, error) {
	return judge(ctx, program, bounds, func(c *checker) error {
		calm, err := c.run(ctx, nil, false)
		if err != nil {
			return err
		} else if calm.Violated != nil {
			c.Runs = []Run{calm} // every other set of faults contains this one
			return nil
		}
		u := newUnknowns(bounds)
		world, err := c.evaluateAll(ctx, u)
		if err != nil {
			return err
		}
		outcome := world.Outcome()
		if err := c.confirm(ctx, u, outcome.Mishap, false); err != nil || c.Runs != nil {
			return err
		}
		if err := c.confirm(ctx, u, outcome.Violated, all); err != nil || c.Runs != nil {
			return err
		}
		if !calm.checked {
			if calm.checked, err = u.search(outcome.Checked).Exists(ctx); err != nil {
				return err
			}
		}
		c.conclude(Certified, calm.checked)
		return nil
	})
}

// confirm runs the minimal sets of faults that make a signal true. Each must go wrong.
func (c *checker) confirm(ctx context.Context, u *unknowns, goal z.Lit, all bool) error {
	if goal == u.circuit.F {
		return nil
	}
	for search := u.search(goal); all || c.Runs == nil; {
		set, found, err := search.Next(ctx)
		if !found {
			return err
		} else if len(c.Runs) == maxListed {
			return fmt.Errorf("the list reached its %w of %d", eval.ErrLimit, maxListed)
		}
		run, err := c.run(ctx, u.pick(set), false)
		if err != nil {
			return err
		} else if run.Violated == nil {
			return during(errors.New("this is a bug in Seatrial: the solver's counterexample breaks nothing"), run.Faults)
		}
		c.Runs = append(c.Runs, run)
	}
	return nil
}

// conclude gives the verdict of a search that found no violation.
func (c *checker) conclude(verdict Verdict, checked bool) {
	if c.Verdict = verdict; !checked {
		c.Verdict, c.Reason = NothingChecked, errEmptyPre
	}
}
