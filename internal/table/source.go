package table

import (
	"context"
	"strings"
	"unsafe"
)

// A Source is rows that can be read any number of times, and need not fit in memory.
type Source interface {
	// Head returns the columns, as a table with no rows.
	Head() Table
	Open() (Cursor, error)
}

// A Cursor reads a source once.
type Cursor interface {
	// Next returns nil after the last row. A row and its text are valid until the next call.
	Next() ([]Cell, error)
	Close()
}

// Head implements [Source].
func (t Table) Head() Table {
	t.Rows, t.size = nil, 0
	return t
}

// Open implements [Source].
func (t Table) Open() (Cursor, error) { return &tableCursor{t.Rows}, nil }

type tableCursor struct{ rows [][]Cell }

func (c *tableCursor) Close() {}

func (c *tableCursor) Next() (row []Cell, _ error) {
	if len(c.rows) > 0 {
		row, c.rows = c.rows[0], c.rows[1:]
	}
	return row, nil
}

// Each calls visit with every row, until it fails or ctx ends.
func Each(ctx context.Context, source Source, visit func(row []Cell) error) error {
	cursor, err := source.Open()
	if err != nil {
		return err
	}
	defer cursor.Close()
	for n := 1; ; n++ {
		row, err := cursor.Next()
		if row == nil || err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
		if n%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// Collect reads a source into memory, within [MaxSize].
func Collect(ctx context.Context, source Source) (Table, error) {
	if t, ok := source.(Table); ok {
		return t, nil
	}
	t := source.Head()
	err := Each(ctx, source, func(row []Cell) error { return t.Append(cloneRow(row)) })
	return t, err
}

// First returns up to n rows, and reports whether they are all.
func First(source Source, n int) (t Table, all bool, err error) {
	const mostBytes = 16 << 20
	cursor, err := source.Open()
	if err != nil {
		return t, false, err
	}
	defer cursor.Close()
	for t = source.Head(); ; {
		row, err := cursor.Next()
		if row == nil || err != nil || len(t.Rows) == n || t.size > mostBytes {
			return t, row == nil, err
		}
		if err := t.Append(cloneRow(row)); err != nil {
			return t, false, err
		}
	}
}

// cloneRow copies a row, with one allocation for all its text.
func cloneRow(row []Cell) []Cell {
	size := 0
	for _, cell := range row {
		size += len(cell.Text)
	}
	var text strings.Builder
	text.Grow(size)
	clone := make([]Cell, len(row))
	for i, cell := range row {
		text.WriteString(cell.Text)
		clone[i] = Cell{text.String()[text.Len()-len(cell.Text):], cell.Kind}
	}
	return clone
}

// Borrow views bytes as the text of a cell that lasts only until the next row. Copying them would double the time of a pass.
func Borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// View is a source whose rows are made from those of another.
type View struct {
	Of     Source
	Header Table

	// Start is called for each pass. The function that it returns fills in to, which is as wide as the header.
	Start func() func(to, from []Cell) error
}

// Head implements [Source].
func (v View) Head() Table { return v.Header }

// Open implements [Source].
func (v View) Open() (Cursor, error) {
	cursor, err := v.Of.Open()
	return &viewCursor{cursor, v.Start(), make([]Cell, len(v.Header.Columns))}, err
}

type viewCursor struct {
	Cursor
	fill func(to, from []Cell) error
	row  []Cell
}

func (c *viewCursor) Next() ([]Cell, error) {
	from, err := c.Cursor.Next()
	if from == nil || err != nil {
		return nil, err
	}
	return c.row, c.fill(c.row, from)
}

// Pick returns the columns at the given indexes.
func Pick(source Source, indexes []int) Source {
	if t, ok := source.(Table); ok {
		return t.pick(indexes)
	}
	head := source.Head()
	if head.isAll(indexes) {
		return source
	}
	fill := func(to, from []Cell) error {
		for i, index := range indexes {
			to[i] = from[index]
		}
		return nil
	}
	return View{source, head.pick(indexes), func() func(to, from []Cell) error { return fill }}
}
