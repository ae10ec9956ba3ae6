package dedalus

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/dedalus/eval"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/property"
)

// writer makes random programs that are stratified and finite. In them
// r0 to r3 hold a node and a number; a higher one may negate or aggregate a lower.
type writer struct{ *rand.Rand }

const relations = 4

func (w writer) pick(options ...string) string { return options[w.IntN(len(options))] }
func (w writer) upTo(level int) string         { return fmt.Sprint("r", w.IntN(level+1)) }

// extra returns a further condition, in which relations below the level may be negated.
func (w writer) extra(level int) string {
	options := []string{"", "", "", ", notin crash(N, N, _)", ", crash(_, M, T), T " + w.pick("> 1", "== X"), ", N " + w.pick("<", "!=", ">=") + " M",
		", X * 2 - 1 " + w.pick("<", "<=", ">", "!=") + " 6 / 2"}
	for range min(level, 1) * 5 {
		options = append(options, fmt.Sprintf(", %s%s(%s, %s)%s",
			w.pick("notin ", "notin ", ""), w.upTo(level-1), w.pick("N", "M", "_"), w.pick("X", "_", "1"), w.pick("", "", "", "@1", "@2", "@9")))
	}
	return w.pick(options...)
}

func (w writer) rule() string {
	level, all := w.IntN(relations), relations-1
	switch kind := w.IntN(10); {
	case kind < 3:
		return fmt.Sprintf("r%d(M, %s)@async :- %s(N, X), link(N, M)%s;", level, w.pick("X", "X", "3 - X"), w.upTo(all), w.extra(relations))
	case kind < 4:
		return fmt.Sprintf("r%d(N, X)@next :- r%[1]d(N, X), link(N, M)%s;", level, w.extra(relations))
	case kind < 6 && level > 0:
		return fmt.Sprintf("r%d(N, %s<X>)%s :- link(N, M), %s(%s, X)%s;",
			level, w.pick("count", "sum", "min", "max"), w.pick("", "", "@next"), w.upTo(level-1), w.pick("N", "M"), w.extra(level))
	case kind < 7:
		return fmt.Sprintf("r%d(N, X + 1) :- r%[1]d(N, X), r%[1]d(M, X)%s, X < 3, X > -2%s;", level, w.pick("", "", "@2"), w.extra(level))
	}
	return fmt.Sprintf("r%d(M, X) :- %s(N, X), link(N, M)%s;", level, w.pick(fmt.Sprint("r", level), w.upTo(level)), w.extra(level))
}

func (w writer) program(nodes []string) string {
	lines := []string{`r0("a", 1)@1;`, fmt.Sprintf(`r0("b", %d)@%d;`, w.IntN(3), 1+w.IntN(2)), "link(N, M)@next :- link(N, M);", fmt.Sprintf("%s(M, X)@async :- r0(N, X), link(N, M);", w.upTo(relations-1))}
	names := append(slices.Clone(nodes), "stranger")
	for _, from := range names {
		for _, to := range names {
			if w.IntN(6) < 1 || from != to && slices.Contains(nodes, from) && slices.Contains(nodes, to) && w.IntN(5) > 0 {
				lines = append(lines, fmt.Sprintf("link(%q, %q)@1;", from, to))
			}
		}
	}
	for level := range relations {
		if w.IntN(4) > 0 {
			lines = append(lines, fmt.Sprintf("r%d(N, X)@next :- r%[1]d(N, X);", level))
		}
		if w.IntN(3) == 0 {
			lines = append(lines, fmt.Sprintf("r%d(%q, %d)@%d;", level, w.pick(names...), w.IntN(3), 1+w.IntN(2)))
		}
	}
	for range 2 + w.IntN(6) {
		lines = append(lines, w.rule())
	}
	return strings.Join(lines, "\n") + "\n"
}

