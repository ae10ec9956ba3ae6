package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/inject"
)

// An Experiment is a trial with more faults than its test states. If there are any, one that never fires is no problem.
type Experiment struct {
	Faults []*spec.Fault // in force in all steps but those that are always judged

	// Saw is [inject.Set.Saw].
	Saw func(*tap.Call, *spec.Fault)

	// Request, if set, is given the requests of an HTTP feed one at a time, and sends those that it wants.
	Request func(m *feed.Message, send func() error) error
}

// faults is those that a trial has put in force.
type faults struct {
	*env.Faults
	armed []armedFault
}

type armedFault struct {
	*inject.Armed
	step *spec.Step
}

func (t *Trial) arm(faults []*spec.Fault) {
	for _, f := range faults {
		t.faults.armed = append(t.faults.armed, armedFault{t.faults.Arm(f, t.Env.Resolve), t.step})
	}
}

// underFaults runs a step with its own faults and, unless it is always judged, the lasting ones of the steps before.
func (t *Trial) underFaults(ctx context.Context, run func() bool) bool {
	if t.step.Faults == nil && t.faults.armed == nil && t.Experiment == nil {
		return run()
	} else if t.faults.Faults == nil {
		if t.faults.Faults = t.Env.NewFaults(); t.Experiment != nil {
			t.faults.Saw = t.Experiment.Saw
			t.arm(t.Experiment.Faults)
		}
	}
	if t.step.Always {
		t.faults.Pause()
	} else {
		t.faults.Resume()
	}
	t.arm(t.step.Faults)
	err := t.faults.Apply(ctx)
	goOn := err == nil && run()
	// The step may have used up the test's time.
	if failed := t.faults.Rest(context.WithoutCancel(ctx)); failed != nil {
		if fault, ok := errors.AsType[*diag.Error](failed); ok {
			title, detail, _ := strings.Cut(fault.Err.Error(), "\n")
			t.fail(t.step.Pos, "after its crash, "+title, "", detail)
		} else {
			err = errors.Join(err, failed)
		}
		goOn = false
	}
	if t.liftFaults(func(a armedFault) bool { return !a.Lasting }); err != nil {
		t.abort(t.step.Pos, err)
	}
	return goOn
}

// liftFaults notes each that never fired, as the test then shows nothing of it.
func (t *Trial) liftFaults(ended func(armedFault) bool) {
	current := t.step
	for _, a := range t.faults.armed {
		switch {
		case !ended(a) || t.faults.Lift(a.Armed):
		case t.Experiment == nil || len(t.Experiment.Faults) == 0:
			calls, _ := t.Env.Board.Journal().Calls(a.To)
			t.step = a.step
			t.abort(a.Pos, fmt.Errorf("this fault never fired\nNo call to %s that a program made fits it. %s", a.To, listCalls(calls)))
		}
	}
	if t.step, t.faults.armed = current, slices.DeleteFunc(t.faults.armed, ended); len(t.faults.armed) == 0 {
		t.faults.armed = nil
	}
}
