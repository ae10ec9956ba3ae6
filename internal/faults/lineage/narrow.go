package lineage

import (
	"context"
	"slices"

	"github.com/seatrial/seatrial/internal/tap"
)

// MaxCalls is how many of the calls at a site are broken one at a time.
const MaxCalls = 10

// narrow finds what breaks the test at one route or one call, where the failure of the whole service does not.
func (st *study) narrow(ctx context.Context) error {
	var routes, calls Set
	for _, f := range st.support(st.runs[0]) {
		// Where a service must not fail, a part of it may still break an invariant. Hanging there would only take long to show what an error does.
		if down, _ := st.recall(Set{f}); !down.Broke || st.Invariants && !down.Violated && st.kind != tap.Hang {
			own, numbered := st.parts(f.To, down)
			routes, calls = append(routes, own...), append(calls, numbered...)
		}
	}
	if !st.Invariants {
		return st.together(ctx, routes.with(calls...))
	} else if err := st.oneByOne(ctx, routes); err != nil {
		return err
	}
	return st.oneByOne(ctx, calls.where(func(f Fault) bool { return !st.widerFound(f) }))
}

// parts returns the faults of a service's sites and of its calls, each named as briefly as it can be.
func (st *study) parts(service string, down Outcome) (routes, calls Set) {
	sites := slices.DeleteFunc(slices.Clone(st.clean.Calls), func(c Calls) bool { return c.To != service })
	for _, c := range sites {
		f := Fault{Site: c.Site, Kind: st.kind}
		if st.clean.count(Site{To: service, From: c.From}) == c.Count {
			f.Route = ""
		}
		if st.clean.count(Site{To: service, Route: f.Route}) == c.Count {
			f.From = ""
		}
		if len(sites) > 1 {
			routes = append(routes, f)
		}
		// Under a failure of the whole, only the first site may get to show that it is retried.
		if c.Count > 1 || down.count(c.Site) > 1 || down.count(c.Site) == 0 && st.Invariants {
			for f.Call = 1; f.Call <= min(c.Count, MaxCalls); f.Call++ {
				calls = append(calls, f)
			}
		}
	}
	return routes, calls
}

func (st *study) widerFound(f Fault) bool {
	wider := Fault{Site: f.Site, Kind: f.Kind}
	return f.Call > 0 && wider != whole(f.To, f.Kind) && st.explained(Set{wider})
}

// oneByOne is for a test with invariants, which may let a request fail: then one fault could hide the harm of another.
func (st *study) oneByOne(ctx context.Context, faults Set) error {
	defer st.orderRuns(len(st.runs), faults)
	return each(ctx, faults, func(ctx context.Context, f Fault) error {
		outcome, err := st.try(ctx, Set{f})
		if err == nil && (outcome.Violated || outcome.Broke && !st.explained(Set{whole(f.To, f.Kind)})) {
			st.report(Set{f}, outcome.Violated)
		}
		return err
	})
}

// together breaks a part of each service at once, as far as the test survives the failure of them all.
func (st *study) together(ctx context.Context, left Set) error {
	for len(left) > 0 {
		var set, wholes Set
		for _, f := range left {
			if w := whole(f.To, f.Kind); !wholes.has(w) && (set == nil || !st.explained(wholes.with(w))) {
				set, wholes = set.with(f), wholes.with(w)
			}
		}
		outcome, err := st.outcome(ctx, set)
		done := outcome.Fired
		if err == nil && outcome.Broke {
			done, err = st.pursue(ctx, set)
		}
		if err != nil {
			return err
		} else if len(done) == 0 {
			done = set // they were in nobody's way, and still did not fire
		}
		left = left.where(func(f Fault) bool { return !done.has(f) && !st.widerFound(f) })
	}
	return nil
}
