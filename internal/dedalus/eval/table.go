package eval

import (
	"slices"

	"github.com/go-air/gini/z"
)

// scanned is the most rows for which a scan is quicker than an index.
const scanned = 8

// table is the tuples of one relation at one tick. Rows are only ever added.
type table struct {
	cells   []int64
	when    []z.Lit // for each row, the runs in which it holds
	indexes []*index

	// While a recursive stratum derives the table, rows before settled have been
	// joined already, and rows from frontier on wait for the next round.
	growing           bool
	settled, frontier int
}

// index chains the rows whose given columns hash alike, newest first.
type index struct {
	columns []int
	newest  map[uint64]int32 // rows count from 1 here, so that 0 ends a chain
	older   []int32
}

func (t *table) len() int { return len(t.when) }

func (t *table) row(n int) []int64 {
	arity := len(t.cells) / len(t.when)
	return t.cells[n*arity : (n+1)*arity]
}

func mix(hash uint64, value int64) uint64 {
	hash = (hash ^ uint64(value)) * 0x9E3779B97F4A7C15
	return hash ^ hash>>29
}

// index returns an index that is up to date.
func (t *table) index(columns []int) *index {
	at := slices.IndexFunc(t.indexes, func(x *index) bool { return slices.Equal(x.columns, columns) })
	if at < 0 {
		at, t.indexes = len(t.indexes), append(t.indexes, &index{columns: columns, newest: make(map[uint64]int32, t.len())})
	}
	x := t.indexes[at]
	for n := len(x.older); n < t.len(); n++ {
		var hash uint64
		row := t.row(n)
		for _, column := range columns {
			hash = mix(hash, row[column])
		}
		x.older, x.newest[hash] = append(x.older, x.newest[hash]), int32(n+1)
	}
	return x
}

// cursor walks the rows that have the key in the columns, newest first. Rows may be added meanwhile.
type cursor struct {
	table   *table
	columns []int
	key     []int64
	chain   *index // nil for a scan
	from    int
	to      int
	ahead   int
	at      int
}

// search returns a cursor over the rows in [from, to).
func (t *table) search(columns []int, key []int64, from, to int) cursor {
	c := cursor{table: t, columns: columns, key: key, from: from, to: to, ahead: to - 1}
	if len(columns) > 0 && to-from > scanned {
		var hash uint64
		for _, value := range key {
			hash = mix(hash, value)
		}
		c.chain = t.index(columns)
		c.ahead = int(c.chain.newest[hash]) - 1
	}
	return c
}

func (c *cursor) next() bool {
rows:
	for c.ahead >= c.from {
		if c.at, c.ahead = c.ahead, c.ahead-1; c.chain != nil {
			c.ahead = int(c.chain.older[c.at]) - 1
		}
		row := c.table.row(c.at)
		for i, column := range c.columns {
			if row[column] != c.key[i] {
				continue rows
			}
		}
		if c.at < c.to {
			return true
		}
	}
	return false
}

// ref is a row of a table.
type ref struct {
	table *table
	row   int
}

func (r ref) when() z.Lit { return r.table.when[r.row] }

// lookup returns the row that holds a tuple.
func (m *Machine) lookup(t *table, tuple []int64) (ref, bool) {
	c := t.search(m.columns[:len(tuple)], tuple, 0, t.len())
	found := c.next()
	return ref{t, c.at}, found
}

// insert returns the row that holds a tuple. A new row holds in no run as yet.
func (w *World) insert(t *table, tuple []int64) ref {
	if row, found := w.lookup(t, tuple); found {
		return row
	}
	if t.when == nil {
		t.cells, t.when = make([]int64, 0, scanned*len(tuple)), make([]z.Lit, 0, scanned)
	}
	w.tuples++
	t.cells, t.when = append(t.cells, tuple...), append(t.when, w.circuit.F)
	return ref{t, t.len() - 1}
}

// add makes a tuple hold in some more runs.
func (w *World) add(t *table, tuple []int64, when z.Lit) {
	if when != w.circuit.F {
		row := w.insert(t, tuple)
		t.when[row.row] = w.circuit.Or(row.when(), when)
	}
}
