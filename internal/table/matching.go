package table

import (
	"cmp"
	"slices"
	"sort"
)

// pairNear pairs rows that differ only in the columns with a tolerance. Being
// near is not transitive, so a row's first partner may be the only one that
// suits another: this is a maximum bipartite matching, over windows of rows
// sorted by one column.
func (c *comparison) pairNear(wants, gots [][]Cell, pair func(want, got int)) {
	if len(wants) == 0 || len(gots) == 0 {
		return
	}
	pivot := c.mostVaried(gots)
	m := matching{
		comparison: c,
		margin:     c.margins[pivot],
		wantRows:   wants,
		gotRows:    gots,
		wants:      c.sortedBy(pivot, wants),
		gots:       c.sortedBy(pivot, gots),
		partner:    slices.Repeat([]int{None}, len(gots)),
		free:       newRemaining(len(gots)),
		unvisited:  newRemaining(len(gots)),
	}
	m.wantValues, m.gotValues = m.parse(wants, m.wants), m.parse(gots, m.gots)
	var left []int
	for want := range m.wants {
		if !m.takeFree(want) {
			left = append(left, want)
		}
	}
	for _, want := range left {
		// A row that led nowhere stays visited until some pairs have changed.
		if m.displace(want) {
			m.unvisited.restore()
		}
	}
	for got, want := range m.partner {
		if want != None {
			pair(m.wants[want].row, m.gots[got].row)
		}
	}
}

// mostVaried returns the column with a tolerance that best tells the rows apart.
func (c *comparison) mostVaried(rows [][]Cell) int {
	best, most := c.tolerant[0], 0
	if len(c.tolerant) == 1 || len(rows) < 2 {
		return best
	}
	for _, column := range c.tolerant {
		points, steps := c.sortedBy(column, rows), 0
		for i, last := 1, points[0].value; i < len(points); i++ {
			if limit, _ := c.margins[column].reach(last); points[i].value > last+limit {
				steps, last = steps+1, points[i].value
			}
		}
		if steps > most {
			best, most = column, steps
		}
	}
	return best
}

type point struct {
	value float64
	row   int
}

func (c *comparison) sortedBy(column int, rows [][]Cell) []point {
	points := make([]point, len(rows))
	for i, row := range rows {
		points[i] = point{c.margins[column].value(row[column]), i}
	}
	slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.value, b.value), a.row-b.row) })
	return points
}

type matching struct {
	*comparison
	margin            *margin
	wantRows, gotRows [][]Cell
	wants, gots       []point
	partner           []int // for each of gots, its index in wants
	free, unvisited   *remaining

	// For each column with a tolerance, a row's value, and the range of those that may be near it.
	wantValues, gotValues []span
	columns               int
	sorted                [][]float64 // the values that were found, by column
}

type span struct{ value, low, high float64 }

func (m *matching) parse(rows [][]Cell, points []point) (spans []span) {
	for _, p := range points {
		for column, margin := range m.margins {
			if number, ok := margin.number(rows[p.row][column]); ok {
				value := approximate(number)
				limit, doubt := margin.reach(value)
				spans = append(spans, span{value, value - limit - doubt, value + limit + doubt})
			}
		}
	}
	m.columns = len(spans) / len(points) // rows with the same key have numbers in the same columns
	return spans
}

// mayBeNear rules out most rows without reading their text again.
func (m *matching) mayBeNear(want, got int) bool {
	for i := range m.columns {
		if w, value := m.wantValues[want*m.columns+i], m.gotValues[got*m.columns+i].value; value < w.low || value > w.high {
			return false
		}
	}
	return true
}

// hopeless reports whether, in some column, no row at all is near want.
func (m *matching) hopeless(want int) bool {
	if m.sorted == nil {
		m.sorted = make([][]float64, m.columns)
		for i, s := range m.gotValues {
			m.sorted[i%m.columns] = append(m.sorted[i%m.columns], s.value)
		}
		for _, values := range m.sorted {
			slices.Sort(values)
		}
	}
	for i, values := range m.sorted {
		w := m.wantValues[want*m.columns+i]
		if first, _ := slices.BinarySearch(values, w.low); first == len(values) || values[first] > w.high {
			return true
		}
	}
	return false
}

// search calls try with each of the remaining rows that is near want, until it succeeds.
func (m *matching) search(want int, among *remaining, try func(got int) bool) bool {
	if m.hopeless(want) || m.ctx.Err() != nil {
		return false
	}
	centre := m.wants[want].value
	limit, doubt := m.margin.reach(centre)
	first := sort.Search(len(m.gots), func(i int) bool { return m.gots[i].value >= centre-limit-doubt })
	for got := among.from(first); got < len(m.gots) && m.gots[got].value <= centre+limit+doubt; got = among.from(got + 1) {
		if m.mayBeNear(want, got) && m.near(m.wantRows[m.wants[want].row], m.gotRows[m.gots[got].row]) && try(got) {
			m.partner[got] = want
			return true
		}
	}
	return false
}

func (m *matching) takeFree(want int) bool {
	return m.search(want, m.free, func(got int) bool { m.free.remove(got); return true })
}

// displace gives want another row's partner, if that row can find a new one.
func (m *matching) displace(want int) bool {
	return m.search(want, m.unvisited, func(got int) bool {
		m.unvisited.remove(got)
		rival := m.partner[got]
		return m.takeFree(rival) || m.displace(rival)
	})
}

// remaining is a set of indexes that skips quickly over the removed ones.
type remaining struct {
	next    []int
	removed []int
}

func newRemaining(size int) *remaining {
	r := &remaining{next: make([]int, size+1)}
	for i := range r.next {
		r.next[i] = i
	}
	return r
}

// from returns the first index from i on, or the size.
func (r *remaining) from(i int) int {
	for r.next[i] != i {
		r.next[i] = r.next[r.next[i]]
		i = r.next[i]
	}
	return i
}

func (r *remaining) remove(i int) {
	r.next[i] = i + 1
	r.removed = append(r.removed, i)
}

func (r *remaining) restore() {
	for _, i := range r.removed {
		r.next[i] = i
	}
	r.removed = r.removed[:0]
}
