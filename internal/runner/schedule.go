package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
)

// job is a test that is to run, perhaps several times.
type job struct {
	*spec.Test
	index   int
	project *project
	ticket  env.Ticket

	leftOut []string
	whole   env.Ticket // for when it cannot do without them
}

var errFailFast = errors.New("--fail-fast ended the run")

// schedule gives every test a verdict. Those that share a pool run together, so that few pools are alive at once.
func (r *run) schedule(ctx context.Context, tests []*spec.Test) {
	// --fail-fast ends the waiting for environments, but not the tests that have one.
	starting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	jobs, turns := make([]job, len(tests)), map[env.Ticket]int{}
	for i, test := range tests {
		jobs[i] = job{Test: test, index: i, project: r.projects[test.Project]}
		if test.Skip == "" && jobs[i].project.err == nil {
			r.book(&jobs[i])
		}
		if _, seen := turns[jobs[i].ticket]; !seen {
			turns[jobs[i].ticket] = i
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return turns[a.ticket] - turns[b.ticket] })

	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(r.Jobs, len(jobs)*r.Repeat) {
		workers.Go(func() {
			for n := int(next.Add(1) - 1); n < len(jobs)*r.Repeat; n = int(next.Add(1) - 1) {
				j := jobs[n/r.Repeat]
				result := &event.Result{Test: r.describe(j, n%r.Repeat)}
				if j.Skip != "" {
					result.Verdict, result.Reason = event.Skipped, j.Skip
				} else if r.try(ctx, starting, j, result); r.FailFast && result.Verdict != event.Passed {
					stop(errFailFast)
				}
				r.finish(j, result)
			}
		})
	}
	workers.Wait()
}

func (r *run) book(j *job) {
	if r.recordings.stale[j.Test] != nil {
		return
	}
	plan := r.plan(j.Test)
	if j.leftOut = r.leftOut(j.Test); j.leftOut != nil {
		j.whole, plan.Wiring.Pruned = r.pools.Book(plan, 0, r.Jobs), j.leftOut
	}
	j.ticket = r.pools.Book(plan, r.Repeat, r.Jobs)
}

func (r *run) describe(j job, repeat int) event.Test {
	test := event.Test{Index: j.index*r.Repeat + repeat, File: diag.Rel(j.File.Path), Line: j.Pos.Line, Name: j.Name, Tags: j.Tags}
	if r.Repeat > 1 {
		test.Repeat = repeat + 1
	}
	return test
}

func (r *run) finish(j job, result *event.Result) {
	if result.Verdict != event.Passed {
		_ = r.recordings.keep(j.Test, nil)
	}
	r.mu.Lock()
	r.summary.Add(result.Verdict)
	if result.Verdict != event.Skipped && !result.NotRun {
		j.project.record.Judge(idOf(j.Test), result.Verdict != event.Passed)
		j.project.remember(j.Test, result.Verdict == event.Passed)
	}
	r.mu.Unlock()
	r.emit(j.project, event.Event{TestFinished: result})
}
