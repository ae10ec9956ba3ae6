package lang

import (
	"errors"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/property"
)

const invariant = "\npre(1)@1; post(1)@1;"

func load(source string) (*Program, error) {
	if err := os.WriteFile("p.ded", []byte(source), 0o644); err != nil {
		return nil, err
	}
	return Load("p.ded")
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct{ source, want string }{
		{`p("a")@1`, `1:9: want ";", got "pre"`},
		{`p("a");`, `1:7: a fact needs the number of its tick`},
		{`p("a")@0;`, `1:8: ticks count from 1`},
		{`p("a")@later;`, `1:8: want next, async or the number of a tick, got "later"`},
		{`p(X)@1;`, `1:3: a fact holds only strings and integers`},
		{`p(a)@1;`, `1:3: want a variable, a string in double quotes or an integer, got "a"`},
		{`p("a)@1;`, `1:3: this string has no closing quote`},
		{`p(9223372036854775808)@1;`, `1:3: want an integer of at most 64 bits`},
		{`/* p`, `1:1: comment not terminated`},
		{`P(X) :- q(X);`, `1:1: want a relation, which starts in lower case`},
		{`p(X) :- Q(X);`, `1:9: the name of a relation starts in lower case`},
		{`p(X) :- q(X), X = 1;`, `1:17: want ==, !=, <, >, <= or >=, got "="`},
		{`p(X) :- q(X + 1);`, `1:13: arithmetic belongs in a head or a comparison`},
		{`p(_) :- q(_);`, `1:3: a wildcard has no value`},
		{`p(` + strings.Repeat("(", 5000), `longer than the limit of 2000 tokens`},
		{`include "none.ded";`, `1:9: cannot include "none.ded": there is no none.ded`},
		{`include ".";`, `1:9: .: not a plain file`},
		{`p(1)@1; p(1, 2)@1;`, `1:9: p has 2 columns here, but 1 at p.ded:1:1`},
		{`p(N) :- crash(N, _);`, `1:9: crash has 2 columns here, but 3 by definition`},
		{`p(1)@1; p("é")@1; p("a")@1;`, `1:21: column 1 of p holds an integer (at p.ded:1:3), not a string`},
		{`p(X) :- q(X); q(1)@1; p("a")@1;`, `1:3: column 1 of p holds a string (at p.ded:1:25), not an integer`},
		{`q("a")@1; p(X + 1) :- q(X);`, `1:13: + takes integers, but this is a string (at p.ded:1:3)`},
		{`q("a")@1; p(sum<X>) :- q(X);`, `1:17: sum takes integers`},
		{`q("a")@1; p(X) :- q(X), X < 1;`, `1:27: the right of < must be like its left`},
		{`p(X, Y) :- q(X);`, `1:6: the variable Y is unbound`},
		{`p(X) :- q(X), notin r(Y);`, `1:23: the variable Y is unbound`},
		{`p(X) :- q(X), Y == X;`, `1:15: the variable Y is unbound`},
		{`p(X) :- q(X), notin r(X); r(X) :- p(X);`, `1:21: negation through recursion: r depends on p`},
		{`p(X) :- q(X), notin p(X)@1;`, `1:21: negation through recursion`},
		{`p(count<X>) :- p(X);`, `1:16: aggregation through recursion`},
		{`crash("a", "a", 1)@1;`, `1:1: crash is built in`},
		{`p(X)@async :- q(_, X);`, `1:1: this message has no sender`},
		{`p(1)@async :- q(X);`, `1:3: a message goes from node to node`},
	} {
		if _, err := load(c.source + invariant); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s\nwant %s\n got %v", c.source, c.want, err)
		}
	}
}

func TestTheInvariantMustBeWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	for source, want := range map[string]string{
		``:                           "p.ded:1:1: the program has no rule for pre",
		`pre(X) :- post(X);`:         "p.ded:1:1: the program has no rule for post",
		`pre(1)@1; post(1, 2)@1;`:    "p.ded:1:11: post has 2 columns, but pre has 1",
		`pre(1)@1; post("1")@1;`:     "p.ded:1:11: post must match pre",
		`pre(X) :- q(Y); post(1)@1;`: "p.ded:1:5: the variable X is unbound",
	} {
		if _, err := load(source); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\nwant %s\n got %v", source, want, err)
		}
	}
}

func TestAnyLineEndEndsAComment(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, end := range []string{"\n", "\r\n", "\r"} {
		if _, err := load("// a comment" + end + "pre(X) :- q(Y); post(1)@1;"); err == nil || !strings.HasPrefix(err.Error(), "p.ded:2:5: ") {
			t.Errorf("with %q, got %v", end, err)
		}
	}
}

func TestIncludesAreReadOnceFromEitherFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("lib", 0o755), os.WriteFile("home.ded", []byte("home(1)@1;"), 0o644),
		os.WriteFile("near.ded", []byte("wrong(1)@1;"), 0o644), os.WriteFile("lib/near.ded", []byte("near(1)@1;"), 0o644),
		os.WriteFile("lib/l.ded", []byte(`include "near.ded"; include "home.ded"; include "../p.ded";`), 0o644))
	program, loadErr := load("\uFEFFinclude \"lib/l.ded\";\r\ninclude \"./home.ded\";" + invariant)
	if err = errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, fact := range program.Facts {
		names = append(names, fact.Name)
	}
	if got := strings.Join(names, " "); got != "near home pre post" {
		t.Errorf("got the facts %s", got)
	}
}

func TestDamagedProgramsLoadOrHaveAPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	words := strings.Fields(`q ( "a" , -1 ) @ 1 ; p ( N , count < X > ) @ async :- q ( N , X ) , notin r ( _ ) @ 2 , X * ( 2 - X ) >= 0 ;` + invariant)
	property.Check(t, func(t *rapid.T) {
		damaged := append([]string(nil), words...)
		for range rapid.IntRange(1, 3).Draw(t, "slips") {
			damaged[rapid.IntRange(0, len(words)-1).Draw(t, "at")] = rapid.OneOf(rapid.SampledFrom(words), rapid.StringN(0, 2, -1)).Draw(t, "word")
		}
		_, err := load(strings.Join(damaged, " "))
		if placed, ok := errors.AsType[*diag.Error](err); err != nil && (!ok || placed.Pos.Line < 1 || placed.Pos.Column < 1) {
			t.Fatalf("%v has no place", err)
		}
	})
}
