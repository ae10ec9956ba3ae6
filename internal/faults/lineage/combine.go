package lineage

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/minimal"
)

// combine finds the sets of whole services.
func (st *study) combine(ctx context.Context) error {
	singles := st.support(st.runs[0])
	err := each(ctx, singles, func(ctx context.Context, f Fault) error {
		outcome, err := st.try(ctx, Set{f})
		if err == nil && outcome.Broke {
			st.report(Set{f}, outcome.Violated)
		}
		return err
	})
	if err != nil {
		return err
	}
	st.orderRuns(1, singles)
	if err := st.followFallbacks(ctx); err != nil {
		return err
	}
	// A fault hides those behind it, so the deepest services are combined first, and on their own.
	for depth := slices.Max(append(slices.Collect(maps.Values(st.depths())), 1)); depth > 0 && err == nil; depth-- {
		err = st.cover(ctx, depth)
	}
	return err
}

// depths returns how many calls led to each service when it was first called.
func (st *study) depths() map[string]int {
	depths := map[string]int{}
	for _, r := range st.runs {
		for _, c := range r.Calls {
			depths[c.To] = cmp.Or(depths[c.To], depths[c.From]+1)
		}
	}
	return depths
}

// followFallbacks breaks, one at a time, what a system turns to when something else fails.
func (st *study) followFallbacks(ctx context.Context) error {
	for i := 1; i < len(st.runs); i++ {
		r := st.runs[i]
		if r.Broke || len(r.Fired) >= st.MaxFaults {
			continue
		}
		for _, f := range st.support(r) {
			set := r.Fired.with(f)
			if st.clean.called(f.To) || st.explained(set) || st.hasTried(f) && (!st.isCulprit(f) || st.harmless(set)) {
				continue
			} else if _, err := st.pursue(ctx, set); err != nil {
				return err
			}
		}
	}
	return nil
}

func (st *study) isCulprit(f Fault) bool {
	return slices.ContainsFunc(st.findings(), func(found Set) bool { return found.has(f) })
}

// findings returns those of this kind alone, also the ones that are too big to report.
func (st *study) findings() (sets []Set) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, found := range st.found {
		if !slices.ContainsFunc(found, func(f Fault) bool { return f != whole(f.To, st.kind) }) {
			sets = append(sets, found)
		}
	}
	return sets
}

// cover tries each set of services from a depth on that might still break the test, with as many others as will go with it.
func (st *study) cover(ctx context.Context, depth int) error {
	random := rand.New(rand.NewPCG(st.Seed, 0))
	for {
		depths := st.depths()
		known := st.known().where(func(f Fault) bool { return depths[f.To] >= depth })
		random.Shuffle(len(known), func(i, j int) { known[i], known[j] = known[j], known[i] })
		set, err := st.hittingSet(ctx, known)
		if set == nil {
			return err
		}
		for _, f := range known {
			if (st.batch == 0 || len(set) < st.batch) && !set.has(f) && !st.explained(set.with(f)) {
				set = set.with(f)
			}
		}
		// There may be any number of findings that are too big to report, and big batches would turn up each.
		if found, err := st.pursue(ctx, set); err != nil {
			return err
		} else if len(found) > st.MaxFaults {
			if st.tooBig++; st.tooBig > 1 {
				st.batch = len(set) * 2 / 3
			}
		}
	}
}

// known returns a fault for each service that any run has called.
func (st *study) known() (faults Set) {
	for _, r := range st.runs {
		for _, f := range st.support(run{Outcome: r.Outcome}) {
			if !faults.has(f) {
				faults = append(faults, f)
			}
		}
	}
	return faults
}

// hittingSet returns a small set that holds no finding, and would have changed every run that passed under some of these faults; or nil.
func (st *study) hittingSet(ctx context.Context, faults Set) (set Set, _ error) {
	circuit := logic.NewC()
	inputs, places := make([]z.Lit, len(faults)), map[Fault]int{}
	for i, f := range faults {
		inputs[i], places[f] = circuit.Lit(), i
	}
	signals := func(set Set) (lits []z.Lit) {
		for _, f := range set.where(faults.has) {
			lits = append(lits, inputs[places[f]])
		}
		return lits
	}
	most := min(st.MaxFaults, len(faults))
	goal := minimal.MoreThan(circuit, inputs, most)[most].Not()
	for _, r := range st.runs {
		if !r.Broke && faults.holds(r.faults) {
			goal = circuit.And(goal, circuit.Ors(signals(st.support(r))...))
		}
	}
	for _, found := range st.findings() {
		if faults.holds(found) {
			goal = circuit.And(goal, circuit.Ands(signals(found)...).Not())
		}
	}
	chosen, _, err := minimal.New(circuit, goal, inputs).Next(ctx)
	for _, i := range chosen {
		set = append(set, faults[i])
	}
	return set, err
}
