package runner

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/service"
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
	err := cmp.Or(context.Cause(starting), j.project.err)
	if err == nil && r.Mode != nil {
		r.trySeries(ctx, j, result)
		return
	}
	var environment *env.Environment
	if err == nil {
		environment, err = j.ticket.Lease(starting)
	}
	if err == nil {
		defer environment.Release()
		err = r.judge(ctx, j, environment, result)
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

func (r *run) judge(ctx context.Context, j job, environment *env.Environment, result *event.Result) error {
	r.emit(nil, event.Event{TestStarted: &result.Test})
	start := time.Now()
	trial := &step.Trial{Test: j.Test, Env: environment, Slices: r.slices, Update: r.Update}
	err := trial.Run(ctx, j.Steps)
	if result.Seconds = time.Since(start).Seconds(); err != nil {
		return err
	}
	if len(trial.Problems) == 0 {
		result.Verdict = event.Passed
		if r.Update {
			r.updates.add(trial.Changes)
		}
		return nil
	}
	if slices.ContainsFunc(trial.Problems, func(p event.Problem) bool { return !p.Aborts }) {
		result.Verdict = event.Failed
	}
	result.Problems, result.Rerun = trial.Problems, commandFor("test", j)
	if r.Profile != "" {
		result.Rerun += " " + shell.Join("--profile", r.Profile)
	}
	if err := keepEvidence(ctx, j, trial, result); err != nil {
		result.NotKept, _, _ = strings.Cut(err.Error(), "\n")
	}
	return nil
}

func keepEvidence(ctx context.Context, j job, trial *step.Trial, result *event.Result) error {
	evidence, err := j.project.record.Keep(idOf(j.Test), result.Index)
	if err != nil {
		return err
	}
	errs := []error{trial.Env.Halt(ctx)}
	addLog := func(name string, text []byte) {
		if len(text) == 0 {
			return
		}
		path, err := evidence.AddLog(name, text)
		if errs = append(errs, err); err == nil {
			result.Logs = append(result.Logs, diag.Rel(path))
		}
	}
	addLog("test.steps", trial.Log.Bytes())
	for _, s := range trial.Env.Services {
		addLog(s.Name, s.Log())
		if db, ok := s.Instance.(service.Evidence); ok {
			err := evidence.AddDatabase(s.Template, db.Save)
			if errs = append(errs, err); err == nil {
				result.Inspect = commandFor("inspect", j)
			}
		}
	}
	return errors.Join(errs...)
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
