package table

import (
	"errors"
	"slices"
)

var errDense = errors.New("too many rows are within the tolerance of each other to pair them up; narrow it, or add a column that tells the rows apart")

// cluster is rows of one group, with no gap in the pivot that is wider than its tolerance.
type cluster struct {
	rows   [2][][]Cell
	places [2][]place
	text   []byte
	cells  []Cell
	size   int
}

func (c *cluster) add(side int, at place, encoded []byte) {
	const perRow, perCell = 200, 32
	text, cells := len(c.text), len(c.cells)
	c.text = append(c.text, encoded...)
	c.cells = decodeRow(c.cells, c.text[text:])
	c.rows[side], c.places[side] = append(c.rows[side], c.cells[cells:]), append(c.places[side], at)
	c.size += perRow + len(encoded) + perCell*(len(c.cells)-cells)
}

func (c *cluster) reset() {
	for side := range c.rows {
		c.rows[side], c.places[side] = c.rows[side][:0], c.places[side][:0]
	}
	c.text, c.cells, c.size = c.text[:0], c.cells[:0], 0
}

// pairClusters pairs a group's rows, in the order of the pivot. A cluster that
// outgrows the budget is cut, and those of its rows that may yet find a partner
// begin the next. With one tolerance that loses no pair, as the lowest rows pair first.
func (p *pairing) pairClusters(group uint64) error {
	m, limit, last := p.margins[p.pivot], p.budget, 0.0
	for {
		side, next := wanted, p.merged[wanted].in(group)
		// Rows that tie come from each side in turn.
		behind := len(p.cluster.rows[found]) < len(p.cluster.rows[wanted])
		if got := p.merged[found].in(group); next == nil || got != nil && (got.value < next.value || got.value == next.value && behind) {
			side, next = found, got
		}
		switch {
		case next == nil:
			p.settle(nil)
			return nil
		case p.cluster.size > 0 && m.apart(last, next.value):
			p.settle(nil)
			limit = p.budget
		case p.cluster.size > MaxSize:
			return errDense
		case p.cluster.size > limit && !p.uncut:
			p.doubtful = p.doubtful || len(p.tolerant) > 1 || m.relative >= 1
			p.settle(func(at place) bool { return !m.apart(at.value, next.value) })
			limit = max(p.budget, 2*p.cluster.size)
		}
		p.cluster.add(side, next.place, next.cells)
		last = next.value
		p.merged[side].advance()
	}
}

// settle pairs the rows of the cluster, and empties it of all but those left over that stay.
func (p *pairing) settle(stays func(place) bool) {
	c := &p.cluster
	wants, gots := c.rows[wanted], c.rows[found]
	if len(wants) == 1 && len(gots) == 1 && p.near(wants[0], gots[0]) {
		p.findings.pair(c.places[wanted][0].number, c.places[found][0].number)
		c.reset()
		return
	}
	paired := [2][]bool{make([]bool, len(wants)), make([]bool, len(gots))}
	p.pairNear(wants, gots, func(want, got int) {
		p.findings.pair(c.places[wanted][want].number, c.places[found][got].number)
		paired[wanted][want], paired[found][got] = true, true
	})
	var rest cluster
	example := slices.Index(paired[wanted], true)
	for side, rows := range c.rows {
		for i, row := range rows {
			switch at := c.places[side][i]; {
			case paired[side][i]:
			case stays != nil && stays(at):
				rest.add(side, at, appendRow(nil, nil, row)[frameHead:])
			default:
				p.findings.alone(side, at.number, row, side == found && example >= 0 && p.near(wants[example], row))
			}
		}
	}
	if c.reset(); rest.size > 0 {
		*c = rest
	}
}
