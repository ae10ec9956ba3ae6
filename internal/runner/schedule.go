package runner

import (
	"context"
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
}

// schedule gives every test a verdict. Those that share a pool run together, so that few pools are alive at once.
func (r *run) schedule(ctx context.Context, tests []*spec.Test) {
	pools := env.NewPools(ctx, r.Jobs)
	defer pools.Close()
	jobs, turns := make([]job, len(tests)), map[env.Ticket]int{}
	for i, test := range tests {
		jobs[i] = job{Test: test, index: i, project: r.projects[test.Project]}
		if test.Skip == "" && jobs[i].project.buildErr == nil {
			jobs[i].ticket = pools.Book(jobs[i].project.host, test.Services, r.Repeat)
		}
		if _, seen := turns[jobs[i].ticket]; !seen {
			turns[jobs[i].ticket] = i
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return turns[a.ticket] - turns[b.ticket] })

	var next atomic.Int64
	var stopped atomic.Bool
	var workers sync.WaitGroup
	for range min(r.Jobs, len(jobs)*r.Repeat) {
		workers.Go(func() {
			for n := int(next.Add(1) - 1); n < len(jobs)*r.Repeat; n = int(next.Add(1) - 1) {
				j := jobs[n/r.Repeat]
				result := &event.Result{Test: r.describe(j, n%r.Repeat)}
				switch {
				case j.Skip != "":
					result.Verdict, result.Reason = event.Skipped, j.Skip
				case stopped.Load():
					result.Verdict, result.Reason, result.NotRun = event.Skipped, "--fail-fast ended the run", true
				default:
					r.try(ctx, j, result)
					if r.FailFast && result.Verdict != event.Passed && !result.NotRun {
						stopped.Store(true)
					}
				}
				r.finish(j, result)
			}
		})
	}
	workers.Wait()
}

func (r *run) describe(j job, repeat int) event.Test {
	test := event.Test{Index: j.index*r.Repeat + repeat, File: diag.Rel(j.File.Path), Line: j.Pos.Line, Name: j.Name, Tags: j.Tags}
	if r.Repeat > 1 {
		test.Repeat = repeat + 1
	}
	return test
}

func (r *run) finish(j job, result *event.Result) {
	r.mu.Lock()
	r.summary.Add(result.Verdict)
	if result.Verdict != event.Skipped && !result.NotRun {
		j.project.record.Judge(idOf(j.Test), result.Verdict != event.Passed)
	}
	r.mu.Unlock()
	r.emit(j.project, event.Event{TestFinished: result})
}
