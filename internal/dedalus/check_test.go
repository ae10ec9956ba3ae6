package dedalus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/dedalus/eval"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

type failer interface{ Fatalf(string, ...any) }

func mustLoad(t failer, dir, source string) *lang.Program {
	path := filepath.Join(dir, "p.ded")
	written := os.WriteFile(path, []byte(source), 0o644)
	program, err := lang.Load(path)
	if err = errors.Join(written, err); err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return program
}

func texts[T fmt.Stringer](items []T) (texts []string) {
	for _, item := range items {
		texts = append(texts, item.String())
	}
	slices.Sort(texts)
	return texts
}

func faultSets(result Result) (sets []string) {
	for _, run := range result.Runs {
		sets = append(sets, fmt.Sprint(run.Faults))
	}
	slices.Sort(sets)
	return sets
}

// ping has a send to b at each tick, and b keep the numbers of those that arrive.
const ping = `clock("a", 1)@1; clock("b", 1)@1;
clock(N, T + 1)@next :- clock(N, T);
got("b", T)@async :- clock("a", T);
got(N, T)@next :- got(N, T);
`

var pair = Bounds{Nodes: []string{"a", "b"}, EOT: 4, EFF: 3, Crashes: 1}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"a fault makes pre appear", `pre(N) :- clock(N, _), N == "b", notin got(N, 2), got(N, 3); post("nobody")@1;`,
			"counterexample [[a -> b is lost at tick 2]]"},
		{"only faults fill pre", `pre(N) :- crash(N, N, _); post(N) :- clock(N, _);`, "certified []"},
		{"pre is never filled", `pre(N) :- got(N, 9); post(N) :- got(N, _);`, "nothing checked []"},
		{"only too many crashes fill pre", `pre(N) :- crash(N, "a", _), crash(N, "b", _); post("nobody")@1;`, "nothing checked []"},
		{"a node crashes once", `pre(N) :- crash(N, N, 1), crash(N, N, 2); post("nobody")@1;`, "nothing checked []"},
		{"post rests on no crash", `pre("b")@4; post(N) :- clock(N, _), notin crash(N, N, 3);`, "counterexample [[b crashes at tick 3]]"},
		{"a crashed node receives", `pre(N) :- crash(N, N, 1), N == "b"; post(N) :- got(N, 3);`, "certified []"},
		{"a crashed node hears itself", `own(N)@async :- clock(N, _); pre(N) :- clock(N, _); post(N) :- own(N);`, "certified []"},
		{"an omission to a node that crashes later", `pre(N) :- crash(N, N, 3), N == "b"; post(N) :- got(N, 1);`,
			"counterexample [[a -> b is lost at tick 1 b crashes at tick 3]]"},
		{"a count takes a value that the calm run lacks", `n(N, count<T>) :- got(N, T); pre(N) :- n(N, 1), got(N, 3); post("nobody")@1;`,
			"counterexample [[a -> b is lost at tick 1 a -> b is lost at tick 2]]"},
		{"a cycle does not hold itself up", `p(N) :- got(N, 1); p(N) :- q(N); q(N) :- p(N); pre("b") :- got(_, 3); post(N) :- q(N);`,
			"counterexample [[a -> b is lost at tick 1]]"},
		{"a guard after a division", `pre(N) :- got(N, T), 6 / (T - 1) > 0, T != 1; post(N) :- got(N, _);`, "certified []"},
		{"a division that only a fault breaks", `pre(6 / (T - 2)) :- crash("a", "b", T); post(X) :- pre(X);`,
			"division by zero at tick 1 (in the run where b crashes at tick 2)"},
		{"an overflow", `n("a", 2)@1; n(N, X * X) :- n(N, X); pre(X) :- n(_, X); post(X) :- pre(X);`, "does not fit in 64 bits"},
		{"no end", `n("a", 0)@1; n(N, X + 1) :- n(N, X); pre(X) :- n(_, X); post(X) :- pre(X);`, "undecided []"},
		{"no end after a crash", `n(N, 0) :- crash(N, N, 2); n(N, X + 1) :- n(N, X); pre(N) :- clock(N, _); post(N) :- pre(N);`, "undecided []"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, err := Check(t.Context(), mustLoad(t, t.TempDir(), ping+c.source), pair, true)
			if got := fmt.Sprint(result.Verdict, " ", faultSets(result), " ", err); !strings.Contains(got, c.want) {
				t.Errorf("want %s, got %s", c.want, got)
			}
		})
	}
}

func TestNoTimeIsNoCertificate(t *testing.T) {
	program := mustLoad(t, t.TempDir(), ping+`pre(N) :- clock(N, _); post(N) :- pre(N);`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, check := range map[string]func() (Result, error){
		"check":       func() (Result, error) { return Check(ctx, program, pair, false) },
		"sweep":       func() (Result, error) { return Sweep(ctx, program, pair, false) },
		"brute force": func() (Result, error) { return BruteForce(ctx, program, pair) },
		"replay":      func() (Result, error) { return Replay(ctx, program, pair, nil) },
	} {
		if result, err := check(); err != nil || result.Verdict != Undecided {
			t.Errorf("%s: want undecided, got %s, %v", name, result.Verdict, err)
		}
	}
}

func TestLineageGoesThroughNegationAndAggregates(t *testing.T) {
	program := mustLoad(t, t.TempDir(), ping+`heard(N, count<T>) :- got(N, T);
deaf(N) :- clock(N, 4), N == "b", notin heard(N, 3);
pre("b")@4;
post(N) :- clock(N, _), notin deaf(N);`)
	graph, err := Lineage(t.Context(), program, pair, firstRun(t, program))
	if err != nil {
		t.Fatal(err)
	}
	path := []string{`post("b") @4`, "p.ded:8", `no deaf("b") @4`, "p.ded:6", `heard("b", 3) @4`, "p.ded:5", `got("b", 1) @2–4`, "a → b @1, p.ded:3", `clock("a", 1) @1`}
	if !hasPath(graph, 0, path) {
		t.Errorf("want the path %q in %v", path, graph)
	}
}

func firstRun(t *testing.T, program *lang.Program) Run {
	result, err := Check(t.Context(), program, pair, false)
	if err != nil || result.Verdict != Counterexample {
		t.Fatalf("want a counterexample, got %s, %v", result.Verdict, err)
	}
	return result.Runs[0]
}

func hasPath(graph eval.Graph, v int, labels []string) bool {
	return graph.Vertices[v].Label == labels[0] &&
		(len(labels) == 1 || slices.ContainsFunc(graph.Vertices[v].Reasons, func(r int) bool { return hasPath(graph, r, labels[1:]) }))
}
