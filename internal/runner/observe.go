package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// Subject is a test in the working tree, or on a revision.
type Subject struct {
	*spec.Test
	Checkout spec.Checkout // zero in the working tree
	project  *project
	err      error // why it cannot run
}

// Observation is one run of a test that was not judged.
type Observation struct {
	step.Notes

	// Stop says why the test did not reach its end. It is Shared if no step ran.
	Stop []event.Problem

	Places [][2]string // the folders that were its own, each with what stands for it
}

// After looks at what a test has left in its environment, and adds to its notes.
type After func(context.Context, *env.Environment, *step.Notes) error

// observe runs each subject once.
func (r *run) observe(ctx context.Context, subjects []Subject, after After) (_ []*Observation, err error) {
	var tests []*spec.Test
	for _, s := range subjects {
		if s.err == nil {
			tests = append(tests, s.Test)
		}
	}
	if err := errors.Join(r.provide(ctx, tests), r.recordings.load(tests)); err != nil {
		return nil, err
	}
	defer func(judged feed.Files) { r.slices = judged }(r.slices)
	if r.slices, err = feed.Cut(ctx, r.cache, slicesOf(tests)); err != nil {
		return nil, err
	}
	// As in schedule, those that share a pool run together.
	tickets, turns, order := make([]env.Ticket, len(subjects)), map[env.Ticket]int{}, make([]int, len(subjects))
	for i, s := range subjects {
		if order[i] = i; s.err == nil {
			tickets[i] = r.bookSubject(s)
		}
		if _, seen := turns[tickets[i]]; !seen {
			turns[tickets[i]] = i
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return turns[tickets[a]] - turns[tickets[b]] })
	seen := make([]*Observation, len(subjects))
	var workers errgroup.Group
	workers.SetLimit(r.Jobs)
	for _, i := range order {
		workers.Go(func() error {
			seen[i] = &Observation{}
			if err := r.observeOne(ctx, seen[i], subjects[i], tickets[i], after); err != nil {
				seen[i].Stop = r.sharedProblems(err)
			}
			return nil
		})
	}
	return seen, cmp.Or(workers.Wait(), context.Cause(ctx))
}

// bookSubject lists a revision among the run's projects only for the moment, as it keeps no record of the run.
func (r *run) bookSubject(s Subject) env.Ticket {
	if r.projects[s.Project] == nil {
		r.projects[s.Project] = s.project
		defer delete(r.projects, s.Project)
	}
	return r.pools.Book(r.plan(s.Test), 1, r.Jobs)
}

func (r *run) observeOne(ctx context.Context, o *Observation, s Subject, ticket env.Ticket, after After) error {
	if s.err != nil {
		return s.err
	}
	e, err := ticket.Lease(ctx)
	if err != nil {
		return err
	}
	defer e.Release()
	o.Places = [][2]string{{e.Box.Work(), spec.WorkDir.String()}, {s.project.bin, spec.BinDir.String()}}
	if s.Checkout.Dir != "" {
		o.Places = append(o.Places, [2]string{s.Checkout.Dir, s.Checkout.Root})
	}
	r.recordings.begin(s.Test, e)
	trial := &step.Trial{Test: s.Test, Env: e, Slices: r.slices, Notes: &o.Notes}
	if err := trial.Run(ctx, s.Steps); err != nil {
		return err
	}
	// A request that no stand-in could answer makes the rest of the test show nothing.
	if _, died := errors.AsType[*env.Death](context.Cause(e.Alive())); (died || e.Misses() != nil) && len(trial.Problems) > 0 {
		o.Stop = trial.Problems[:1]
	} else if trial.Stopped && len(trial.Problems) > 0 {
		o.Stop = trial.Problems[len(trial.Problems)-1:]
	}
	if after == nil || o.Stop != nil {
		return nil
	}
	return after(ctx, e, &o.Notes)
}
