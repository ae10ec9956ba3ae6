package minimal

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"testing"

	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

// randomCircuit has a goal that is far from monotone, and often needs many inputs.
func randomCircuit(t *rapid.T) (c *logic.C, goal z.Lit, inputs []z.Lit) {
	c = logic.NewC()
	for range rapid.IntRange(1, 9).Draw(t, "inputs") {
		inputs = append(inputs, c.Lit())
	}
	signals := slices.Clone(inputs)
	pick := func() z.Lit {
		signal := signals[len(signals)-1-rapid.IntRange(0, len(signals)-1).Draw(t, "age")]
		if rapid.Bool().Draw(t, "not") {
			return signal.Not()
		}
		return signal
	}
	for range rapid.IntRange(0, 40).Draw(t, "gates") {
		signals = append(signals, c.Choice(pick(), pick(), pick()))
	}
	many := rapid.IntRange(0, 5).Draw(t, "many")
	return c, c.Choice(MoreThan(c, inputs, many)[many], pick(), c.Ands(pick(), pick(), pick())), inputs
}

func TestSearchListsJustTheMinimalSets(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		c, goal, inputs := randomCircuit(t)
		var want []uint
		for set := range uint(1) << len(inputs) {
			values := make([]bool, c.Len())
			for i, input := range inputs {
				values[input.Var()] = set>>i&1 == 1
			}
			c.Eval(values)
			if values[goal.Var()] == goal.IsPos() && !slices.ContainsFunc(want, func(sub uint) bool { return sub&set == sub }) {
				want = append(want, set)
			}
		}
		var got []uint
		for search := New(c, goal, inputs); ; {
			members, found, err := search.Next(context.Background())
			if err != nil {
				t.Fatal(err)
			} else if !found {
				break
			}
			var set uint
			for _, i := range members {
				set |= 1 << i
			}
			got = append(got, set)
		}
		if !slices.IsSortedFunc(got, func(a, b uint) int { return min(bits.OnesCount(a), small+1) - min(bits.OnesCount(b), small+1) }) {
			t.Fatalf("small sets do not come first: %b", got)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("want %b, got %b", want, got)
		}
	})
}

func TestAnEndedSearchIsNotAnEmptyOne(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c := logic.NewC()
	input := c.Lit()
	if _, _, err := New(c, input, []z.Lit{input}).Next(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("want the context's error, got %v", err)
	}
}

func TestTheSieveTakesOnlyWhatCannotBeTrue(t *testing.T) {
	c := logic.NewC()
	var inputs []z.Lit
	for range 40 {
		inputs = append(inputs, c.Lit())
	}
	over := MoreThan(c, inputs, 3)
	rare, never := c.Ands(inputs...), c.And(over[3], over[1].Not())
	kept := rare
	if NewSieve(c, 0).Sift(t.Context(), []*z.Lit{&kept, &never}); kept != rare || never != c.F {
		t.Fatalf("want %v and %v, got %v and %v", rare, c.F, kept, never)
	}
}
