package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
)

// Options say what counts as a difference.
type Options struct {
	Columns   []string // compare only these, and expect them in this order
	Ignore    []string
	Ordered   bool
	Tolerance Tolerance
}

// Diff pairs the rows of an expectation with those of a result.
type Diff struct {
	Want, Got Table // with the compared columns only
	Ordered   bool
	Lines     []Line
}

// Line holds the indexes of two equal rows. One is [None] if the other has no partner.
type Line struct {
	Want, Got int
	Duplicate bool // a row that is not wanted, and that equals one that is
}

// None stands for the partner of a row that has none.
const None = -1

// Paired reports whether the row is on both sides.
func (l Line) Paired() bool { return l.Want != None && l.Got != None }

// Equal reports whether every row has a partner.
func (d Diff) Equal() bool {
	return !slices.ContainsFunc(d.Lines, func(l Line) bool { return !l.Paired() })
}

// Compare reports how got differs from want. An error means that the columns
// do not fit, so that no rows could be compared.
func Compare(ctx context.Context, want, got Table, options Options) (Diff, error) {
	if len(got.Columns) == 0 && len(got.Rows) == 0 {
		// Empty output names no columns, so there are none to check.
		return Diff{Want: want, Got: got, Lines: unpaired(nil, 0, len(want.Rows), 0, 0)}, nil
	}
	want, got, err := options.align(want, got)
	if err != nil {
		return Diff{}, err
	}
	margins, err := options.Tolerance.margins(got)
	if err != nil {
		return Diff{}, err
	}
	c := comparison{ctx: ctx, want: want, got: got, margins: margins}
	diff := Diff{Want: want, Got: got, Ordered: options.Ordered}
	if options.Ordered {
		diff.Lines = c.inOrder()
	} else {
		diff.Lines = c.inAnyOrder()
	}
	return diff, context.Cause(ctx)
}

// comparison is two aligned tables.
type comparison struct {
	ctx       context.Context
	want, got Table
	margins   []*margin // for each column; nil where it is exact
	keys      [2][]byte // scratch
}

// appendRowKey appends what two rows must have in common to be equal: all of
// it, but for the numbers that a tolerance covers.
func (c *comparison) appendRowKey(key []byte, row []Cell) []byte {
	for i, cell := range row {
		start := len(key)
		if _, covered := c.margins[i].number(cell); covered {
			key = append(key, '~')
		} else {
			key = c.got.Columns[i].appendKey(key, cell)
		}
		key = binary.LittleEndian.AppendUint32(key, uint32(len(key)-start))
	}
	return key
}

// near reports whether two rows with the same key are within the tolerance.
func (c *comparison) near(want, got int) bool {
	for i, m := range c.margins {
		if m != nil && !m.covers(c.want.Rows[want][i], c.got.Rows[got][i]) {
			return false
		}
	}
	return true
}

func (c *comparison) equal(want, got int) bool {
	c.keys[0] = c.appendRowKey(c.keys[0][:0], c.want.Rows[want])
	c.keys[1] = c.appendRowKey(c.keys[1][:0], c.got.Rows[got])
	return bytes.Equal(c.keys[0], c.keys[1]) && c.near(want, got)
}

// unpaired appends a line for each row in the two ranges.
func unpaired(lines []Line, want, wantEnd, got, gotEnd int) []Line {
	for ; want < wantEnd || got < gotEnd; want, got = want+1, got+1 {
		if want < wantEnd {
			lines = append(lines, Line{Want: want, Got: None})
		}
		if got < gotEnd {
			lines = append(lines, Line{Want: None, Got: got})
		}
	}
	return lines
}

// Replacing returns the diff in which so many wanted rows are missing, and every row that was found is new.
func (d Diff) Replacing(wanted int) Diff {
	return Diff{Got: d.Got, Ordered: true, Lines: unpaired(nil, 0, wanted, 0, len(d.Got.Rows))}
}
