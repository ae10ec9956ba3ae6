// Package notice tells people of a run where they already look: on the commit, in the job's page, and by mail.
//
// A notice only reads a run's events. One that cannot be sent is a warning, and never changes the verdict.
package notice

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/seatrial/seatrial/internal/ci"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/spec"
)

// Notifier sends the notices of one run.
type Notifier struct {
	Notices *spec.Notices // nil for none but what GitHub Actions shows
	Dir     string        // in the checkout
	Warn    func(error)
}

// send works even after Ctrl-C, so that no commit stays pending.
func (n Notifier) send(ctx context.Context, what string, do func(context.Context, ci.Commit) error) {
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := do(ctx, ci.Find(ctx, n.Dir)); err != nil {
		n.Warn(fmt.Errorf("%s was not sent: %v", what, err)) //nolint:errorlint // a place in it would hide what failed
	}
}

func (n Notifier) setStatus(ctx context.Context, state, description string) {
	if n.Notices != nil && n.Notices.GitHub != nil {
		n.send(ctx, "the commit status", func(ctx context.Context, commit ci.Commit) error {
			return postStatus(ctx, *n.Notices.GitHub, commit, state, description)
		})
	}
}

// Pending says that a run has begun.
func (n Notifier) Pending(ctx context.Context) { n.setStatus(ctx, "pending", "running") }

// Follow returns a sink that passes events on, and sends the notices when the run ends.
func (n Notifier) Follow(ctx context.Context, next event.Sink) event.Sink {
	inActions := os.Getenv("GITHUB_ACTIONS") == "true"
	if n.Notices == nil && !inActions {
		return next
	}
	run, job := report.NewRun(), &actionsJob{sink: next}
	return func(e event.Event) {
		if e.TestFinished == nil || e.TestFinished.Problems != nil {
			run.Emit(e)
		}
		if inActions && e.TestFinished != nil && e.TestFinished.Problems != nil {
			job.stopCommands()
		}
		if inActions && e.RunFinished != nil {
			job.annotate(run)
			e.RunFinished = disarmed(*e.RunFinished)
			if err := appendSummary(run); err != nil {
				n.Warn(fmt.Errorf("the job summary was not written: %w", err))
			}
		}
		if next(e); e.RunFinished != nil {
			n.conclude(ctx, run)
		}
	}
}

func (n Notifier) conclude(ctx context.Context, run *report.Run) {
	state := "error"
	switch run.Exit {
	case event.ExitPassed:
		state = "success"
	case event.ExitFailed:
		state = "failure"
	}
	n.setStatus(ctx, state, run.Headline())
	if n.Notices != nil && n.Notices.Mail != nil && (n.Notices.Mail.Always || run.Exit != event.ExitPassed) {
		n.send(ctx, "the mail", func(ctx context.Context, commit ci.Commit) error {
			return sendMail(ctx, *n.Notices.Mail, commit, ci.Branch(ctx, n.Dir), run)
		})
	}
}
