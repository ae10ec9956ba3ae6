package table

import (
	"errors"
	"slices"
)

var errDense = errors.New("too many rows are within the tolerance of each other to pair them up; narrow it, or add a column that tells the rows apart")

// A cluster is not cut before it has this share of the budget.
const earlyShare = 256

// cluster is rows of one group, with no gap in the pivot that is wider than its tolerance.
type cluster struct {
	encoded [2][][]byte
	places  [2][]place
	text    []byte
	size    int
}

func (c *cluster) add(side int, at place, encoded []byte) {
	const perRow = 400 // what matching it takes
	c.text = append(c.text, encoded...)
	c.encoded[side], c.places[side] = append(c.encoded[side], c.text[len(c.text)-len(encoded):]), append(c.places[side], at)
	c.size += perRow + 4*len(encoded)
}

func (c *cluster) reset() {
	for side := range c.encoded {
		c.encoded[side], c.places[side] = c.encoded[side][:0], c.places[side][:0]
	}
	c.text, c.size = c.text[:0], 0
}

// decode returns rows that are valid until it is called again.
func (p *pairing) decode() (wants, gots [][]Cell) {
	p.row = p.row[:0]
	for side, all := range p.cluster.encoded {
		p.rows[side] = p.rows[side][:0]
		for _, encoded := range all {
			p.row = decodeRow(p.row, encoded)
			p.rows[side] = append(p.rows[side], p.row[len(p.row)-len(p.columns):])
		}
	}
	return p.rows[wanted], p.rows[found]
}

// pairClusters pairs a group's rows, in the order of the pivot. A long cluster is
// cut: early where both sides have as many rows, and anywhere once it outgrows the
// budget. Those of its rows that may yet find a partner begin the next. With one
// tolerance that loses no pair, as the lowest rows pair first.
func (p *pairing) pairClusters(group uint64) error {
	m, limit, early, last := p.margins[p.pivot], p.budget, p.budget/earlyShare, 0.0
	for {
		side, next := wanted, p.merged[wanted].in(group)
		// Rows that tie come from each side in turn.
		ahead := len(p.cluster.places[wanted]) - len(p.cluster.places[found])
		if got := p.merged[found].in(group); next == nil || got != nil && (got.value < next.value || got.value == next.value && ahead > 0) {
			side, next = found, got
		}
		switch {
		case next == nil:
			p.settle(nil)
			return nil
		case p.cluster.size > 0 && m.apart(last, next.value):
			p.settle(nil)
			limit, early = p.budget, p.budget/earlyShare
		case p.cluster.size > MaxSize:
			return errDense
		case !p.uncut && (p.cluster.size > limit || p.cluster.size > early && ahead == 0 && next.value > last):
			p.doubtful = p.doubtful || len(p.tolerant) > 1 || m.relative >= 1
			p.settle(func(at place) bool { return !m.apart(at.value, next.value) })
			limit, early = max(p.budget, 2*p.cluster.size), max(p.budget/earlyShare, 2*p.cluster.size)
		}
		p.cluster.add(side, next.place, next.cells)
		last = next.value
		p.merged[side].advance()
	}
}

// pairsInTurn reports whether each row is near the one that has its rank on the other side, as in most results that are right.
func (p *pairing) pairsInTurn() bool {
	places := &p.cluster.places
	if len(places[wanted]) != len(places[found]) {
		return false
	}
	sure := len(p.tolerant) == 1
	for i := 0; sure && i < len(places[wanted]); i++ {
		sure = p.margins[p.pivot].surelyCovers(places[wanted][i].value, places[found][i].value)
	}
	if sure {
		return true
	}
	wants, gots := p.decode()
	return slices.EqualFunc(wants, gots, p.near)
}

// settle pairs the rows of the cluster, and empties it of all but those left over that stay.
func (p *pairing) settle(stays func(place) bool) {
	c := &p.cluster
	if p.pairsInTurn() {
		for i, at := range c.places[wanted] {
			p.findings.pair(at.number, c.places[found][i].number)
		}
		c.reset()
		return
	}
	wants, gots := p.decode()
	paired := [2][]bool{make([]bool, len(wants)), make([]bool, len(gots))}
	p.pairNear(wants, gots, func(want, got int) {
		p.findings.pair(c.places[wanted][want].number, c.places[found][got].number)
		paired[wanted][want], paired[found][got] = true, true
	})
	var rest cluster
	example := slices.Index(paired[wanted], true)
	for side, rows := range p.rows {
		for i, row := range rows {
			switch at := c.places[side][i]; {
			case paired[side][i]:
			case stays != nil && stays(at):
				rest.add(side, at, c.encoded[side][i])
			default:
				p.alone(side, at.number, row, side == found && example >= 0 && p.near(wants[example], row))
			}
		}
	}
	if c.reset(); rest.size > 0 {
		*c = rest
	}
}
