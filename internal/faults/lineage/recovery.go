package lineage

import (
	"context"
	"slices"
)

// breakRecoveries is for a test with invariants. A run that failed may have kept them only by
// some further call, such as a refund, so a set that holds a finding can still do new harm.
func (s *search) breakRecoveries(ctx context.Context, studies []*study) error {
	var all []run
	for _, st := range studies {
		all = append(all, st.runs...)
	}
	return each(ctx, studies, func(ctx context.Context, st *study) error {
		runs := slices.Clone(st.runs)
		slices.SortStableFunc(runs, func(a, b run) int { return len(a.Fired) - len(b.Fired) })
		// Faults of other kinds count only for the calls that this kind does not lead to.
		own := len(runs)
		runs = append(runs, all...)
		leads := map[Fault][]Set{}
		for i := 0; i < len(runs); i++ {
			r := runs[i]
			if !r.Broke || r.Violated || len(r.Fired) == 0 || len(r.Fired) >= s.MaxFaults {
				continue
			}
			for _, f := range st.recoveries(r) {
				set, foreign := r.Fired.with(f), i >= own && i < own+len(all)
				if foreign && leads[f] != nil || slices.ContainsFunc(leads[f], r.Fired.within) || s.violates(set) {
					continue
				}
				leads[f] = append(leads[f], r.Fired)
				outcome, err := st.try(ctx, set)
				if err == nil && outcome.Violated {
					err = st.shrinkViolation(ctx, outcome)
				}
				if runs = append(runs, run{set, outcome}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// recoveries returns a fault for each site that a run called more often than a clean one does, but for those that it had broken.
func (st *study) recoveries(r run) (faults Set) {
	for _, c := range r.Calls {
		f, usual := Fault{Site: c.Site, Kind: st.kind}, st.clean.count(c.Site)
		if c.Count <= usual || !st.suits(r.Outcome, c.To) || slices.ContainsFunc(r.Fired, func(fired Fault) bool { return fired.spans(c.Site) }) {
			continue
		}
		if anyone := (Site{To: c.To, Route: c.Route}); r.count(anyone) == c.Count && st.clean.count(anyone) == usual {
			f.From = ""
		}
		if usual > 0 {
			f.Call = usual + 1
		} else if !st.clean.called(c.To) {
			f = whole(c.To, st.kind)
		}
		if !faults.has(f) {
			faults = append(faults, f)
		}
	}
	return faults
}

// shrinkViolation reports the faults without which a run would have kept the invariants.
func (st *study) shrinkViolation(ctx context.Context, violated Outcome) error {
	for _, f := range violated.Fired {
		if fewer, err := st.outcome(ctx, violated.Fired.without(f)); err != nil {
			return err
		} else if fewer.Violated {
			return st.shrinkViolation(ctx, fewer)
		}
	}
	if len(violated.Fired) > 0 {
		st.report(violated.Fired, true)
	}
	return nil
}

// violates reports whether a part of the set, or of a wider one, is known to break an invariant.
func (s *search) violates(faults Set) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.violations, faults.within)
}

// within reports whether the set has each of some faults, or a part of it.
func (s Set) within(wider Set) bool {
	return !slices.ContainsFunc(wider, func(w Fault) bool {
		return !slices.ContainsFunc(s, func(f Fault) bool { return w == f || w.Kind == f.Kind && w.Call == 0 && w.spans(f.Site) })
	})
}
