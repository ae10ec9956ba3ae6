package lineage

import (
	"context"
	"slices"
)

// pursue tries a set. If that breaks the test, it reports the minimal part that does, and returns it.
func (st *study) pursue(ctx context.Context, faults Set) (Set, error) {
	outcome, err := st.outcome(ctx, faults)
	if err != nil || !outcome.Broke {
		return nil, err
	}
	if outcome, err = st.bisect(ctx, outcome); err != nil {
		return nil, err
	}
	// Bisecting assumes that more faults never help. That a finding is minimal is checked without that.
	for i := 0; i < len(outcome.Fired); i++ {
		fewer, err := st.outcome(ctx, outcome.Fired.without(outcome.Fired[i]))
		if err != nil {
			return nil, err
		} else if fewer.Broke {
			outcome, i = fewer, -1
		}
	}
	found := outcome.Fired
	if len(found) == 0 {
		found = faults // it broke by itself, which the lab will find out
	}
	st.report(found, outcome.Violated)
	return found, nil
}

// bisect returns a run that broke under fewer of the faults that fired in another.
func (st *study) bisect(ctx context.Context, broken Outcome) (Outcome, error) {
	// A run tends to end at the fault that breaks it, so the latest come first.
	var needed Set
	suspects := slices.Clone(broken.Fired)
	slices.Reverse(suspects)
	for len(suspects) > 0 {
		// With the first low suspects it passes, and with the first high it breaks.
		low, high := -1, len(suspects)
		if needed == nil {
			low = 0
		}
		for high-low > 1 {
			n := min(2*low+2, (low+high)/2)
			if set := needed.with(suspects[:n]...); st.harmless(set) {
				low = n
			} else if outcome, err := st.outcome(ctx, set); err != nil {
				return broken, err
			} else if outcome.Broke {
				broken, high = outcome, n
			} else {
				low = n
			}
		}
		if high == 0 {
			break
		}
		needed, suspects = needed.with(suspects[high-1]), suspects[:high-1].where(broken.Fired.has)
	}
	return broken, nil
}
