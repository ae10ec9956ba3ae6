package runner

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// plan describes a test's environment.
func (r *run) plan(test *spec.Test) env.Plan {
	p := r.projects[test.Project]
	_, follows := test.Broken()
	plan := env.Plan{
		Host:     service.Host{Cache: r.cache, Launcher: r.launcher, Bin: p.bin, Path: os.Getenv("PATH")},
		Services: test.Services,
		Key:      test.Setup.Identity + r.recordings.key(test),
		Reels:    r.recordings.reels[test],
		Wiring:   env.Wiring{TapAll: r.Trace || r.Learn || r.TapAll || follows, Tapped: test.Watched()},
		Booted:   func(timeline []event.ServiceBoot) { r.emit(p, event.Event{Booted: timeline}) },
	}
	if p.versions != nil {
		plan.Versions = p.versions.ofServices(test)
		plan.Key += fmt.Sprint(len(r.visible)) + p.versions.ofSeed(test)
	}
	if test.Setup.Steps != nil {
		plan.Setup = func(ctx context.Context, e *env.Environment) error { return r.setUp(ctx, test, e) }
	}
	return plan
}

// setUp runs the setup steps. If one fails, no test has been judged.
func (r *run) setUp(ctx context.Context, test *spec.Test, e *env.Environment) error {
	trial := &step.Trial{Test: test, Env: e, Slices: r.slices}
	if err := trial.Run(ctx, test.Setup.Steps); err != nil || len(trial.Problems) == 0 {
		return err
	}
	for i := range trial.Problems {
		problem := &trial.Problems[i]
		problem.Title, problem.Aborts = "in the setup, "+problem.Title, true
	}
	for _, s := range e.Services {
		if log := command.LastLines(s.Log(), 10); log != "" && s.Kind == spec.Process {
			last := &trial.Problems[len(trial.Problems)-1]
			last.Detail = strings.TrimPrefix(last.Detail+"\n\nThe last lines of "+s.Name+":\n"+log, "\n\n")
		}
	}
	return event.Problems(trial.Problems)
}

// affected leaves out the tests that would pass as they did before. Their environments stay warm.
func (r *run) affected(tests []*spec.Test) (left []*spec.Test) {
	for _, test := range tests {
		switch p := r.projects[test.Project]; {
		case test.Skip != "":
		case p.err != nil || p.passed[idOf(test)] != p.versions.ofTest(test):
			left = append(left, test)
		default:
			r.pools.Book(r.plan(test), 0, r.Jobs)
		}
	}
	return left
}

// remember needs the run's lock.
func (p *project) remember(test *spec.Test, passed bool) {
	if delete(p.passed, idOf(test)); passed && p.versions != nil && !p.versions.failed[test] {
		p.passed[idOf(test)] = p.versions.ofTest(test)
	} else if p.versions != nil {
		p.versions.failed[test] = true
	}
}
