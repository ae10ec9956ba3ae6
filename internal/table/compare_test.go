package table

import (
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

func TestGoldenFileReadsBackEqual(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		format := record.Format(rapid.SampledFrom(record.Formats).Draw(t, "format"))
		names := rapid.SampledFrom([][]string{{"a"}, {"a", "b c"}, {"x;y", "z", "Z"}}).Draw(t, "names")
		cell := rapid.OneOf(rapid.Just(Cell{}), rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("a1 ,;\t\"\r\né")), 0, 4, -1), func(s string) Cell { return Cell{s, String} }))
		original := Table{Rows: rapid.SliceOfN(rapid.SliceOfN(cell, len(names), len(names)), 1, 4).Draw(t, "rows")}
		for _, name := range names {
			original.Columns = append(original.Columns, Column{Name: name, Type: Text})
		}
		if len(names) == 1 {
			original.Rows = append(original.Rows, []Cell{{"a blank last line is refused", String}})
		}
		text := original.Encode(format)
		content := &Buffer{}
		_, _ = content.Write(text)
		read, err := File{Path: "golden", Content: content, Format: format, Saved: true, Wanted: names}.Records()
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if diff, err := Compare(t.Context(), read, original, Options{Ordered: true}); err != nil || !diff.Equal() {
			t.Fatalf("%q: %v\n%s", text, err, diff)
		}
	})
}
