package table

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/record"
)

func TestCells(t *testing.T) {
	for _, c := range []struct {
		column    Column
		want, got string
		equal     bool
	}{
		{Column{Type: Integer}, "1e3", "1000", true},
		{Column{Type: Integer}, "1.0000000000000000001", "1", false},
		{Column{Type: Decimal}, "-0.0", "0", true},
		{Column{Type: Decimal}, "0.1", "0.10000000000000001", false},
		{Column{Type: Decimal}, ".nan", "NaN", true},
		{Column{Type: Text}, "a", "a ", false},
		{Column{Type: Text}, "1.0", "1", false},
		{Column{Type: Bool}, "no", "false", true},
		{Column{Type: Bool}, "maybe", "false", false},
		{Column{Type: Time}, "2024-01-01", "2024-01-01 01:00:00+01", true},
		{Column{Type: Time}, "2024-01-01T00:00:00.0000000001Z", "2024-01-01 00:00:00", false},
		{Column{Type: Time}, "17.05.2024 6:00:00.5 PM", "2024-05-17 18:00:00.50", true},
		{Column{Type: Time}, "01/02/2024", "2024-01-02", false},
		{Column{Type: Clock}, "9:30", "09:30:00", true},
		{Column{Type: JSON}, `{"b": 1.0, "a": "\u0041"}`, `{"a":"A","b":1}`, true},
		{Column{Type: JSON}, `[1, 2]`, `[2, 1]`, false},
		{Column{Type: JSON}, `{"a": null}`, `{}`, false},
		{Column{Type: Text, Array: true}, `{"a",NULL}`, `{a,NULL}`, true},
		{Column{Type: Text, Array: true}, `{"NULL"}`, `{NULL}`, false},
		{Column{}, "1.50", "1.5", true},
		{Column{}, "7", "007", false},
	} {
		got := Table{Columns: []Column{c.column}, Rows: [][]Cell{{{c.got, Bare}}}}
		diff, err := Compare(t.Context(), Table{Rows: [][]Cell{{{c.want, Bare}}}}, got, Options{})
		if err != nil || diff.Equal() != c.equal {
			t.Errorf("%+v: equal is %v, error %v", c, diff.Equal(), err)
		}
	}
}

// A point is a row of a label and two numbers, in tenths.
type tenths struct{ label, x, y int }

func tableOf(points []tenths) Table {
	t := Table{Columns: []Column{{"label", Integer, false}, {"x", Decimal, false}, {"y", Decimal, false}}}
	for _, p := range points {
		t.Rows = append(t.Rows, []Cell{{fmt.Sprint(p.label), Bare}, {fmt.Sprint(p.x, "e-1"), Bare}, {fmt.Sprint(p.y, "e-1"), Bare}})
	}
	return t
}

// canPair tries every way to pair the rows.
func canPair(want, got []tenths, near func(a, b tenths) bool) bool {
	for i := 0; len(want) > 0 && i < len(got); i++ {
		if near(want[0], got[i]) && canPair(want[1:], slices.Delete(slices.Clone(got), i, i+1), near) {
			return true
		}
	}
	return len(want)+len(got) == 0
}

func TestCompareAgreesWithBruteForce(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		small := rapid.IntRange(-2, 2)
		want := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) tenths {
			return tenths{rapid.IntRange(0, 1).Draw(t, "label"), small.Draw(t, "x"), small.Draw(t, "y")}
		}), 0, 7).Draw(t, "want")
		slack, ordered := rapid.IntRange(0, 2).Draw(t, "slack"), rapid.Bool().Draw(t, "ordered")
		got := rapid.Permutation(want).Draw(t, "got")
		for i := range got {
			got[i].x += rapid.SampledFrom([]int{0, 0, slack, -slack, slack + 1}).Draw(t, "drift")
		}
		if len(got) > 0 && rapid.IntRange(0, 5).Draw(t, "duplicate") == 5 {
			got = append(got, got[0])
		}
		near := func(a, b tenths) bool { return a.label == b.label && max(a.x-b.x, b.x-a.x, a.y-b.y, b.y-a.y) <= slack }
		equal := canPair(want, got, near)
		if ordered {
			equal = slices.EqualFunc(want, got, near)
		}
		diff, err := Compare(t.Context(), tableOf(want), tableOf(got), Options{Ordered: ordered, Tolerance: Tolerance{Default: Margin{Absolute: fmt.Sprint(slack, "e-1")}}})
		if err != nil || diff.Equal() != equal {
			t.Fatalf("equal should be %v; error %v\n%s", equal, err, diff)
		}
	})
}

func TestGoldenFileReadsBackEqual(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		format := record.Format(rapid.SampledFrom(record.Formats).Draw(t, "format"))
		names := rapid.SampledFrom([][]string{{"a"}, {"a", "b c"}, {"x;y", "z", "Z"}}).Draw(t, "names")
		cell := rapid.OneOf(rapid.Just(Cell{}), rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("a1 ,;\t\"\r\né")), 0, 4, -1), func(s string) Cell { return Cell{s, String} }))
		original := Table{Rows: rapid.SliceOfN(rapid.SliceOfN(cell, len(names), len(names)), 1, 4).Draw(t, "rows")}
		for _, name := range names {
			original.Columns = append(original.Columns, Column{Name: name, Type: Text})
		}
		text := original.Encode(format)
		read, err := Read(record.NewSavedReader(bytes.NewReader(text), "golden", format, names), format)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if diff, err := Compare(t.Context(), read, original, Options{Ordered: true}); err != nil || !diff.Equal() {
			t.Fatalf("%q: %v\n%s", text, err, diff)
		}
	})
}
