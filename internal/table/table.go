// Package table holds typed rows, and explains how two sets of them differ.
//
// [Compare] treats rows as a multiset unless told otherwise: order is ignored,
// because a query without ORDER BY promises none, but duplicates count,
// because a write applied twice is the bug that a retry test exists to find.
// NULL, the empty string and the text "NULL" are three different values.
//
// Cells stay text until they are compared. Then both sides are read as the
// type of the column that was found, and never cut or rounded. Equal inputs
// give an identical [Diff]. Running queries is left to the caller.
//
// Rows come from a [Source], and need not fit in memory. One pass sums their
// hashes by bucket; only the buckets that differ are read again, and sorted on
// disk if need be.
package table

import (
	"fmt"
	"strings"
)

// Type says how the cells of a column are read.
type Type uint8

// The types of column.
const (
	Untyped  Type = iota // the source has no types; the cells suggest one
	Mixed                // each cell has its own type
	Text                 // equal only letter for letter
	Padded               // text whose trailing spaces mean nothing
	Caseless             // text whose letter case means nothing, as in a UUID
	Integer              // exact unless a tolerance names the column
	Decimal              // any other number
	Bool
	Time  // a date or an instant; UTC unless it names a zone
	Clock // a time of day
	Bytes
	JSON
	Masked // the first [MaskSize] bytes of a cell are compared, and the rest is shown
)

// MaskSize is the size of a hash.
const MaskSize = 8

// Kind says what a cell's source knew about it.
type Kind uint8

// The kinds of cell.
const (
	Null     Kind = iota
	Bare          // text that takes its column's type
	Quoted        // the same, but text where the column has no type
	String        // known to be text
	Number        // known to be a number
	Document      // JSON
)

// Cell is one value, as its source wrote it. The zero Cell is NULL.
type Cell struct {
	Text string
	Kind Kind
}

// Column describes one column.
type Column struct {
	Name  string
	Type  Type
	Array bool // each cell is a SQL array of Type
}

// Table is a result or an expectation. Rows written by position have no Columns.
type Table struct {
	Columns []Column
	Rows    [][]Cell

	// LooseNames is set for a file that people saved: "Call Sign" is then call_sign.
	LooseNames bool

	// ByPosition is set for a query, whose columns need no names: those that the other side lacks go by their order.
	ByPosition bool

	size int
}

// MaxSize is the most that a table in memory may take, with its comparison.
const MaxSize = 512 << 20

// ErrTooLarge reports a table that has passed [MaxSize].
var ErrTooLarge = fmt.Errorf("the rows take more than the limit of %d MiB; select fewer, or aggregate them", MaxSize>>20)

// MaxColumns is more than any database allows.
const MaxColumns = 4096

var errTooWide = fmt.Errorf("the table has more than the limit of %d columns", MaxColumns)

// Append adds a row, within [MaxSize].
func (t *Table) Append(row []Cell) error {
	// A row is charged for what comparing it takes, too.
	const perRow, perCell = 200, 32
	t.size += perRow
	for _, cell := range row {
		t.size += perCell + len(cell.Text)
	}
	if t.size > MaxSize {
		return ErrTooLarge
	}
	t.Rows = append(t.Rows, row)
	return nil
}

// Names returns the names of the columns.
func (t Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// pick returns the columns at the given indexes.
func (t Table) pick(indexes []int) Table {
	picked := Table{Columns: make([]Column, len(indexes)), Rows: t.Rows}
	for to, from := range indexes {
		picked.Columns[to] = t.Columns[from]
	}
	if t.isAll(indexes) {
		return picked
	}
	picked.Rows = make([][]Cell, len(t.Rows))
	for i, row := range t.Rows {
		picked.Rows[i] = pickCells(row, indexes)
	}
	return picked
}

func (t Table) isAll(indexes []int) bool {
	for to, from := range indexes {
		if to != from {
			return false
		}
	}
	return len(indexes) == len(t.Columns)
}

func pickCells(row []Cell, indexes []int) []Cell {
	cells := make([]Cell, len(indexes))
	for to, from := range indexes {
		cells[to] = row[from]
	}
	return cells
}

// QuoteName writes the name of a table or a column in SQL.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