// invariant tries a few. Left to chance, most would check nothing, and few would take two faults to break.
func (w writer) invariant(t *rapid.T, dir, source string, bounds Bounds) (string, *lang.Program) {
	picky := w.IntN(5)
	for try := 0; ; try++ {
		whole := source + fmt.Sprintf("pre(N, X) :- %s(%s, X), link(N, M)%s;\npost(N, X) :- %s(%s, X), link(N, M)%s;\n",
			w.upTo(relations-1), w.pick("N", "M"), w.extra(relations), w.upTo(relations-1), w.pick("N", "M"), w.extra(relations))
		program := mustLoad(t, dir, whole)
		result, _ := Check(context.Background(), program, bounds, false)
		hard := result.Verdict == Counterexample && len(result.Runs[0].Faults) >= min(picky-1, 2)
		if picky == 0 || picky == 1 && result.Verdict == Certified || picky > 1 && hard || try > 12 && result.Verdict == Certified || try > 20 {
			return whole, program
		}
	}
}

func randomCase(t *rapid.T, dir string) (*lang.Program, Bounds) {
	w := writer{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))}
	two, three := []string{"a", "b"}, []string{"a", "b", "c"}
	bounds := []Bounds{{two, 4, 3, 0}, {two, 3, 2, 1}, {two, 3, 2, 2}, {two, 4, 2, 1}, {two, 4, 3, 0}, {two, 4, 0, 2}, {three, 3, 2, 0}, {three, 3, 0, 2}}[w.IntN(8)]
	source, program := w.invariant(t, dir, w.program(bounds.Nodes), bounds)
	t.Logf("%s\n%s", bounds, source)
	return program, bounds
}

// truth returns the verdict and the minimal counterexamples that the oracle gives.
// On the way, it checks that the evaluator, and the circuit of all runs, agree about each run.
func truth(t *rapid.T, program *lang.Program, bounds Bounds) (verdict Verdict, minimal []string) {
	sets, c := everySet(bounds), &checker{Bounds: bounds, machine: eval.Compile(program, bounds.Nodes)}
	slices.SortStableFunc(sets, func(a, b []Fault) int { return len(a) - len(b) })
	u := newUnknowns(bounds)
	world, err := c.evaluateAll(context.Background(), u)
	if err != nil {
		t.Fatal(err)
	}
	outcome := world.Outcome()
	var bad [][]Fault
	verdict = NothingChecked
	for _, set := range sets {
		violated, checked := runOracle(program, bounds, set)
		run, err := c.run(context.Background(), set, false)
		if got := texts(run.Violated); err != nil || !slices.Equal(got, violated) || run.checked != checked {
			t.Fatalf("under %v, want %v, got %v, %v", set, violated, got, err)
		}
		if holds := u.values(set); holds(outcome.Violated) != (violated != nil) || holds(outcome.Checked) != checked {
			t.Fatalf("under %v, the circuit does not say that %v is violated and checked is %v", set, violated, checked)
		}
		within := func(sub []Fault) bool {
			return !slices.ContainsFunc(sub, func(f Fault) bool { return !slices.Contains(set, f) })
		}
		if violated != nil && !slices.ContainsFunc(bad, within) {
			verdict, bad, minimal = Counterexample, append(bad, set), append(minimal, fmt.Sprint(set))
		} else if checked && verdict == NothingChecked {
			verdict = Certified
		}
	}
	slices.Sort(minimal)
	return verdict, minimal
}

func TestRandomProgramsAgreeWithTheOracle(t *testing.T) {
	dir, seen := t.TempDir(), map[string]int{}
	usual := siftAbove
	defer func() { siftAbove = usual }()
	property.Check(t, func(t *rapid.T) {
		ctx := context.Background()
		siftAbove = rapid.SampledFrom([]int{0, usual}).Draw(t, "siftAbove")
		program, bounds := randomCase(t, dir)
		verdict, minimal := truth(t, program, bounds)
		all, err := Check(ctx, program, bounds, true)
		if got := faultSets(all); err != nil || all.Verdict != verdict || !slices.Equal(got, minimal) {
			t.Fatalf("want %s %v, got %s %v, %v", verdict, minimal, all.Verdict, got, err)
		}
		one, err := Check(ctx, program, bounds, false)
		brute, bruteErr := BruteForce(ctx, program, bounds)
		for _, result := range []Result{one, brute} {
			if got := faultSets(result); err != nil || bruteErr != nil || result.Verdict != verdict || got != nil && !slices.Contains(minimal, got[0]) {
				t.Fatalf("want %s %v, got %s %v, %v, %v", verdict, minimal, result.Verdict, got, err, bruteErr)
			}
		}
		kind := string(verdict)
		if verdict == Counterexample {
			kind += fmt.Sprint(" of ", min(len(one.Runs[0].Faults), 2))
			checkLineage(t, program, bounds, one.Runs[0])
		}
		seen[kind]++
	})
	t.Log(seen)
	for _, kind := range []string{"certified", "nothing checked", "counterexample of 0", "counterexample of 1", "counterexample of 2"} {
		if seen[kind] < 5 && !t.Failed() {
			t.Errorf("too few of the programs were %q: %v", kind, seen)
		}
	}
}

