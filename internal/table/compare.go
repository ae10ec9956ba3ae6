package table

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
)

// Options say what counts as a difference.
type Options struct {
	Columns   []string // compare only these, and expect them in this order
	Ignore    []string
	Ordered   bool
	OrderedBy []string // the order counts in these columns only, so rows that tie in them may come in any
	Tolerance Tolerance
	Key       []string // pairs the rows that differ, when they are shown

	Scratch string // the folder for what does not fit in memory; "" is the system's

	memory, few int // replace the constants, in tests
}

const (
	// memoryBudget is about what a comparison holds of both sides' rows.
	memoryBudget = 48 << 20

	// fewRows suggest the types of columns. Results that have no more are compared whole.
	fewRows = 1000
)

// ShapeError reports columns that do not fit each other, or the options, so that no rows could be compared.
type ShapeError struct{ error }

// SourceError reports a side that could not be read.
type SourceError struct {
	Wanted bool
	Err    error
}

func (e *SourceError) Error() string { return e.Err.Error() }
func (e *SourceError) Unwrap() error { return e.Err }

// The sides of a comparison, as indexes.
const (
	wanted = iota
	found
)

// comparison is two sources with the same columns.
type comparison struct {
	ctx context.Context
	Options
	sides   [2]Source
	samples [2]Table
	whole   bool // the samples are all the rows, and the diff keeps every one

	columns  []Column
	margins  []*margin // for each column; nil where it is exact
	tolerant []int     // the columns that have one
	counted  []int     // the columns that equality looks at
	pivot    int       // the column with a tolerance to sort by, or [None]
	sorters  [2]*sorter
}

// Compare reports how got differs from want. Of two [Table] values, or of two
// short results, the diff has every row; otherwise, some of those that differ.
func Compare(ctx context.Context, want, got Source, options Options) (Diff, error) {
	c := &comparison{ctx: ctx, Options: options, sides: [2]Source{want, got}}
	diff, err := c.run()
	for _, s := range c.sorters {
		if s != nil {
			s.disk.Close()
		}
	}
	return diff, cmp.Or(context.Cause(ctx), err)
}

func (c *comparison) run() (Diff, error) {
	if err := c.sample(); err != nil {
		return Diff{}, err
	}
	if len(c.samples[found].Columns) == 0 && len(c.samples[found].Rows) == 0 {
		return c.allMissing()
	}
	if err := c.align(); err != nil {
		return Diff{}, &ShapeError{err}
	}
	key, keyErr := c.indexesOf(c.Key)
	order, orderErr := c.indexesOf(c.OrderedBy)
	if err := cmp.Or(keyErr, orderErr); err != nil {
		return Diff{}, &ShapeError{err}
	}
	digests, err := c.settleTypes()
	if err != nil {
		return Diff{}, err
	}
	f := c.newFindings(digests, key)
	switch {
	case !c.Ordered:
		err = c.inAnyOrder(f, digests)
	case c.whole || digests[wanted].sequence != digests[found].sequence:
		err = c.inOrder(f)
	}
	if err == nil && order != nil && f.Equal() {
		f, c.counted = c.newFindings(digests, key), order
		f.Ordered, f.OrderedBy = true, c.OrderedBy
		err = c.inOrder(f)
	}
	return f.diff(), err
}

func (c *comparison) sample() error {
	want, wantIsTable := c.sides[wanted].(Table)
	got, gotIsTable := c.sides[found].(Table)
	if c.whole = true; wantIsTable && gotIsTable && c.few == 0 {
		c.samples = [2]Table{want, got}
		return nil
	}
	for side, source := range c.sides {
		sample, all, err := First(source, cmp.Or(c.few, fewRows))
		if err != nil {
			return &SourceError{side == wanted, err}
		}
		if c.samples[side], c.whole = sample, c.whole && all; all {
			c.sides[side] = sample
		}
	}
	return nil
}

// allMissing judges empty output, which names no columns, so that there are none to check.
func (c *comparison) allMissing() (Diff, error) {
	want, count := c.samples[wanted], 0
	err := c.each(wanted, func([]Cell) error { count++; return nil })
	return Diff{Want: want, WantRows: count, Missing: count, Lines: unpaired(nil, 0, len(want.Rows), 0, 0)}, err
}

func (c *comparison) indexesOf(names []string) (indexes []int, _ error) {
	for _, name := range names {
		found, err := find(c.samples[found], name)
		if err != nil {
			return nil, err
		}
		indexes = append(indexes, found...)
	}
	return indexes, nil
}

// each reads one side. An error of visit's is returned as it is.
func (c *comparison) each(side int, visit func([]Cell) error) error {
	var own error
	err := Each(c.ctx, c.sides[side], func(row []Cell) error {
		own = visit(row)
		return own
	})
	if err != nil && own == nil {
		return &SourceError{side == wanted, err}
	}
	return err
}

// onBoth works on the two sides at once, if that is worth a goroutine.
func (c *comparison) onBoth(work func(side int) error) error {
	if c.whole && len(c.samples[wanted].Rows) <= fewRows {
		return errors.Join(work(wanted), work(found))
	}
	var errs [2]error
	var working sync.WaitGroup
	working.Go(func() { errs[wanted] = work(wanted) })
	errs[found] = work(found)
	working.Wait()
	return cmp.Or(errs[wanted], errs[found])
}

// seed is new in every process, so no data can be unlucky twice. No diff depends on it.
var seed = maphash.MakeSeed()

// appendRowKey appends what two rows must have in common to be equal: all of it,
// but for the numbers that a tolerance covers. It adds to seen, if that is set.
func (c *comparison) appendRowKey(key []byte, row []Cell, seen []traits) []byte {
	for _, i := range c.counted {
		start, cell, column, m := len(key), row[i], &c.columns[i], c.margins[i]
		// Most numbers are plain, and are read once for all purposes.
		point, plain := 0, false
		if (column.Type == Integer || column.Type == Decimal) && !column.Array {
			point, plain = plainNumber(cell.Text)
		}
		if seen != nil && plain {
			seen[i].addNumber(cell.Kind, point == len(cell.Text))
		} else if seen != nil {
			seen[i].add(cell)
		}
		switch {
		case m != nil && (plain || m.applies(cell)):
			key = append(key, '~')
		case plain:
			key = appendPlain(append(key, '='), cell.Text, point)
		case column.Type == Text && !column.Array && cell.Kind != Null:
			key = append(append(key, '='), cell.Text...)
		default:
			key = column.appendKey(key, cell)
		}
		key = binary.LittleEndian.AppendUint32(key, uint32(len(key)-start))
	}
	return key
}

// near reports whether two rows with the same key are within the tolerance.
func (c *comparison) near(want, got []Cell) bool {
	for _, i := range c.tolerant {
		if slices.Contains(c.counted, i) && !c.margins[i].covers(want[i], got[i]) {
			return false
		}
	}
	return true
}
