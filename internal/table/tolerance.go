package table

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// Tolerance says how far numbers may be from the expected ones.
type Tolerance struct {
	Default Margin // for columns of numbers that are not integers or, if it is of time, of times
	Named   []NamedMargin
}

// Margin is a distance in decimal digits, so that 0.1 is exactly a tenth.
// With both parts, the wider one counts. The zero Margin is none.
type Margin struct {
	Absolute string // in seconds, for times
	Relative string // a fraction of the expected value
	OfTime   bool   // it was written as a length of time
}

// NamedMargin is the margin of one column.
type NamedMargin struct {
	Column string
	Margin
}

// Of returns the part of the tolerance that may apply to one column.
func (t Tolerance) Of(column string) Tolerance {
	if i := slices.IndexFunc(t.Named, func(m NamedMargin) bool { return m.Column == column }); i >= 0 {
		return Tolerance{Named: t.Named[i : i+1]}
	}
	return Tolerance{Default: t.Default}
}

type margin struct {
	Margin
	absolute, relative float64
	time               bool
}

func (t Tolerance) margins(got Table) ([]*margin, error) {
	margins := make([]*margin, len(got.Columns))
	for i, column := range got.Columns {
		if suits := column.Type == Decimal && !t.Default.OfTime || column.Type == Time && t.Default.OfTime; suits && !column.Array && t.Default != (Margin{}) {
			margins[i] = newMargin(t.Default, column)
		}
	}
	for _, named := range t.Named {
		found, err := find(got, named.Column)
		if err != nil {
			return nil, err
		}
		for _, i := range found {
			column := got.Columns[i]
			measurable := column.Type == Integer || column.Type == Decimal || column.Type == Time && named.Relative == ""
			if named.OfTime && column.Type != Time {
				return nil, fmt.Errorf("the column %q does not hold times; give its tolerance as a number, without a unit", column.Name)
			} else if column.Array || !measurable {
				return nil, fmt.Errorf("the column %q does not hold numbers, so this tolerance cannot apply", column.Name)
			}
			margins[i] = newMargin(named.Margin, column)
		}
	}
	return margins, nil
}

func newMargin(m Margin, column Column) *margin {
	m.Absolute, m.Relative = cmp.Or(m.Absolute, "0"), cmp.Or(m.Relative, "0")
	return &margin{Margin: m, absolute: approximate(m.Absolute), relative: approximate(m.Relative), time: column.Type == Time}
}

func approximate(number string) float64 {
	value, _ := strconv.ParseFloat(number, 64) // out of range is infinite, which the callers allow for
	return value
}

// number returns the digits of a cell that the margin applies to. It does not
// apply to NULL, NaN or anything beyond the range of a float.
func (m *margin) number(cell Cell) (string, bool) {
	if m == nil || cell.Kind == Null {
		return "", false
	}
	if m.time {
		at, ok := instant(cell.Text)
		return at.number(), ok
	}
	if _, ok := plainNumber(cell.Text); ok {
		return cell.Text, true
	}
	n, ok := parseNumeral(cell.Text)
	return cell.Text, ok && n.exponent > -400 && n.exponent+len(n.whole) < 300
}

func (m *margin) applies(cell Cell) (ok bool) {
	if m.time {
		_, ok = instant(cell.Text)
	} else {
		_, ok = m.number(cell)
	}
	return ok
}

// value returns 0 for a cell that the margin does not apply to.
func (m *margin) value(cell Cell) float64 {
	if number, ok := m.number(cell); ok {
		return approximate(number)
	}
	return 0
}

// apart reports whether nothing up to low can be near anything from high on.
func (m *margin) apart(low, high float64) bool {
	limit, doubt := m.reach(max(math.Abs(low), math.Abs(high)))
	return m.relative < 1 && high-low > limit+2*doubt
}

// reach returns the margin around want, and how far floats may be off about it.
func (m *margin) reach(want float64) (limit, doubt float64) {
	limit = max(m.absolute, m.relative*math.Abs(want))
	return limit, 1e-14*(math.Abs(want)+limit) + 1e-300
}

// surelyCovers is covers for the cases that floats can settle.
func (m *margin) surelyCovers(want, got float64) bool {
	limit, doubt := m.reach(want)
	return math.Abs(want-got) < limit-doubt
}

// covers reports whether got is within the margin of want, its edge included.
func (m *margin) covers(wantCell, gotCell Cell) bool {
	if wantCell.Text == gotCell.Text {
		return true
	}
	want, ok := m.number(wantCell)
	got, _ := m.number(gotCell)
	if !ok || want == got {
		return true
	}
	centre := approximate(want)
	limit, doubt := m.reach(centre)
	if excess := math.Abs(centre-approximate(got)) - limit; math.Abs(excess) > doubt {
		return excess < 0
	}
	distance, relative := exact(want), exact(want)
	distance.Abs(distance.Sub(distance, exact(got)))
	relative.Abs(relative.Mul(relative, exact(m.Relative)))
	return distance.Cmp(exact(m.Absolute)) <= 0 || distance.Cmp(relative) <= 0
}

func exact(number string) *big.Rat {
	value := new(big.Rat)
	value.SetString(number)
	return value
}
