package generate

import (
	"bytes"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/record"
)

func TestNumbersStayInTheirRange(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")
		c := Column{Name: "n", Kind: Decimal, Min: min(a, b), Max: max(a, b), Places: rapid.IntRange(0, 15).Draw(t, "places"), Sorted: rapid.Bool().Draw(t, "sorted")}
		if !c.Sorted {
			c.Skew = rapid.SampledFrom([]Share{0, All / 2, All * 99 / 100}).Draw(t, "skew")
		}
		set := Table{Rows: 20, Seed: rapid.Int().Draw(t, "seed"), Columns: []Column{c}}
		m, last := set.newMaker(), c.Min
		for row := range set.Rows {
			text := m.row(row)[0].Text
			_, fraction, _ := strings.Cut(text, ".")
			units, ok := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
			if !ok || len(fraction) != c.Places || units.Int64() < last || units.Int64() > c.Max {
				t.Fatalf("row %d is %s", row, text)
			} else if c.Sorted {
				last = units.Int64()
			}
		}
	})
}

func TestMoreRowsAndColumnsChangeNoCell(t *testing.T) {
	lines := func(set Table) []string {
		var out bytes.Buffer
		if err := set.Write(t.Context(), &out, record.TSV); err != nil {
			t.Fatal(err)
		}
		return strings.Split(out.String(), "\n")
	}
	set := Table{Rows: 9000}
	for _, kind := range Kinds() {
		set.Columns = append(set.Columns, Column{Name: kind, Kind: kind, Min: 1, Max: 9, Step: 1, Nulls: All / 10})
	}
	few := lines(set)
	set.Rows, set.Columns = 20_000, append([]Column{{Name: "new", Kind: "uuid"}}, set.Columns...)
	more := lines(set)
	for i, line := range few[:len(few)-1] {
		if _, rest, _ := strings.Cut(more[i], "\t"); rest != line {
			t.Fatalf("line %d was\n%s\nand is\n%s", i+1, line, rest)
		}
	}
	if set.Seed++; len(more) != 20_002 || lines(set)[1] == more[1] {
		t.Errorf("want 20,000 rows, and others for another seed; got %d lines", len(more))
	}
}
