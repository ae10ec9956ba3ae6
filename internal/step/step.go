// Package step runs the steps of a test, and judges them. Each verb is a file.
//
// A failed check does not stop the steps after it. A failed action does.
package step

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/spec"
)

// Trial is one run of a test.
type Trial struct {
	Test   *spec.Test
	Env    *env.Environment
	Slices feed.Files

	// Update turns a difference from rows or a golden file into a change to make.
	Update bool

	Experiment *Experiment // or nil

	Base  Base
	Notes *Notes // if set, what the steps give is kept there, and tables are not judged

	Stopped bool // a failed action ended it

	// Observer, if set, paces the feeds and watches them.
	Observer Observer

	Problems  []event.Problem
	Violation *event.Problem // the first failure of an invariant, or the death that left them unjudged
	Changes   Changes
	Log       command.Log

	step   *spec.Step
	faults faults
	client *http.Client
	broken bool // a request got no answer
	flows  flows
}

// Changes is what would make a test's expectations true.
type Changes struct {
	Rows    []spec.RowsEdit
	Goldens []Golden
	Matched []string // the golden files that are right as they are
}

// Golden is the new content of a golden file.
type Golden struct {
	Path    string
	Content []byte
}

// Run runs steps within the test's time. If ctx ends first, it returns its cause.
func (t *Trial) Run(ctx context.Context, steps []*spec.Step) error {
	alive := t.Env.Alive()
	timed, cancel := within(ctx, alive, t.Test.Timeout+t.pacedTime(steps))
	defer cancel()
	for _, s := range t.openFlows(timed, steps) {
		switch {
		case !t.Stopped && !s.Always:
			t.take(timed, s)
		case s.Always && (!t.Stopped || ctx.Err() == nil && alive.Err() == nil):
			t.judgeInvariant(ctx, s)
		}
	}
	t.closeFlows()
	if t.liftFaults(func(armedFault) bool { return true }); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t.noteDeath(alive)
	t.Problems = append(t.Env.Misses(), t.Problems...) // first, as they explain the rest
	t.noteSeal()
	return nil
}

// within ends a test when its time is up, and at once if a service dies.
func within(ctx, alive context.Context, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, diag.Timeout(limit))
	ctx, end := context.WithCancelCause(ctx)
	stop := context.AfterFunc(alive, func() { end(context.Cause(alive)) })
	return ctx, func() { stop(); end(nil); cancel() }
}

func (t *Trial) take(ctx context.Context, s *spec.Step) {
	t.step = s
	if !t.underFaults(ctx, func() bool { return t.runStep(ctx) }) || t.Env.Alive().Err() != nil {
		t.Stopped = true
	}
}

// judgeInvariant gives it a time of its own, as the steps before may have used up the test's.
func (t *Trial) judgeInvariant(ctx context.Context, s *spec.Step) {
	for _, name := range s.Reads {
		if _, saved := t.Env.Saved[name]; !saved {
			t.step = s
			t.abort(s.Pos, fmt.Errorf("this invariant was not judged, as %s was never saved", spec.Ref{Scope: spec.Saved, Name: name}))
			return
		}
	}
	ctx, cancel := within(ctx, t.Env.Alive(), t.Test.Timeout+t.pacedTime([]*spec.Step{s}))
	defer cancel()
	before := len(t.Problems)
	t.take(ctx, s)
	t.noteViolation(t.Problems[before:])
}

func (t *Trial) noteViolation(problems []event.Problem) {
	if at := slices.IndexFunc(problems, func(p event.Problem) bool { return !p.Aborts }); at >= 0 && t.Violation == nil {
		t.Violation = new(problems[at])
	}
}

// runStep reports whether the test can go on.
func (t *Trial) runStep(ctx context.Context) bool {
	if limit := t.step.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, diag.Timeout(limit))
		defer cancel()
	}
	if t.step.Within > 0 || t.step.Holds > 0 {
		return t.poll(ctx)
	}
	return t.attempt(ctx)
}

// attempt runs the step once.
func (t *Trial) attempt(ctx context.Context) bool {
	switch s := t.step; {
	case s.Run != nil:
		return t.run(ctx, s.Run.Addressed(t.Env.From(spec.RunStep)))
	case s.SQL != nil:
		return t.sql(ctx, s.SQL)
	case s.HTTP != nil:
		return t.http(ctx, s.HTTP.Addressed(t.fromTarget(s.HTTP)))
	case s.Stub != nil:
		return t.addStub(s.Stub)
	case s.Calls != nil:
		return t.calls(ctx, s.Calls)
	case s.Feed != nil:
		return t.feed(ctx, s.Feed)
	case s.Publish != nil:
		return t.publish(ctx, s.Publish)
	case s.Messages != nil:
		return t.messages(ctx, s.Messages)
	case s.Model != nil:
		return t.model(ctx, s.Model)
	default:
		return t.switchService(ctx, s.Switch)
	}
}

func (t *Trial) logf(format string, args ...any) { _, _ = fmt.Fprintf(&t.Log, format, args...) }

// fail notes that the program was wrong.
func (t *Trial) fail(pos diag.Pos, title, note, detail string) {
	t.note(event.Problem{Pos: pos, Title: title, Note: note, Detail: detail})
}

// abort notes that the program could not be judged.
func (t *Trial) abort(pos diag.Pos, err error) {
	title, detail, _ := strings.Cut(err.Error(), "\n")
	t.note(event.Problem{Pos: pos, Title: title, Detail: detail, Aborts: true})
}

// cutShort notes an error that ended a step. Running out of time or of room for output is a failure.
func (t *Trial) cutShort(what string, err error, detail string) {
	if _, late := errors.AsType[diag.Timeout](err); late {
		t.fail(t.step.Pos, what+" "+err.Error(), "a test or a step may set its own timeout", detail)
	} else if _, loud := errors.AsType[*command.TooMuchError](err); loud {
		t.fail(t.step.Pos, what+" "+err.Error(), "a test may set its own max_output", detail)
	} else if _, died := errors.AsType[*env.Death](err); !died {
		t.abort(t.step.Pos, err)
	}
}

// note adds a problem, with the step that leads up to its place.
func (t *Trial) note(problem event.Problem) {
	const shown = 8
	problem.Step = t.step.Name
	first, last := min(t.step.Pos.Line, problem.Pos.Line), problem.Pos.Line
	for number := first; number <= last && problem.Pos.File == t.step.Pos.File; number++ {
		if number < first+shown/2 || number > last-shown/2 {
			problem.Source = append(problem.Source, event.Line{Number: number, Text: t.step.File.Line(number)})
		}
	}
	t.Problems = append(t.Problems, problem)
}
