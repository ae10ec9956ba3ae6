package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/shell"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// A Mode judges each test by a series of runs, in place of one.
type Mode interface {
	// Admit returns the tests that the mode can judge. An error is a fault in what the user gave.
	Admit([]*spec.Test) ([]*spec.Test, error)

	// Judge adds to the result's problems, from which its verdict follows, or gives it a reason to be skipped.
	Judge(context.Context, *Series) error

	// Command returns the command's name and its flags, to run a test again.
	Command() (name string, flags []string)
}

// Series is one test in the hands of a [Mode].
type Series struct {
	Test    *spec.Test
	Slices  feed.Files
	Result  *event.Result
	Scratch string // a folder of its own

	run *run
	job job
}

// Once lends a fresh environment. If the trial then has problems, and keep is set, its evidence is kept.
func (s *Series) Once(ctx context.Context, keep bool, use func(*step.Trial) error) error {
	environment, err := s.job.ticket.Lease(ctx)
	if err != nil {
		return err
	}
	defer environment.Release()
	trial := s.run.newTrial(s.job, environment)
	if err := use(trial); err != nil || !keep || len(trial.Problems) == 0 || s.Result.Logs != nil {
		return err
	}
	if err := keepEvidence(ctx, s.job, trial, s.Result); err != nil {
		s.Result.NotKept, _, _ = strings.Cut(err.Error(), "\n")
	}
	return nil
}

// Expect is [env.Ticket.Expect], so that environments are kept warm for the runs to come.
func (s *Series) Expect(runs int) { s.job.ticket.Expect(runs) }

// System is equal for tests that have the same services and the same setup.
func (s *Series) System() env.Ticket { return s.job.ticket }

// Report tells how far the series has come.
func (s *Series) Report(progress event.Progress) { s.run.emit(nil, event.Event{Progress: &progress}) }

// VerdictOf returns the verdict on a run with these problems.
func VerdictOf(problems []event.Problem) event.Verdict {
	switch {
	case len(problems) == 0:
		return event.Passed
	case slices.ContainsFunc(problems, func(p event.Problem) bool { return !p.Aborts }):
		return event.Failed
	}
	return event.Aborted
}

func (r *run) trySeries(ctx context.Context, j job, result *event.Result) {
	r.emit(nil, event.Event{TestStarted: &result.Test})
	start := time.Now()
	scratch, err := r.cache.Scratch()
	if err == nil {
		err = r.Mode.Judge(ctx, &Series{Test: j.Test, Slices: r.slices, Result: result, Scratch: scratch, run: r, job: j})
	}
	result.Seconds = time.Since(start).Seconds()
	if ctx.Err() != nil {
		result.Reason, result.NotRun = context.Cause(ctx).Error(), true
		return
	} else if err != nil {
		result.Problems = append(result.Problems, event.Quoted(err)...)
	}
	name, flags := r.Mode.Command()
	if r.Profile != "" {
		flags = append(flags, "--profile", r.Profile)
	}
	if result.Verdict = VerdictOf(result.Problems); result.Verdict != event.Passed {
		result.Rerun = strings.TrimSpace(commandFor(name, j) + " " + shell.Join(flags...))
	} else if result.Reason != "" {
		result.Verdict = event.Skipped
	}
}
