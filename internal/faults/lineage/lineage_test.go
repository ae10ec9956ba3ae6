package lineage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/seatrial/seatrial/internal/faults/graph"
	"github.com/seatrial/seatrial/internal/tap"
)

// simulation runs a system that is a function. call returns the kind of fault that a call meets.
type simulation struct {
	system func(call func(Site) tap.FaultKind) (broke, violated bool)

	mu    sync.Mutex
	tried int
	found []string
}

func (s *simulation) Try(_ context.Context, faults Set) (o Outcome, _ error) {
	o.Broke, o.Violated = s.system(func(site Site) tap.FaultKind {
		i := slices.IndexFunc(o.Calls, func(c Calls) bool { return c.Site == site })
		if i < 0 {
			i, o.Calls = len(o.Calls), append(o.Calls, Calls{Site: site})
		}
		o.Calls[i].Count++
		for _, f := range faults {
			if (Outcome{Calls: o.Calls[i : i+1]}).count(f.Site) > 0 && (f.Call == 0 || f.Call == o.count(f.Site)) {
				if !o.Fired.has(f) {
					o.Fired = append(o.Fired, f)
				}
				return f.Kind
			}
		}
		return ""
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tried += min(len(faults), 1)
	return o, nil
}

func (s *simulation) Found(faults Set) {
	var names []string
	for _, f := range faults {
		name := f.To + f.Route
		if f.Call > 0 {
			name += fmt.Sprint("#", f.Call)
		}
		if f.Kind != tap.Error {
			name += ":" + string(f.Kind)
		}
		names = append(names, name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found = append(s.found, strings.Join(names, "+"))
}

func (s *simulation) search(t *testing.T, options Options, want ...string) {
	t.Helper()
	if options.MaxFaults = cmp.Or(options.MaxFaults, 3); options.Kinds == nil {
		options.Kinds = []tap.FaultKind{tap.Error}
	}
	clean, _ := s.Try(t.Context(), nil)
	if err := Search(t.Context(), s, clean, options); err != nil {
		t.Fatal(err)
	}
	if slices.Sort(s.found); !slices.Equal(s.found, want) {
		t.Fatalf("with %+v, want %q, found %q", options, want, s.found)
	}
}

func simulate(g graph.Graph) *simulation {
	return &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		return !g.Serve(graph.Entry, func(from, to string, answer func() bool) bool {
			return call(Site{To: to, From: from}) == "" && answer()
		}), false
	}}
}

func TestFindingsEqualBruteForces(t *testing.T) {
	for seed := range uint64(600) {
		g, most := graph.Random(seed, 3+int(seed%10)), 1+int(seed/10%6)
		simulate(g).search(t, Options{MaxFaults: most, Seed: seed}, g.Cuts(most)...)
	}
}

func TestExhaustiveSearch(t *testing.T) {
	for seed := range uint64(50) {
		g := graph.Random(seed, 6)
		simulate(g).search(t, Options{Exhaustive: []string{"s1", "s2", "s3", "s4", "s5", "s6"}}, g.Cuts(3)...)
	}
}

func TestFewExperiments(t *testing.T) {
	var counts []int
	for seed := range uint64(101) {
		g := graph.Random(seed, 9)
		s := simulate(g)
		s.search(t, Options{}, g.Cuts(3)...)
		counts = append(counts, s.tried)
	}
	slices.Sort(counts)
	if t.Log(counts); counts[50] > 25 {
		t.Error("the median is over 25")
	}
}

func TestOnePairAmongAHundredCalls(t *testing.T) {
	s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		var down [100]bool
		for i := range down {
			down[i] = call(Site{To: fmt.Sprint("s", i)}) != ""
		}
		return down[17] && down[62], false
	}}
	if s.search(t, Options{}, "s17+s62"); s.tried > 130 {
		t.Errorf("took %d experiments", s.tried)
	}
}

func TestFindingsPastTheBoundDoNotSlowIt(t *testing.T) {
	s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		down := 0
		for i := range 15 {
			down += min(len(call(Site{To: fmt.Sprint("s", i)})), 1)
		}
		return down > 7, false
	}}
	if s.search(t, Options{}); s.tried > 200 {
		t.Errorf("took %d experiments", s.tried)
	}
}

func TestAFaultThatAnotherWouldHide(t *testing.T) {
	s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		return call(Site{To: "near"}) == "" && call(Site{To: "far"}) != "", false
	}}
	s.search(t, Options{}, "far")

	s = &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		if call(Site{To: "near"}) != "" {
			return false, false
		}
		left, right := call(Site{From: "near", To: "left"}), call(Site{From: "near", To: "right"})
		return left != "" && right != "", false
	}}
	s.search(t, Options{}, "left+right")
}

