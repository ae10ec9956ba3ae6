// Package runner schedules tests, gives verdicts, and emits the events of a run.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/shell"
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
	Affected bool // leave out the tests that have passed in the workspace, unless a change affects them

	TapAll bool
	Trace  bool
	Record string // [RecordAll], [RecordStale] or ""
	Learn  bool   // which services each test can do without
	Whole  bool   // leave none of them out

	Base string // the revision or the binary that "oracle: base" stands for
	Mode Mode   `json:"-"` // or nil, to run each test as it is
}

// run is the state that the tests of a run share.
type run struct {
	Options
	*Workspace
	sink       event.Sink
	projects   map[*spec.Project]*project
	slices     feed.Files
	recordings *recordings

	mu      sync.Mutex // held while emitting
	over    bool
	summary event.Summary
	shared  map[string][]event.Problem
	updates updates
	pruning
}

// invalid is a fault in what the user gave, found before any test ran.
type invalid struct{ error }

// Run runs the selected tests in a workspace of their own.
func Run(ctx context.Context, options Options, sink event.Sink) int {
	return Once().Run(ctx, options, sink)
}

func (w *Workspace) newRun(options Options, sink event.Sink) *run {
	return &run{Options: options, Workspace: w, sink: sink, recordings: newRecordings(options.Record),
		projects: map[*spec.Project]*project{}, shared: map[string][]event.Problem{}}
}

// Run runs the selected tests, and returns the exit code. Whatever happens,
// and even if ctx ends, the last event is the summary.
func (w *Workspace) Run(ctx context.Context, options Options, sink event.Sink) int {
	w.turn.Lock()
	defer w.turn.Unlock()
	start, r := time.Now(), w.newRun(options, sink)
	r.conclude(r.run(ctx), start)
	if w.oneRun {
		r.conclude(w.Close(), start)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over = true
	// A run is recorded up to its last event, so a failure to do that can only amend that event.
	var unrecorded []error
	for _, p := range r.projects {
		if p.record != nil {
			p.record.Record(event.Clean(event.Event{Time: time.Now(), RunFinished: &r.summary}))
			unrecorded = append(unrecorded, p.record.End())
		}
	}
	r.conclude(errors.Join(unrecorded...), start)
	sink(event.Clean(event.Event{Time: time.Now(), RunFinished: &r.summary}))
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
	if err == nil && r.Mode != nil {
		tests, err = r.Mode.Admit(tests)
	}
	if err == nil {
		err = errors.Join(feed.Check(present(slicesOf(tests))), r.chooseBases(ctx, tests))
	}
	if err == nil {
		err = r.recordings.load(tests)
	}
	if err != nil {
		return invalid{err}
	}
	if err := r.open(tests); err != nil {
		return err
	}
	if r.Sealed && r.launcher.Unsealed != "" {
		return fmt.Errorf("--sealed is given, but %s", r.launcher.Unsealed)
	}
	if err := r.prepare(ctx, tests); err != nil && ctx.Err() == nil {
		return err
	}
	if r.summary.Notices = r.notices(tests); r.Affected {
		if tests = r.affected(tests); len(tests) == 0 {
			return nil
		}
	}
	if err := r.readyOracles(ctx, tests); err != nil && ctx.Err() == nil {
		return err
	}
	start := &event.Start{Format: event.Format, Command: r.command(), Tests: len(tests) * r.Repeat, Unsealed: r.launcher.Unsealed}
	for _, p := range r.projects {
		if err := p.begin(start); err != nil {
			return err
		}
	}
	r.emit(nil, event.Event{RunStarted: start})
	r.schedule(ctx, tests)
	r.pools.Settle(r.Prune)
	if r.summary.Updated, err = r.updates.write(); ctx.Err() != nil {
		return err
	}
	var unsaved error
	r.summary.Recorded, unsaved = r.recordings.write()
	return errors.Join(err, unsaved, r.savePruning(tests))
}

func (r *run) command() string {
	switch {
	case r.Mode != nil:
		name, flags := r.Mode.Command()
		return shell.Join(append([]string{name}, flags...)...)
	case r.Learn:
		return "prune"
	}
	return "test"
}

// prepare cuts the slices while the projects build.
func (r *run) prepare(ctx context.Context, tests []*spec.Test) error {
	var needed []*project
	for _, test := range tests {
		p := r.projects[test.Project]
		if p == nil {
			var err error
			if p, err = r.newProject(test.Project); err != nil {
				return err
			}
			r.projects[test.Project] = p
		}
		if test.Skip != "" {
			continue
		}
		if p.tests = append(p.tests, test); len(p.tests) == 1 {
			needed = append(needed, p)
		}
	}
	if err := r.provide(ctx, tests); err != nil {
		return err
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
	for _, p := range needed {
		r.emit(nil, event.Event{Phase: "building"})
		if p.err = p.prepare(ctx); !r.oneRun {
			p.versions = p.survey(r.Profile)
		}
		if err := r.pin(ctx, p, p.tests, ""); err != nil {
			return cmp.Or(group.Wait(), err)
		}
	}
	return group.Wait()
}

// emit sends an event to the reports and, if it is about a test, to the record of its project.
func (r *run) emit(p *project, e event.Event) {
	e = event.Clean(e)
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Time = time.Now(); r.over {
		return // an environment on standby may boot after its run
	}
	if p != nil && p.record != nil {
		p.record.Record(e)
	}
	r.sink(e)
}
