package runner

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/shell"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// try runs a test once, and fills in its result.
func (r *run) try(ctx, starting context.Context, j job, result *event.Result) {
	result.Verdict = event.Aborted
	for _, s := range j.Services {
		if s.Kind == spec.External {
			result.External = append(result.External, s.Name)
		} else if s.Program != nil && s.Program.Keep {
			result.Kept = append(result.Kept, s.Name)
		}
	}
	err := cmp.Or(context.Cause(starting), j.project.err, r.recordings.stale[j.Test])
	if err == nil && r.Mode != nil {
		r.trySeries(ctx, j, result)
		return
	}
	if err == nil {
		err = r.judge(ctx, starting, j, result)
	}
	// Leaving services out must not change a verdict, so only a pass counts without them.
	if result.LeftOut = j.leftOut; j.leftOut != nil && result.Verdict != event.Passed && starting.Err() == nil {
		j.ticket, j.leftOut, result.LeftOut, result.Whole = j.whole, nil, nil, true
		if err = r.judge(ctx, starting, j, result); result.Verdict == event.Passed {
			r.unlearn(j)
		}
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		result.Reason, result.NotRun = context.Cause(ctx).Error(), true
	case errors.Is(err, errFailFast):
		result.Verdict, result.Reason, result.NotRun = event.Skipped, err.Error(), true
	default:
		result.Problems = r.sharedProblems(err)
	}
}

func (r *run) judge(ctx, starting context.Context, j job, result *event.Result) error {
	environment, err := j.ticket.Lease(starting)
	if err != nil {
		return err
	}
	defer environment.Release()
	r.emit(nil, event.Event{TestStarted: &result.Test})
	start := time.Now()
	trial := r.newTrial(j, environment)
	err = trial.Run(ctx, j.Steps)
	if result.Seconds = time.Since(start).Seconds(); err != nil {
		return err
	} else if r.Trace || len(trial.Problems) > 0 {
		r.recordings.noteSecrets(j.Test, environment)
	}
	if r.Trace {
		result.Trace = traceOf(environment.Board.Journal(), start)
	}
	if len(trial.Problems) == 0 {
		return r.pass(j, trial, result)
	} else if j.leftOut != nil {
		return cmp.Or(context.Cause(starting), env.ErrPruned)
	}
	result.Verdict, result.Problems, result.Rerun = VerdictOf(trial.Problems), trial.Problems, commandFor("test", j)
	if r.Profile != "" {
		result.Rerun += " " + shell.Join("--profile", r.Profile)
	}
	if r.Base != "" {
		result.Rerun += " " + shell.Join("--base", r.Base)
	}
	if err := keepEvidence(ctx, j, trial, result); err != nil {
		result.NotKept, _, _ = strings.Cut(err.Error(), "\n")
	}
	return nil
}

func (r *run) newTrial(j job, e *env.Environment) *step.Trial {
	r.recordings.begin(j.Test, e)
	return &step.Trial{Test: j.Test, Env: e, Slices: r.slices, Update: r.Update, Base: j.project.base}
}

func (r *run) pass(j job, trial *step.Trial, result *event.Result) error {
	if err := r.recordings.keep(j.Test, trial.Env); err != nil {
		return err
	}
	if result.Verdict = event.Passed; r.Update {
		r.updates.add(trial.Changes)
	}
	if r.Learn {
		r.study(j.Test, trial.Env)
	}
	return nil
}

// commandFor writes the command that acts on just this test.
func commandFor(verb string, j job) string {
	path := diag.Rel(j.File.Path)
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if !j.File.Group {
		return shell.Join("seatrial", verb, path)
	}
	return shell.Join("seatrial", verb, path, "--run", "^"+regexp.QuoteMeta(j.Name)+"$")
}

// sharedProblems describes what kept a test from starting. It keeps others from it too, so each is described once.
func (r *run) sharedProblems(err error) []event.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.shared[err.Error()]; known != nil {
		return known
	}
	problems := event.Quoted(err)
	for i := range problems {
		problems[i].Shared = true
	}
	if r.launcher.Unsealed == "" {
		step.ExplainSeal(problems)
	}
	r.shared[err.Error()] = problems
	return problems
}
