package faults

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/faults/lineage"
	"github.com/seatrial/seatrial/internal/runner"
)

// A finding must break the test in so many runs out of so many. A test must pass as often without faults.
const (
	enough = 4
	outOf  = 5
)

// lab runs the experiments on a test, or on one of its requests.
type lab struct {
	*subject
	request    request
	ctx        context.Context
	usual      time.Duration
	confirming errgroup.Group

	keeping  sync.Mutex
	tried    map[string]*run
	findings []event.Finding
	doubts   []event.Finding // that did not recur often enough
	doubted  bool            // some finding did not recur every time
}

func (s *subject) newLab(ctx context.Context, r request) *lab {
	return &lab{subject: s, request: r, ctx: ctx, tried: map[string]*run{}}
}

// repeat returns the runs that did not pass, and one that did.
func (l *lab) repeat(faults lineage.Set, times int) (broken []*run, passed *run, _ error) {
	runs := make([]*run, times)
	var group errgroup.Group
	for i := range runs {
		group.Go(func() (err error) {
			runs[i], err = l.run(l.ctx, trial{faults: faults, usual: l.usual, prepare: l.request.alone})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for _, r := range runs {
		if r.Broke {
			broken = append(broken, r)
		} else {
			passed = r
		}
	}
	return broken, passed, nil
}

// baseline returns a run with no fault, if all that it makes pass.
func (l *lab) baseline() (*run, error) {
	first, err := l.run(l.ctx, trial{keep: true, prepare: l.request.alone})
	if err != nil {
		return nil, err
	}
	broken, passed, err := l.repeat(nil, outOf-1)
	if first.Broke {
		broken = append([]*run{first}, broken...)
	}
	switch {
	case err != nil:
	case len(broken) == outOf:
		for _, problem := range first.problems {
			problem.Title = "with no fault" + l.request.suffix() + ", " + problem.Title
			l.Result.Problems = append(l.Result.Problems, problem)
		}
	case len(broken) > 0:
		l.flaky(broken, outOf)
	case l.learnRoutes(first, passed):
		if passed, err = l.run(l.ctx, trial{prepare: l.request.alone}); err != nil || !passed.Broke {
			return passed, err
		}
		l.flaky([]*run{passed}, outOf+1)
	default:
		return passed, nil
	}
	return nil, err
}

func (l *lab) flaky(broken []*run, runs int) {
	problem := broken[0].problems[0]
	problem.Title = fmt.Sprintf("the test is flaky: with no fault%s, in %d of %d runs, %s", l.request.suffix(), len(broken), runs, problem.Title)
	problem.Aborts = true
	l.Result.Problems = append(l.Result.Problems, problem)
}

// Try implements [lineage.Lab].
func (l *lab) Try(ctx context.Context, faults lineage.Set) (lineage.Outcome, error) {
	r, err := l.run(ctx, trial{faults: faults, usual: l.usual, prepare: l.request.alone})
	if err != nil {
		return lineage.Outcome{}, err
	}
	l.keeping.Lock()
	_, again := l.tried[fmt.Sprint(faults)]
	l.tried[fmt.Sprint(faults)] = r
	l.keeping.Unlock()
	if !again && len(faults) > 0 {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.result.Experiments++
	}
	return r.Outcome, nil
}

// Found implements [lineage.Lab]. The search goes on while the finding is confirmed.
func (l *lab) Found(faults lineage.Set) {
	l.keeping.Lock()
	first := l.tried[fmt.Sprint(faults)]
	l.keeping.Unlock()
	l.confirming.Go(func() error {
		var broken []*run
		if first != nil && first.Broke {
			broken = []*run{first}
		}
		more, _, err := l.repeat(faults, outOf-len(broken))
		if err != nil {
			return err
		}
		broken = append(broken, more...)
		// Where an invariant broke, that is the finding, and it is that which must recur.
		violations := slices.DeleteFunc(slices.Clone(broken), func(r *run) bool { return !r.Violated })
		if len(violations) >= enough {
			broken = violations
		}
		finding := l.finding(faults, broken, len(violations) >= enough)
		l.keeping.Lock()
		defer l.keeping.Unlock()
		if l.doubted = l.doubted || len(broken) < outOf; len(broken) >= enough && runner.VerdictOf(broken[0].problems) == event.Failed {
			l.findings = append(l.findings, finding)
		} else if !finding.Accepted {
			l.doubts = append(l.doubts, finding)
		}
		// That the failure is known says nothing of an invariant that it breaks now and then.
		if finding.Accepted && !finding.Invariant && len(violations) > 0 {
			if seldom := l.finding(faults, violations, true); !seldom.Accepted {
				l.doubts, l.doubted = append(l.doubts, seldom), true
			}
		}
		return nil
	})
}

// finish waits for the confirming runs, and gives the findings to the result if the test has proved steady.
func (l *lab) finish(err error) error {
	if err = cmp.Or(l.confirming.Wait(), err); err == nil && l.doubted {
		const more = 3 * outOf
		var broken []*run
		if broken, _, err = l.repeat(nil, more); len(broken) > 0 {
			l.flaky(broken, outOf+more)
			return nil
		}
	}
	slices.SortFunc(l.findings, byFaults)
	slices.SortFunc(l.doubts, byFaults)
	l.result.Findings = append(l.result.Findings, l.findings...)
	for _, doubt := range l.doubts {
		l.Result.Problems = append(l.Result.Problems, l.doubt(doubt))
	}
	return err
}
