package regress

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/table"
)

// cellPlan is a cell that has a stable part, a random one, both or neither.
type cellPlan struct {
	stable string
	noisy  bool
}

func runOf(r *rand.Rand, plan [][]cellPlan) table.Table {
	t := table.Table{Columns: []table.Column{{Name: "a", Type: table.Text}, {Name: "b", Type: table.Text}, {Name: "c", Type: table.Text}}}
	for _, i := range r.Perm(len(plan)) {
		row := make([]table.Cell, len(t.Columns))
		for column, cell := range plan[i] {
			if cell.noisy {
				row[column] = table.Cell{Text: fmt.Sprintf("%s id=%x", cell.stable, r.Uint64()), Kind: table.String}
			} else if cell.stable != "" {
				row[column] = table.Cell{Text: cell.stable, Kind: table.String}
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func TestNoiseHidesNoChangeAndMakesNone(t *testing.T) {
	d := &diff{Comparison: &runner.Comparison{Scratch: t.TempDir()}}
	property.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		plan, values := make([][]cellPlan, rapid.IntRange(1, 12).Draw(t, "rows")), rapid.SampledFrom([]int{2, 5, 1000}).Draw(t, "values")
		noise := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.3, 1}), 3, 3).Draw(t, "share of noisy cells")
		for i := range plan {
			for _, share := range noise {
				plan[i] = append(plan[i], cellPlan{map[bool]string{true: fmt.Sprint(r.IntN(values))}[r.IntN(8) > 0], r.Float64() < share})
			}
		}
		changed := slices.Clone(plan)
		row := r.IntN(len(plan))
		changed[row] = slices.Clone(plan[row])
		changed[row][r.IntN(3)].stable = "changed"
		for _, today := range [][][]cellPlan{plan, changed} {
			sources := []table.Source{runOf(r, today), runOf(r, plan), runOf(r, plan)}
			n, err := d.learn(t.Context(), sources[1:], table.Tolerance{})
			if err != nil {
				t.Fatal(err)
			}
			var f finding
			err = d.compareRows(t.Context(), n, sources, table.Options{}, "row", &f)
			if differs := &today[0] == &changed[0]; err != nil || differs != (f.changes != nil) {
				t.Fatalf("should differ: %v; error %v; found %v\n%s\n%s\n%s", differs, err, f, sources[0], sources[1], sources[2])
			}
		}
	})
}
