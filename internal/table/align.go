package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
)

// Select returns the part of a result that the options compare.
func (o Options) Select(got Table) (Table, error) {
	_, compared, err := o.indexes(got)
	return got.pick(compared), err
}

// indexes returns the columns of got that are listed, and those of them that are not ignored.
func (o Options) indexes(got Table) (listed, compared []int, err error) {
	for _, name := range o.Columns {
		found, err := find(got, name)
		if err != nil {
			return nil, nil, err
		}
		if len(found) > 1 {
			return nil, nil, fmt.Errorf("the result has %d columns named %q; give them different names", len(found), name)
		}
		listed = append(listed, found[0])
	}
	if o.Columns == nil {
		for i := range got.Columns {
			listed = append(listed, i)
		}
	}
	compared = slices.Clone(listed)
	for _, name := range o.Ignore {
		found, err := find(got, name)
		if err != nil {
			return nil, nil, err
		}
		compared = slices.DeleteFunc(compared, func(i int) bool { return slices.Contains(found, i) })
	}
	if len(compared) == 0 && len(got.Columns) > 0 {
		return nil, nil, errors.New("every column is ignored, so nothing would be compared")
	}
	return listed, compared, nil
}

func find(t Table, name string) ([]int, error) {
	found := t.indexesOf(name)
	if len(found) == 0 {
		return nil, fmt.Errorf("the result has no column %q; %s", shorten(name), diag.Suggest(name, t.shownNames()))
	}
	return found, nil
}

func (t Table) indexesOf(name string) (found []int) {
	if t.LooseNames {
		return record.Find(t.Names(), name)
	}
	for i, column := range t.Columns {
		if column.Name == name {
			found = append(found, i)
		}
	}
	return found
}

// align gives both sides the same columns, in the same order.
func (c *comparison) align() error {
	want, got := c.samples[wanted], c.samples[found]
	listed, compared, err := c.indexes(got)
	if err != nil {
		return err
	}
	c.sides[found], c.samples[found] = Pick(c.sides[found], compared), got.pick(compared)
	if want.Columns == nil {
		// Only rows that are written in a test have no names, and those are in memory.
		if all, ok := c.sides[wanted].(Table); ok {
			want = all
		}
		want, err = alignByPosition(want, got, listed, compared)
		want.Columns = make([]Column, len(compared))
		c.sides[wanted], c.samples[wanted] = want, want
		return err
	}
	picked, err := c.alignByName(want, got, compared)
	if err != nil && want.ByPosition {
		picked, err = alignQuery(want, got, listed, compared)
	}
	if err == nil {
		c.sides[wanted], c.samples[wanted] = Pick(c.sides[wanted], picked), want.pick(picked)
	}
	return err
}

// alignQuery matches the names that it can, and the other columns in their order.
func alignQuery(want, got Table, listed, compared []int) ([]int, error) {
	if len(want.Columns) == len(compared) {
		listed = compared
	} else if len(want.Columns) != len(listed) {
		return nil, fmt.Errorf("the oracle gives %s (%s), but the result has %d (%s)", diag.Count(len(want.Columns), "column"),
			strings.Join(want.shownNames(), ", "), len(compared), strings.Join(got.pick(compared).shownNames(), ", "))
	}
	partners, taken := slices.Repeat([]int{None}, len(got.Columns)), make([]bool, len(want.Columns))
	for _, index := range listed {
		named := record.Find(want.Names(), got.Columns[index].Name)
		if named = slices.DeleteFunc(named, func(i int) bool { return taken[i] }); len(named) > 0 {
			partners[index], taken[named[0]] = named[0], true
		}
	}
	var picked []int
	for _, index := range listed {
		if partners[index] == None {
			partners[index] = slices.Index(taken, false)
			taken[partners[index]] = true
		}
		if slices.Contains(compared, index) {
			picked = append(picked, partners[index])
		}
	}
	return picked, nil
}

// alignByPosition takes rows with or without cells for the ignored columns.
func alignByPosition(want, got Table, listed, compared []int) (Table, error) {
	var kept []int
	for position, index := range listed {
		if slices.Contains(compared, index) {
			kept = append(kept, position)
		}
	}
	aligned := Table{Rows: slices.Clone(want.Rows)}
	for i, row := range want.Rows {
		switch len(row) {
		case len(compared):
		case len(listed):
			aligned.Rows[i] = pickCells(row, kept)
		default:
			return want, fmt.Errorf("expected row %d has %s, but the result has %s: %s", i+1, diag.Count(len(row), "cell"),
				diag.Count(len(compared), "column"), strings.Join(got.pick(compared).shownNames(), ", "))
		}
	}
	return aligned, nil
}

// alignByName needs the same names on both sides, but for the columns that the options leave out.
func (o Options) alignByName(want, got Table, compared []int) ([]int, error) {
	var picked []int
	for _, index := range compared {
		name := got.Columns[index].Name
		found := slices.DeleteFunc(want.indexesOf(name), func(i int) bool { return slices.Contains(picked, i) })
		if len(found) == 0 {
			return nil, fmt.Errorf("the result has a column %q, but only these are expected: %s", shorten(name), strings.Join(want.shownNames(), ", "))
		}
		picked = append(picked, found[0])
	}
	for i, name := range want.Names() {
		if slices.Contains(picked, i) {
			continue
		}
		found, err := find(Table{Columns: got.Columns, LooseNames: want.LooseNames}, name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(compared, found[0]) {
			return nil, fmt.Errorf("the column %q is expected more often than the result has it", name)
		}
	}
	return picked, nil
}
