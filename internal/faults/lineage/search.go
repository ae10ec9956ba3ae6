package lineage

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/tap"
)

// run is a set of faults that has been tried.
type run struct {
	faults Set
	Outcome
}

// search is what the kinds of fault share.
type search struct {
	Options
	lab   Lab
	clean Outcome

	mu         sync.Mutex
	found      []Set
	violations []Set // those of them that break an invariant
}

// Search tells the lab of each minimal set that breaks a test, given a run with no fault that passed.
func Search(ctx context.Context, lab Lab, clean Outcome, options Options) error {
	s := &search{Options: options, lab: lab, clean: clean}
	var studies []*study
	for _, kind := range slices.Concat(s.Kinds, s.ForMessages) {
		studies = append(studies, &study{search: s, kind: kind, runs: []run{{Outcome: clean}}})
	}
	if s.Exhaustive != nil {
		if err := s.tryAll(ctx, studies); err != nil {
			return err
		}
	}
	err := each(ctx, studies, func(ctx context.Context, st *study) error {
		if s.Exhaustive == nil {
			if err := st.combine(ctx); err != nil {
				return err
			}
		}
		return st.narrow(ctx)
	})
	if err == nil {
		err = s.mix(ctx, studies)
	}
	if err != nil || !s.Invariants {
		return err
	}
	return s.breakRecoveries(ctx, studies)
}

// each works on all the items at once. The lab decides how many really run.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	const waiting = 256
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(waiting)
	for _, item := range items {
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}

// report passes on a minimal set, if it is new and within the bounds. To break an invariant is new, even if a part of the set fails the test.
func (s *search) report(faults Set, violated bool) {
	s.mu.Lock()
	known := slices.ContainsFunc(s.found, faults.holds)
	if violated {
		known = slices.ContainsFunc(s.violations, faults.holds) || slices.ContainsFunc(s.found, func(found Set) bool { return found.holds(faults) && faults.holds(found) })
		s.violations = append(s.violations, faults)
	}
	if !known {
		s.found = append(s.found, faults)
	}
	s.mu.Unlock()
	if !known && len(faults) <= s.MaxFaults {
		s.lab.Found(faults.Sorted())
	}
}

// explained reports whether a part of the set is known to break the test.
func (s *search) explained(faults Set) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.found, faults.holds)
}

// mix tries each kind on the services that only faults of another kind have led to.
func (s *search) mix(ctx context.Context, studies []*study) error {
	var passed []run
	for _, st := range studies {
		passed = append(passed, slices.DeleteFunc(slices.Clone(st.runs), func(r run) bool { return r.Broke || len(r.Fired) >= s.MaxFaults })...)
	}
	slices.SortStableFunc(passed, func(a, b run) int { return len(a.Fired) - len(b.Fired) })
	return each(ctx, studies, func(ctx context.Context, st *study) error {
		for _, r := range passed {
			for _, f := range st.support(r) {
				if st.hasTried(f) || slices.ContainsFunc(r.Fired, func(other Fault) bool { return other.To == f.To }) {
					continue
				} else if _, err := st.pursue(ctx, r.Fired.with(f)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// tryAll infers nothing: it runs every set of whole services, unless a part of it does the worst harm that the test can show.
func (s *search) tryAll(ctx context.Context, studies []*study) error {
	passed, settled := []Set{nil}, s.explained
	if s.Invariants {
		settled = s.violates
	}
	for range s.MaxFaults {
		var sets []Set
		for _, set := range passed {
			next := 0
			if len(set) > 0 {
				next = slices.Index(s.Exhaustive, set[len(set)-1].To) + 1
			}
			for _, service := range s.Exhaustive[next:] {
				for _, st := range studies {
					if f := whole(service, st.kind); st.suits(s.clean, service) && !settled(set.with(f)) {
						sets = append(sets, set.with(f))
					}
				}
			}
		}
		err := each(ctx, sets, func(ctx context.Context, set Set) error {
			own := studies[slices.IndexFunc(studies, func(st *study) bool { return st.kind == set[0].Kind })]
			outcome, err := own.try(ctx, set)
			if err == nil && outcome.Broke {
				s.report(set, outcome.Violated)
			}
			return err
		})
		if passed = slices.DeleteFunc(sets, settled); err != nil {
			return err
		}
	}
	return nil
}

// study is the search with one kind of fault.
type study struct {
	*search
	kind tap.FaultKind

	adding sync.Mutex // needed only while several sets are tried at once
	runs   []run

	tooBig int // findings past the bound
	batch  int // the most faults to try at once, if that is limited
}

func (st *study) try(ctx context.Context, faults Set) (Outcome, error) {
	outcome, err := st.lab.Try(ctx, faults.Sorted())
	if err == nil {
		st.adding.Lock()
		defer st.adding.Unlock()
		st.runs = append(st.runs, run{faults, outcome})
	}
	return outcome, err
}

// orderRuns sorts the last runs, of one fault each. They ended in any order, and what comes next must not depend on that.
func (st *study) orderRuns(from int, faults Set) {
	slices.SortFunc(st.runs[from:], func(a, b run) int { return slices.Index(faults, a.faults[0]) - slices.Index(faults, b.faults[0]) })
}

func (st *study) suits(o Outcome, service string) bool {
	return slices.Contains(st.Kinds, st.kind) || slices.ContainsFunc(o.Calls, func(c Calls) bool { return c.To == service && c.Messages })
}

// support returns the faults that would have changed a run.
func (st *study) support(r run) (faults Set) {
	for _, service := range r.services() {
		if f := whole(service, st.kind); !r.faults.has(f) && st.suits(r.Outcome, service) {
			faults = append(faults, f)
		}
	}
	return faults
}

func (st *study) hasTried(f Fault) bool {
	return slices.ContainsFunc(st.runs, func(r run) bool { return r.faults.has(f) && r.called(f.To) })
}

// recall returns a run that went just as one under these faults would.
func (st *study) recall(faults Set) (Outcome, bool) {
	for _, r := range st.runs {
		if faults.holds(r.Fired) && r.covers(faults) {
			return r.Outcome, true
		}
	}
	return Outcome{}, false
}

// covers reports whether the run had each of the faults, or made no call that it could break.
func (r run) covers(faults Set) bool {
	return !slices.ContainsFunc(faults, func(f Fault) bool { return !r.faults.has(f) && r.called(f.To) })
}

// harmless reports whether these faults, or more, have been survived.
func (st *study) harmless(faults Set) bool {
	return slices.ContainsFunc(st.runs, func(r run) bool { return !r.Broke && r.covers(faults) })
}

// outcome runs the test only if it has to.
func (st *study) outcome(ctx context.Context, faults Set) (Outcome, error) {
	if outcome, known := st.recall(faults); known {
		return outcome, nil
	}
	return st.try(ctx, faults)
}
