package table

import (
	"cmp"
	"hash/crc32"
	"slices"
)

// Diff pairs the rows of an expectation with those of a result.
type Diff struct {
	Want, Got Table // with the compared columns only
	Ordered   bool
	OrderedBy []string // set if only the order of these columns differs
	Lines     []Line

	// These count all rows, even where Want and Got hold only some.
	WantRows, GotRows int
	Missing, Extra    int

	key     []int
	margins []*margin
	first   int // in a long ordered result, the number of the first row that differs, from 1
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
func (d Diff) Equal() bool { return d.Missing == 0 && d.Extra == 0 }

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
	return Diff{Got: d.Got, Ordered: true, Lines: unpaired(nil, 0, wanted, 0, len(d.Got.Rows)), Missing: wanted, Extra: len(d.Got.Rows)}
}

// keptRows is how many rows without a partner a diff of long results keeps of each side.
const keptRows = 2000

// findings gathers a diff.
type findings struct {
	Diff
	whole bool
	kept  [2][]keptRow
	worst [2]*keptRow // no row that ranks after this one will be kept
	text  []byte
}

type keptRow struct {
	rank, number int
	cells        []Cell
	duplicate    bool
}

func byRank(a, b keptRow) int { return cmp.Or(a.rank-b.rank, a.number-b.number) }

func (c *comparison) newFindings(digests [2]digest, key []int) *findings {
	f := &findings{
		whole: c.whole, Want: Table{Columns: c.columns}, Got: Table{Columns: c.columns}, Ordered: c.Ordered,
		WantRows: digests[wanted].rows, GotRows: digests[found].rows, key: key, margins: c.margins,
	}
	if c.whole {
		f.Want.Rows, f.Got.Rows = c.samples[wanted].Rows, c.samples[found].Rows
	}
	return f
}

func (f *findings) pair(want, got int) {
	if f.whole {
		f.Lines = append(f.Lines, Line{Want: want, Got: got})
	}
}

// alone notes a row that has no partner.
func (f *findings) alone(side, number int, row []Cell, duplicate bool) {
	if f.Equal() && f.Ordered && !f.whole {
		f.first = number + 1
	}
	line := Line{Want: number, Got: None}
	if side == wanted {
		f.Missing++
	} else {
		f.Extra, line = f.Extra+1, Line{Want: None, Got: number, Duplicate: duplicate}
	}
	if f.whole {
		f.Lines = append(f.Lines, line)
		return
	}
	kept := keptRow{rank: f.rank(row), number: number, duplicate: duplicate}
	if worst := f.worst[side]; worst != nil && byRank(kept, *worst) > 0 {
		return
	}
	kept.cells = cloneRow(row)
	if f.kept[side] = append(f.kept[side], kept); len(f.kept[side]) == 2*keptRows {
		f.trim(side)
		f.worst[side] = new(f.kept[side][keptRows-1])
	}
}

// rank chooses the rows to keep. In any order it goes by the key, so that both sides keep the same rows.
func (f *findings) rank(row []Cell) int {
	if f.Ordered {
		return f.Missing + f.Extra
	}
	column := slices.IndexFunc(f.Got.Columns, func(c Column) bool { return c.Type != Masked })
	if f.key != nil || column < 0 {
		column = append(f.key, 0)[0]
	}
	f.text = f.Got.Columns[column].appendKey(f.text[:0], row[column])
	return int(crc32.ChecksumIEEE(f.text))
}

func (f *findings) trim(side int) {
	slices.SortFunc(f.kept[side], byRank)
	f.kept[side] = f.kept[side][:min(len(f.kept[side]), keptRows)]
}

// diff lists the lines in sequence or, in any order, the wanted rows in theirs and then those that are left over.
func (f *findings) diff() Diff {
	for side, t := range []*Table{&f.Want, &f.Got} {
		if f.trim(side); !f.Ordered {
			slices.SortFunc(f.kept[side], func(a, b keptRow) int { return a.number - b.number })
		}
		for i, kept := range f.kept[side] {
			line := [2]Line{{Want: i, Got: None}, {Want: None, Got: i, Duplicate: kept.duplicate}}[side]
			t.Rows, f.Lines = append(t.Rows, kept.cells), append(f.Lines, line)
		}
	}
	if !f.Ordered {
		slices.SortFunc(f.Lines, func(a, b Line) int { return cmp.Or(cmp.Compare(uint(a.Want), uint(b.Want)), a.Got-b.Got) })
	} else if !f.whole {
		rank := func(l Line) int {
			if l.Want != None {
				return f.kept[wanted][l.Want].rank
			}
			return f.kept[found][l.Got].rank
		}
		slices.SortFunc(f.Lines, func(a, b Line) int { return rank(a) - rank(b) })
	}
	return f.Diff
}