func TestOnlyANarrowerScopeBreaks(t *testing.T) {
	for _, invariants := range []bool{false, true} {
		s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
			call(Site{To: "log"})
			call(Site{To: "log"})
			torn := call(Site{To: "db", Route: "/debit"}) == "" && call(Site{To: "db", Route: "/credit"}) != ""
			retried := call(Site{To: "pay"}) != "" && call(Site{To: "pay"}) == ""
			return torn || retried, invariants && (torn || retried)
		}}
		s.search(t, Options{Invariants: invariants}, "db/credit", "pay#1")
	}
}

func TestAnInvariantBehindASinglePointOfFailure(t *testing.T) {
	s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		if call(Site{To: "db", Route: "/debit"}) != "" {
			return true, false
		}
		torn := call(Site{To: "db", Route: "/credit"}) != ""
		return torn || call(Site{To: "db", Route: "/read"}) != "", torn
	}}
	s.search(t, Options{Invariants: true}, "db", "db/credit")
}

func TestAFallbackBehindOneRoute(t *testing.T) {
	for _, options := range []Options{{}, {Invariants: true}} {
		s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
			return call(Site{To: "a", Route: "/one"}) == "" && call(Site{To: "a", Route: "/two"}) != "" && call(Site{To: "b"}) != "", false
		}}
		s.search(t, options, "a/two+b")
	}
}

func TestARecoveryThatFails(t *testing.T) {
	for undo, want := range map[Site]string{
		{To: "undo"}:                  "db/write+undo",
		{To: "pay", Route: "/refund"}: "db/write+pay/refund",
		{To: "pay", Route: "/book"}:   "db/write+pay/book#2",
	} {
		s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
			if call(Site{To: "db", Route: "/read"}) != "" || call(Site{To: "pay", Route: "/book"}) != "" {
				return true, false
			}
			failed := call(Site{To: "db", Route: "/write"}) != ""
			return failed, failed && call(undo) != ""
		}}
		s.search(t, Options{Invariants: true}, "db", want, "pay")
	}
}

func TestARecoveryWithAFallback(t *testing.T) {
	system := func(call func(Site) tap.FaultKind) (bool, bool) {
		failed := call(Site{To: "db", Route: "/write"}) != "" || call(Site{To: "db", Route: "/read"}) != ""
		return failed, failed && call(Site{To: "undo"}) != "" && call(Site{To: "queue"}) != ""
	}
	(&simulation{system: system}).search(t, Options{Invariants: true}, "db", "db+queue+undo")
	(&simulation{system: system}).search(t, Options{Invariants: true, MaxFaults: 2}, "db")
}

func TestExhaustiveSearchGoesOnToTheInvariants(t *testing.T) {
	s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		unlogged, failed := call(Site{To: "log"}) != "", call(Site{To: "db"}) != ""
		return failed, failed && unlogged
	}}
	s.search(t, Options{Invariants: true, Exhaustive: []string{"db", "log"}}, "db", "db+log")
}

func TestKindsAreMixedToReachAFallback(t *testing.T) {
	s := &simulation{system: func(call func(Site) tap.FaultKind) (bool, bool) {
		kind := call(Site{To: "first"})
		return kind == tap.Hang || kind != "" && call(Site{To: "second"}) == tap.Hang, false
	}}
	s.search(t, Options{Kinds: []tap.FaultKind{tap.Error, tap.Hang}}, "first+second:hang", "first:hang")
}

// A system that breaks at random must not keep the search going for ever.
func TestItEndsWhateverTheSystemDoes(t *testing.T) {
	for seed := range uint64(100) {
		s, runs := simulate(graph.Random(seed, 8)), uint64(0)
		steady := s.system
		s.system = func(call func(Site) tap.FaultKind) (bool, bool) {
			broke, _ := steady(call)
			s.mu.Lock()
			defer s.mu.Unlock()
			if runs++; runs > 2000 {
				panic("no end")
			}
			return broke != (runs > 1 && (runs*7+seed)%5 == 0), false
		}
		clean, _ := s.Try(t.Context(), nil)
		if err := Search(t.Context(), s, clean, Options{Kinds: []tap.FaultKind{tap.Error, tap.Hang}, MaxFaults: 3}); err != nil {
			t.Fatal(err)
		}
	}
}
