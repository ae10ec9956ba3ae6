package regress

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/table"
)

// noise is what varies between the runs of the base, in one table.
//
// Rows cannot be matched by a key, as that may be the very thing that is
// random. Instead, a row is known by its stable columns, and a word of another
// column is stable if every run has it in the same place of such a row.
type noise struct {
	columns []table.Column
	rows    int
	stable  []int
	jittery []int // numbers that vary only as sums of floats do
	noisy   []noisyColumn

	quotas  map[uint64]int32 // for each stable word, its index in counts
	counts  []int32          // how often every run has it
	words   int              // that are masked, in one run
	changed map[uint64]bool  // the rows, by their stable columns, of which the working tree has another number
}

// steadyWords is how many words of a cell are first looked at for all rows at once.
const steadyWords = 8

type noisyColumn struct {
	index int
	grain grain
	cells int // that are masked, at least in part

	steady [steadyWords]bool // every row's word at this place is stable, as the date of a time often is
}

var seed = maphash.MakeSeed()

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x2d358dccaa6c78a5, b^0x8bb84b93962eacc9)
	return high ^ low
}

func (n *noise) hashCell(index int, cell table.Cell) uint64 {
	if n.columns[index].Type == table.Masked {
		return 0
	}
	return maphash.String(seed, cell.Text) + uint64(cell.Kind)
}

func (n *noise) hashColumns(row []table.Cell, indexes []int) (hash uint64) {
	for _, i := range indexes {
		hash = mix(hash, n.hashCell(i, row[i]))
	}
	return hash
}

// onEach reads all sources at once.
func onEach[T any](sources []table.Source, read func(table.Source) (T, error)) ([]T, error) {
	var group errgroup.Group
	results := make([]T, len(sources))
	for i, source := range sources {
		group.Go(func() (err error) {
			results[i], err = read(source)
			return err
		})
	}
	err := group.Wait()
	return results, err
}

// agree sums so many hashes of every row, and reports which of the sums all sources share.
func agree(ctx context.Context, sources []table.Source, count int, start func() func(row []table.Cell, sums []uint64)) (same []bool, first []uint64, _ error) {
	all, err := onEach(sources, func(source table.Source) ([]uint64, error) {
		sums, add := make([]uint64, count, count+16), start()
		return sums, table.Each(ctx, source, func(row []table.Cell) error { add(row, sums); return nil })
	})
	same = make([]bool, count)
	for i := range same {
		same[i] = !slices.ContainsFunc(all, func(sums []uint64) bool { return sums[i] != all[0][i] })
	}
	return same, all[0], err
}

func (d *diff) learn(ctx context.Context, bases []table.Source, given table.Tolerance) (*noise, error) {
	n := &noise{columns: bases[0].Head().Columns}
	width := len(n.columns)
	same, sums, err := agree(ctx, bases, width+2, func() func([]table.Cell, []uint64) {
		return func(row []table.Cell, sums []uint64) {
			whole := uint64(0)
			for i, cell := range row {
				hash := n.hashCell(i, cell)
				sums[i], whole = sums[i]+hash, mix(whole, hash)
			}
			sums[width], sums[width+1] = sums[width]+whole, sums[width+1]+1
		}
	})
	if err != nil {
		return nil, err
	} else if !same[width+1] {
		return nil, unsteadyError("its length varies from run to run")
	}
	for i := range width {
		if same[i] {
			n.stable = append(n.stable, i)
		}
	}
	if n.rows = int(sums[width+1]); same[width] {
		return n, nil
	}
	if err := n.keepJointlyStable(ctx, bases); err != nil {
		return nil, err
	}
	for i := range width {
		switch {
		case slices.Contains(n.stable, i):
		case d.within(ctx, n, bases, i, given.Of(n.columns[i].Name)):
		case d.within(ctx, n, bases, i, table.Tolerance{Default: table.Margin{Relative: jitter}}):
			n.jittery = append(n.jittery, i)
		default:
			n.noisy = append(n.noisy, noisyColumn{index: i})
		}
	}
	return n, n.learnWords(ctx, bases)
}

// keepJointlyStable drops the columns that have the same values in every run,
// but in other rows, as serial numbers do. Those tend to come first.
func (n *noise) keepJointlyStable(ctx context.Context, bases []table.Source) error {
	holds := func(columns []int) (bool, error) {
		if len(columns) < 2 {
			return true, nil
		}
		same, _, err := agree(ctx, bases, 1, func() func([]table.Cell, []uint64) {
			return func(row []table.Cell, sums []uint64) { sums[0] += n.hashColumns(row, columns) }
		})
		return same[0], err
	}
	if all, err := holds(n.stable); all || err != nil {
		return err
	}
	candidates := n.stable
	n.stable = nil
	for _, i := range slices.Backward(candidates) {
		if fits, err := holds(append([]int{i}, n.stable...)); err != nil {
			return err
		} else if fits {
			n.stable = append([]int{i}, n.stable...)
		}
	}
	return nil
}