// checkLineage checks that what a graph says holds has a proof.
func checkLineage(t *rapid.T, program *lang.Program, bounds Bounds, run Run) {
	graph, err := Lineage(context.Background(), program, bounds, run)
	if err != nil || graph.Vertices[0].Kind != eval.Derived {
		t.Fatalf("want the lineage of a derived tuple, got %v, %v", graph, err)
	}
	for _, v := range graph.Vertices {
		proven := slices.ContainsFunc(v.Reasons, func(r int) bool {
			return graph.Vertices[r].Kind == eval.Fired || graph.Vertices[r].Kind == eval.Sent
		})
		if v.Kind == eval.Derived && !proven && !strings.Contains(graph.Title, "only the nearest") {
			t.Fatalf("%s has no proof in %v", v.Label, graph)
		}
	}
}

// Random programs seldom have a long cycle or a large group. These close and
// aggregate a graph whose edges are messages, and any one wrong tuple flips pre.
func TestRecursionAndAggregatesAgreeWithTheOracle(t *testing.T) {
	dir := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		w := writer{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))}
		source := `edge(To, X, Y)@async :- offer(N, To, X, Y); edge(N, X, Y)@next :- edge(N, X, Y); post(0)@1;
pre(1) :- total(_, S), S / 2 * 2 == S;
` + w.pick(
			`path(N, X, Y) :- edge(N, X, Y); path("a", X, Z) :- path(_, X, Y), edge(_, Y, Z);`,
			`path(N, X, Y) :- edge(N, X, Y); path("a", X, Z) :- path(_, X, Y), path(_, Y, Z);`,
			`path("a", 0, 0)@3; odd(N, Y) :- path(N, _, X), edge(_, X, Y); path(N, 0, Y) :- odd(N, X), edge(_, X, Y);`,
			`path("a", 0, 0)@3; path(N, 0, Y) :- path(N, 0, X), edge(_, X, Y); path(N, X, Y) :- path(N, 0, X), path(N, 0, Y), X < Y;`,
		) + w.pick(
			`total("a", count<X>) :- path(_, X, Y);`,
			`total("a", sum<Y>) :- path(_, X, Y);`,
			`span("a", X, min<Y>, max<Y>) :- path(_, X, Y); total(N, sum<Y>) :- span(N, X, Y, Z);`,
		)
		for range 3 + w.IntN(5) {
			ends := w.pick(`"a", "b"`, `"b", "a"`)
			source += fmt.Sprintf("\noffer(%s, %d, %d)@%d;", ends, w.IntN(4), w.IntN(4), 1+w.IntN(2))
		}
		t.Log(source)
		truth(t, mustLoad(t, dir, source), Bounds{Nodes: []string{"a", "b"}, EOT: 3, EFF: 3})
	})
}

func TestTheCountIsOfTheSetsThatBruteForceTries(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		b := Bounds{Nodes: []string{"a", "b", "c"}[:rapid.IntRange(1, 3).Draw(t, "nodes")], EOT: rapid.IntRange(1, 4).Draw(t, "eot")}
		b.EFF, b.Crashes = rapid.IntRange(0, min(b.EOT, 5-len(b.Nodes))).Draw(t, "eff"), rapid.IntRange(0, len(b.Nodes)).Draw(t, "crashes")
		var want, got []string
		for _, set := range everySet(b) {
			want = append(want, fmt.Sprint(set))
		}
		for set := range b.sets() {
			if err := b.Allow(set); err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprint(slices.SortedFunc(slices.Values(set), compareFaults)))
		}
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) || b.Combinations().Int64() != int64(len(want)) {
			t.Fatalf("want %d sets, got %d and a count of %v", len(want), len(got), b.Combinations())
		}
	})
}
