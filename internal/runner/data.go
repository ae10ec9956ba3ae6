package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/oracle"
	"github.com/seatrial/seatrial/internal/spec"
)

// present leaves out the slices of data that has not been made yet. Cutting them finds the same faults.
func present(all []*feed.Slice) []*feed.Slice {
	return slices.DeleteFunc(all, func(s *feed.Slice) bool {
		return slices.ContainsFunc(s.Topics, func(t feed.Topic) bool {
			_, err := os.Stat(t.Path)
			return err != nil
		})
	})
}

// provide makes the data that the tests need.
func (r *run) provide(ctx context.Context, tests []*spec.Test) error {
	var work dataWork
	for _, test := range toRun(tests) {
		for _, set := range test.Needs {
			work.add(set.Path, func() error { return set.Make(ctx, r.cache) })
		}
	}
	return r.do(work)
}

// loadOracles does the work that SQL oracles share, so that a fault in their data is found before any test runs.
func (r *run) loadOracles(ctx context.Context, tests []*spec.Test) error {
	var work dataWork
	for _, test := range toRun(tests) {
		for _, o := range test.Oracles() {
			for _, set := range o.Sets {
				work.add(set.Path+set.Pos.String()+o.On+o.SQL, func() error { return oracle.Prepare(ctx, r.cache, o, set) })
			}
		}
	}
	return r.do(work)
}

func toRun(tests []*spec.Test) []*spec.Test {
	return slices.DeleteFunc(slices.Clone(tests), func(t *spec.Test) bool { return t.Skip != "" })
}

type dataWork struct {
	jobs []func() error
	seen map[string]bool
}

func (w *dataWork) add(identity string, job func() error) {
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	if !w.seen[identity] {
		w.seen[identity], w.jobs = true, append(w.jobs, job)
	}
}

func (r *run) do(work dataWork) error {
	if work.jobs == nil {
		return nil
	}
	r.emit(nil, event.Event{Phase: "preparing data"})
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, len(work.jobs))
	for i, job := range work.jobs {
		group.Go(func() error { errs[i] = job(); return nil })
	}
	err := cmp.Or(group.Wait(), cmp.Or(errs...))
	if _, inData := errors.AsType[*diag.Error](err); inData {
		return invalid{err}
	}
	return err
}
