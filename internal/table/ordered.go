package table

import (
	"bytes"
	"cmp"
	"context"
)

// How far ahead to look for the place where two sequences agree again.
const lookAhead = 32

// window is a cursor that can look ahead.
type window struct {
	Cursor
	rows   [][]Cell // the last is borrowed from the cursor
	number int      // of the first
	ended  bool
	err    error
}

// peek returns a row from the current one on, or nil past the end.
func (w *window) peek(ahead int) []Cell {
	for len(w.rows) <= ahead && !w.ended {
		if last := len(w.rows) - 1; last >= 0 {
			w.rows[last] = cloneRow(w.rows[last])
		}
		var row []Cell
		if row, w.err = w.Next(); row == nil || w.err != nil {
			w.ended = true
		} else {
			w.rows = append(w.rows, row)
		}
	}
	if ahead < len(w.rows) {
		return w.rows[ahead]
	}
	return nil
}

func (w *window) drop() {
	w.rows, w.number = w.rows[:copy(w.rows, w.rows[1:])], w.number+1
}

// inOrder pairs rows in sequence. The verdict needs only positions; looking
// ahead keeps one missing row from showing all later ones as changed.
func (c *comparison) inOrder(f *findings) error {
	var sides [2]*window
	for side, source := range c.sides {
		cursor, err := source.Open()
		if err != nil {
			return &SourceError{side == wanted, err}
		}
		defer cursor.Close()
		sides[side] = &window{Cursor: cursor}
	}
	wants, gots := sides[wanted], sides[found]
	var keys [2][]byte
	equal := func(w, g int) bool {
		want, got := wants.peek(w), gots.peek(g)
		if want == nil || got == nil {
			return false
		}
		keys[0], keys[1] = c.appendRowKey(keys[0][:0], want, nil), c.appendRowKey(keys[1][:0], got, nil)
		return bytes.Equal(keys[0], keys[1]) && c.near(want, got)
	}
	for n, budget := 1, 1<<20; wants.peek(0) != nil || gots.peek(0) != nil; n++ {
		if n%4096 == 0 && c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		if equal(0, 0) {
			f.pair(wants.number, gots.number)
			wants.drop()
			gots.drop()
			continue
		}
		skip := resume(equal, &budget)
		for i := range max(skip[wanted], skip[found]) {
			for side, w := range sides {
				if row := w.peek(0); i < skip[side] && row != nil {
					f.alone(side, w.number, row, false)
					w.drop()
				}
			}
		}
	}
	if err := cmp.Or(wants.err, gots.err); err != nil {
		return &SourceError{wants.err != nil, err}
	}
	return nil
}

// resume returns how many rows to skip on each side for the two to agree again.
func resume(equal func(want, got int) bool, budget *int) [2]int {
	for distance := 1; distance <= lookAhead && *budget > 0; distance++ {
		*budget -= distance
		for want := range distance + 1 {
			if equal(want, distance-want) {
				return [2]int{want, distance - want}
			}
		}
	}
	return [2]int{1, 1}
}
