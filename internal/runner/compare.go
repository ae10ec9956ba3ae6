package runner

import (
	"context"
	"time"

	"github.com/seatrial/seatrial/internal/checkout"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/shell"
	"github.com/seatrial/seatrial/internal/spec"
)

// Comparison is the selected tests, built and ready to run in the working tree and on a base.
type Comparison struct {
	Today, Base []Subject
	Skipped     []*spec.Test
	Scratch     string // a folder that lasts as long as the run

	run *run
}

// Compare builds the working tree and options.Base, has judge give the verdicts, and returns the exit code.
// It keeps no record of the run, and so writes nothing to the project.
func Compare(ctx context.Context, options Options, sink event.Sink, judge func(context.Context, *Comparison) error) int {
	start, r := time.Now(), Once().newRun(options, sink)
	c, err := r.compare(ctx)
	if err == nil {
		command := shell.Join("diff", "--base", r.Base)
		r.emit(nil, event.Event{RunStarted: &event.Start{Format: event.Format, Command: command, Tests: len(c.Today) + len(c.Skipped), Unsealed: r.launcher.Unsealed}})
		err = judge(ctx, c)
	}
	r.conclude(err, start)
	r.conclude(r.Close(), start)
	r.emit(nil, event.Event{RunFinished: &r.summary})
	return r.summary.Exit
}

func (r *run) compare(ctx context.Context) (*Comparison, error) {
	tests, err := r.load(true)
	for i := 0; err == nil && i < len(tests); i++ {
		if i == 0 || tests[i].Project != tests[i-1].Project {
			_, err = checkout.Resolve(ctx, tests[i].Project.Dir, r.Base)
		}
	}
	if err != nil {
		return nil, invalid{err}
	}
	if err := r.open(tests); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx, tests); err != nil {
		return nil, err
	}
	c := &Comparison{Scratch: r.cache.Temp(), run: r}
	for _, test := range tests {
		if test.Skip != "" {
			c.Skipped = append(c.Skipped, test)
			continue
		}
		base, err := r.counterpart(ctx, test, r.Base)
		if err != nil {
			return nil, err
		}
		// If one side cannot run, the other would show nothing.
		c.Today, c.Base = append(c.Today, Subject{Test: test, project: r.projects[test.Project], err: base.err}), append(c.Base, base)
	}
	return c, nil
}

// Observe runs each subject once, and keeps all that it gives.
func (c *Comparison) Observe(ctx context.Context, phase string, subjects []Subject, after After) ([]*Observation, error) {
	c.run.emit(nil, event.Event{Phase: phase})
	return c.run.observe(ctx, subjects, after)
}

// Finish gives a test its verdict. It is not for concurrent use.
func (c *Comparison) Finish(result *event.Result) {
	c.run.summary.Add(result.Verdict)
	c.run.emit(nil, event.Event{TestFinished: result})
}

// Rerun writes the command that compares just one test.
func (c *Comparison) Rerun(test *spec.Test) string {
	command := commandFor("diff", job{Test: test}) + " " + shell.Join("--base", c.run.Base)
	if c.run.Profile != "" {
		command += " " + shell.Join("--profile", c.run.Profile)
	}
	return command
}
