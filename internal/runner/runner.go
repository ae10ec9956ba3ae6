// Package runner schedules tests, gives verdicts, and emits the events of a run.
package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
)

// Options say what to run, and how.
type Options struct {
	Selection
	Jobs     int
	Repeat   int
	FailFast bool
	Update   bool
	Sealed   bool // an unsealed run is an error
}

// run is the state that the tests of a run share.
type run struct {
	Options
	sink     event.Sink
	cache    *cache.Cache
	launcher *sandbox.Launcher
	projects map[*spec.Project]*project
	slices   feed.Files

	mu      sync.Mutex // held while emitting
	summary event.Summary
	shared  map[string][]event.Problem
	updates updates
}

// invalid is a fault in what the user gave, found before any test ran.
type invalid struct{ error }

// Run runs the selected tests, and returns the exit code. Whatever happens,
// and even if ctx ends, the last event is the summary.
func Run(ctx context.Context, options Options, sink event.Sink) int {
	start := time.Now()
	r := &run{Options: options, sink: sink, projects: map[*spec.Project]*project{}, shared: map[string][]event.Problem{}}
	err := r.run(ctx)
	r.conclude(err, start)
	// A run is recorded up to its last event, so a failure to do that can only amend that event.
	var unrecorded []error
	for _, p := range r.projects {
		if p.record != nil {
			p.record.Record(event.Event{Time: time.Now(), RunFinished: &r.summary})
			unrecorded = append(unrecorded, p.record.End())
		}
	}
	r.conclude(errors.Join(unrecorded...), start)
	sink(event.Event{Time: time.Now(), RunFinished: &r.summary})
	return r.summary.Exit
}

func (r *run) conclude(err error, start time.Time) {
	s := &r.summary
	bad, isInvalid := errors.AsType[invalid](err)
	if isInvalid {
		err = bad.error
	}
	if err != nil {
		s.Errors = append(s.Errors, event.Quoted(err)...)
	}
	switch s.Seconds = time.Since(start).Seconds(); {
	case isInvalid || s.Exit == event.ExitInvalid:
		s.Exit = event.ExitInvalid
	case s.Failed > 0:
		s.Exit = event.ExitFailed
	case s.Aborted > 0 || s.Passed == 0 || s.Errors != nil:
		s.Exit = event.ExitUndecided
	}
}

func (r *run) run(ctx context.Context) error {
	tests, err := r.load(r.Update)
	if err == nil {
		err = feed.Check(slicesOf(tests))
	}
	if err != nil {
		return invalid{err}
	}
	if r.cache, err = cache.Open(); err != nil {
		return err
	}
	defer r.cache.Close()
	if r.launcher, err = sandbox.NewLauncher(append(env.Visible(tests), r.cache.Root())); err != nil {
		return err
	}
	defer r.launcher.Close()
	if r.Sealed && r.launcher.Unsealed != "" {
		return fmt.Errorf("--sealed is given, but %s", r.launcher.Unsealed)
	}
	if err := r.prepare(ctx, tests); err != nil && ctx.Err() == nil {
		return err
	}
	start := &event.Start{Format: event.Format, Tests: len(tests) * r.Repeat, Unsealed: r.launcher.Unsealed}
	for _, p := range r.projects {
		if err := p.begin(start); err != nil {
			return err
		}
	}
	r.emit(nil, event.Event{RunStarted: start})
	r.schedule(ctx, tests)
	r.summary.Updated, err = r.updates.write()
	return err
}

// prepare cuts the slices while the projects build.
func (r *run) prepare(ctx context.Context, tests []*spec.Test) error {
	var builds []*project
	for _, test := range tests {
		p := r.projects[test.Project]
		if p == nil {
			var err error
			if p, err = r.newProject(test.Project); err != nil {
				return err
			}
			r.projects[test.Project] = p
		}
		if test.Skip == "" && p.Build != nil && !p.needsBuild {
			p.needsBuild, builds = true, append(builds, p)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	if wanted := slicesOf(tests); len(wanted) > 0 {
		r.emit(nil, event.Event{Phase: "cutting " + diag.Count(len(wanted), "slice")})
		group.Go(func() (err error) {
			r.slices, err = feed.Cut(ctx, r.cache, wanted)
			if _, inData := errors.AsType[*diag.Error](err); inData {
				return invalid{err}
			}
			return err
		})
	}
	for _, p := range builds {
		r.emit(nil, event.Event{Phase: "building"})
		p.buildErr = p.build(ctx)
	}
	return group.Wait()
}

// emit sends an event to the reports and, if it is about a test, to the record of its project.
func (r *run) emit(p *project, e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.Time = time.Now()
	if p != nil {
		p.record.Record(e)
	}
	r.sink(e)
}