// Floats that are added in another order differ by less than jitter. They are then compared to within jitterAllowed.
const jitter, jitterAllowed = "1e-12", "1e-9"

// within reports whether a tolerance explains all that varies in a column.
func (d *diff) within(ctx context.Context, n *noise, bases []table.Source, index int, tolerance table.Tolerance) bool {
	first, _, _ := table.First(bases[0], 100)
	fractions := slices.ContainsFunc(first.Rows, func(row []table.Cell) bool {
		return table.IsNumber(row[index].Text) && strings.Contains(row[index].Text, ".")
	})
	if tolerance.Named == nil && !tolerance.Default.OfTime && (!fractions || tolerance.Default == table.Margin{}) {
		return false
	}
	columns, options := append([]int{index}, n.stable...), table.Options{Scratch: d.Scratch, Tolerance: tolerance}
	return !slices.ContainsFunc(bases[1:], func(other table.Source) bool {
		diff, err := table.Compare(ctx, table.Pick(bases[0], columns), table.Pick(other, columns), options)
		return err != nil || !diff.Equal()
	})
}

// findChangedRows finds the rows whose stable columns differ. What was learned of their other words no longer applies to them.
func (n *noise) findChangedRows(ctx context.Context, base, today table.Source) error {
	if len(n.quotas) == 0 {
		return nil
	}
	hashes, err := onEach([]table.Source{base, today}, func(source table.Source) ([]uint64, error) {
		hashes := make([]uint64, 0, n.rows)
		err := table.Each(ctx, source, func(row []table.Cell) error { hashes = append(hashes, n.hashColumns(row, n.stable)); return nil })
		slices.Sort(hashes)
		return hashes, err
	})
	n.changed = map[uint64]bool{}
	if len(n.stable) > 0 && slices.ContainsFunc(n.stable, func(i int) bool { return n.columns[i].Type != table.Masked }) {
		intersect(hashes[0], hashes[1], func(alone uint64) { n.changed[alone] = true })
	}
	return err
}

// intersect returns, in the memory of a, what two sorted lists share.
func intersect(a, b []uint64, alone func(uint64)) []uint64 {
	shared := a[:0]
	for len(a) > 0 || len(b) > 0 {
		switch {
		case len(b) == 0 || len(a) > 0 && a[0] < b[0]:
			alone(a[0])
			a = a[1:]
		case len(a) == 0 || b[0] < a[0]:
			alone(b[0])
			b = b[1:]
		default:
			shared, a, b = append(shared, a[0]), a[1:], b[1:]
		}
	}
	return shared
}

// adapt returns the options, and the columns, with which to compare masked rows.
func (n *noise) adapt(options table.Options, today table.Source) (table.Options, table.Table) {
	head, tolerant := table.Table{Columns: slices.Clone(today.Head().Columns)}, options.Tolerance.Default != table.Margin{}
	for _, column := range n.noisy {
		head.Columns[column.index] = table.Column{Name: n.columns[column.index].Name, Type: table.Masked}
	}
	usable := func(name string) bool {
		return slices.ContainsFunc(head.Columns, func(c table.Column) bool { return c.Name == name && c.Type != table.Masked })
	}
	named := slices.DeleteFunc(slices.Clone(options.Tolerance.Named), func(m table.NamedMargin) bool { return !usable(m.Column) })
	for _, i := range n.jittery {
		named = append(named, table.NamedMargin{Column: n.columns[i].Name, Relative: jitterAllowed})
	}
	// Without a tolerance, even 1.5 for 1.50 is a change.
	exact := table.Text
	if isJSON(today) {
		exact = table.Mixed
	}
	for i, column := range head.Columns {
		if column.Type == table.Untyped && !tolerant && !slices.ContainsFunc(named, func(m table.NamedMargin) bool { return m.Column == column.Name }) {
			head.Columns[i].Type = exact
		}
	}
	if options.Tolerance.Named = named; slices.ContainsFunc(options.Key, func(name string) bool { return !usable(name) }) {
		options.Key = nil
	}
	if options.OrderedBy = slices.DeleteFunc(slices.Clone(options.OrderedBy), func(name string) bool { return !usable(name) }); len(options.OrderedBy) == 0 {
		options.OrderedBy = nil
	}
	return options, head
}

// describe lists what is masked.
func (n *noise) describe(unit string) (lines []string) {
	for _, column := range n.noisy {
		what := cmp.Or(map[grain]string{wholeCells: "whole cells of ", wholeColumn: "all of "}[column.grain], "the words that vary in ")
		lines = append(lines, fmt.Sprintf("%s%s, in %d of %s", what, n.columns[column.index].Name, column.cells, diag.Count(n.rows, unit)))
	}
	for _, i := range n.jittery {
		lines = append(lines, fmt.Sprintf("the last digits of %s, to within %s of its value", n.columns[i].Name, jitterAllowed))
	}
	return lines
}
