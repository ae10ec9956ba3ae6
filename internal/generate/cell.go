package generate

import (
	"slices"
	"strconv"
	"time"

	"github.com/seatrial/seatrial/internal/table"
)

// maker makes one row at a time.
type maker struct {
	*Table
	streams, nulls []stream
	fakes          []func(*maker)
	people         stream

	number int
	random random
	text   []byte
	cells  []table.Cell
	_      [128]byte // keeps two makers out of one line of the processor's cache
}

func (t *Table) newMaker() *maker {
	m := &maker{Table: t, people: t.stream("\x00person"), text: make([]byte, 0, 1024), cells: make([]table.Cell, len(t.Columns), len(t.Columns)+8)}
	for _, c := range t.Columns {
		m.streams, m.nulls, m.fakes = append(m.streams, t.stream(c.Name)), append(m.nulls, t.stream("\x00null "+c.Name)), append(m.fakes, fakes[c.Kind])
	}
	return m
}

// row returns cells that are valid until the next call.
func (m *maker) row(number int) []table.Cell {
	m.number, m.text = number, m.text[:0]
	for i := range m.Columns {
		c, start := &m.Columns[i], len(m.text)
		if c.Nulls > 0 {
			if m.random = m.nulls[i].at(number); m.random.happens(c.Nulls) {
				m.cells[i] = table.Cell{}
				continue
			}
		}
		m.random = m.streams[i].at(number)
		kind := table.String
		switch {
		case m.fakes[i] != nil:
			m.fakes[i](m)
		case c.Kind == Choice:
			m.cells[i] = m.choose(c)
			continue
		default:
			kind = m.appendRanged(c)
		}
		m.cells[i] = table.Cell{Text: table.Borrow(m.text[start:]), Kind: kind}
	}
	return m.cells
}

func (m *maker) choose(c *Column) table.Cell {
	if c.Weights == nil {
		return c.Values[m.random.skewed(uint64(len(c.Values)), c.Skew)]
	}
	i, _ := slices.BinarySearch(c.Weights, int64(m.random.below(uint64(c.Weights[len(c.Weights)-1])))+1)
	return c.Values[i]
}

func (m *maker) draw(c *Column) int64 {
	span := uint64(c.Max-c.Min) + 1
	switch {
	case c.Kind == Sequence:
		return c.Min + int64(m.number)*c.Step
	case c.Sorted:
		// Each row has its own stretch of the range.
		low, high := scale(span, uint64(m.number), uint64(m.Rows)), scale(span, uint64(m.number+1), uint64(m.Rows))
		return c.Min + int64(low+m.random.below(max(high-low, 1)))
	}
	return c.Min + int64(m.random.skewed(span, c.Skew))
}

func (m *maker) appendRanged(c *Column) table.Kind {
	switch value := m.draw(c); c.Kind {
	case Boolean:
		m.text = strconv.AppendBool(m.text, value == 0)
		return table.Document
	case Date:
		m.text = time.Unix(value*24*60*60, 0).UTC().AppendFormat(m.text, time.RFC3339)
		m.text = m.text[:len(m.text)-len("T00:00:00Z")]
	case Timestamp:
		m.text = time.Unix(value, 0).UTC().AppendFormat(m.text, time.RFC3339)
	case Text:
		for range value {
			m.text = append(m.text, 'a'+byte(m.random.below(26)))
		}
	default:
		m.text = appendDecimal(m.text, value, c.Places)
		return table.Number
	}
	return table.String
}

func appendDecimal(text []byte, units int64, places int) []byte {
	size := uint64(units)
	if units < 0 {
		text, size = append(text, '-'), -size
	}
	var digits [48]byte
	at := len(digits)
	for place := 0; size > 0 || place <= places; place++ {
		if place == places && places > 0 {
			at--
			digits[at] = '.'
		}
		at--
		digits[at], size = '0'+byte(size%10), size/10
	}
	return append(text, digits[at:]...)
}
