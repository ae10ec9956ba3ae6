package regress

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/seatrial/seatrial/internal/table"
)

// grain is how finely the cells of a column are cut into words. A column gets
// the finest at which masking makes all runs of the base the same.
type grain uint8

const (
	fineWords  grain = iota // in a=1&b=2, or in /orders/7
	plainWords              // between spaces, quotes, commas and brackets
	wholeCells
	wholeColumn
)

// Neither cuts a date, a time, a number or a UUID, whose parts would be the same by chance.
var separators = [wholeCells][256]bool{fineWords: setOf(" \t\r\n\"',;()[]{}<>|=&?/#"), plainWords: setOf(" \t\r\n\"',;()[]{}<>|")}

func setOf(letters string) (set [256]bool) {
	for _, c := range []byte(letters) {
		set[c] = true
	}
	return set
}

// masker masks the rows of one pass.
type masker struct {
	*noise
	used   []int32 // of each quota
	masked int

	// Instead of masking, it may list the words, or sum them for each place in a cell.
	found, sums []uint64
}

func (n *noise) newMasker() *masker { return &masker{noise: n, used: make([]int32, len(n.counts))} }

// keeps reports whether a word is stable, given a hash of it and its place.
func (m *masker) keeps(word uint64) bool {
	if m.found != nil {
		m.found = append(m.found, word)
		return true
	}
	if i, ok := m.quotas[word]; ok && m.used[i] < m.counts[i] {
		m.used[i]++
		return true
	}
	m.masked++
	return false
}

// mask returns a hash of a cell in which all words that are not stable are the same.
func (m *masker) mask(row uint64, column *noisyColumn, cell table.Cell) uint64 {
	place, hash := mix(row, uint64(column.index)), uint64(cell.Kind)
	switch column.grain {
	case wholeColumn:
		m.masked++
		return 0
	case wholeCells:
		if hash = m.hashCell(column.index, cell); m.keeps(mix(place, hash)) {
			return hash
		}
		return 0
	}
	isSeparator := &separators[column.grain]
	for text, number := cell.Text, 0; text != ""; {
		end := 0
		for end < len(text) && !isSeparator[text[end]] {
			end++
		}
		if end == 0 {
			hash, text = mix(hash, uint64(text[0])), text[1:]
			continue
		}
		word := maphash.String(seed, text[:end])
		switch placed := mix(place+uint64(number), word); {
		case m.sums != nil:
			m.sums[min(number, steadyWords)] += placed
		case number < steadyWords && column.steady[number]:
		case !m.keeps(placed):
			word = 256
		}
		hash, text, number = mix(hash, word), text[end:], number+1
	}
	return hash
}

// learnWords finds the stable words, and coarsens each column until they explain all that varies in it.
func (n *noise) learnWords(ctx context.Context, bases []table.Source) error {
	for len(n.noisy) > 0 {
		if err := n.findSteadyWords(ctx, bases); err != nil {
			return err
		}
		if err := n.gatherWords(ctx, bases); err != nil {
			return err
		}
		width := len(n.noisy)
		// For each column a hash and a count of cells; then a hash of all, and a count of words.
		same, sums, err := agree(ctx, bases, 2*width+2, func() func([]table.Cell, []uint64) {
			m := n.newMasker()
			return func(row []table.Cell, sums []uint64) {
				known := n.hashColumns(row, n.stable)
				whole := known
				for i := range n.noisy {
					column, before := &n.noisy[i], m.masked
					hash := m.mask(known, column, row[column.index])
					sums[i], sums[width+i], whole = sums[i]+mix(known, hash), sums[width+i]+uint64(min(m.masked-before, 1)), mix(whole, hash)
				}
				sums[2*width], sums[2*width+1] = sums[2*width]+whole, uint64(m.masked)
			}
		})
		if err != nil {
			return err
		}
		n.words = int(sums[2*width+1])
		each := !slices.Contains(same[:width], false)
		for i := range n.noisy {
			if column := &n.noisy[i]; same[2*width] {
				column.cells = int(sums[width+i])
				n.words += int(column.grain) * n.words // a coarse mask hides more than it counts
			} else if each || !same[i] {
				column.grain = min(column.grain+1, wholeColumn)
			}
		}
		if same[2*width] {
			break
		}
	}
	return nil
}

func (n *noise) findSteadyWords(ctx context.Context, bases []table.Source) error {
	const width = steadyWords + 1
	same, _, err := agree(ctx, bases, len(n.noisy)*width, func() func([]table.Cell, []uint64) {
		m := &masker{noise: n}
		return func(row []table.Cell, sums []uint64) {
			known := n.hashColumns(row, n.stable)
			for i := range n.noisy {
				if column := &n.noisy[i]; column.grain < wholeCells {
					m.sums = sums[i*width:]
					m.mask(known, column, row[column.index])
				}
			}
		}
	})
	for i := range n.noisy {
		copy(n.noisy[i].steady[:], same[i*width:])
	}
	return err
}

func (n *noise) gatherWords(ctx context.Context, bases []table.Source) error {
	lists, err := onEach(bases, func(source table.Source) ([]uint64, error) {
		m := &masker{noise: n, found: make([]uint64, 0, n.rows*len(n.noisy))}
		err := table.Each(ctx, source, func(row []table.Cell) error {
			known := n.hashColumns(row, n.stable)
			for i := range n.noisy {
				m.mask(known, &n.noisy[i], row[n.noisy[i].index])
			}
			return nil
		})
		slices.Sort(m.found)
		return m.found, err
	})
	shared := lists[0]
	for _, list := range lists[1:] {
		shared = intersect(shared, list, func(uint64) {})
	}
	n.quotas, n.counts = make(map[uint64]int32, len(shared)), nil
	for i, word := range shared {
		if i == 0 || word != shared[i-1] {
			n.quotas[word], n.counts = int32(len(n.counts)), append(n.counts, 0)
		}
		n.counts[len(n.counts)-1]++
	}
	return err
}

// masked returns a source whose noisy cells are compared as they are masked, and shown as they are.
func (n *noise) masked(source table.Source, head table.Table) table.Source {
	return table.View{Of: source, Header: head, Start: func() func(to, from []table.Cell) error {
		m, text := n.newMasker(), make([]byte, 0, 1024)
		return func(to, from []table.Cell) error {
			if copy(to, from); n.noisy == nil {
				return nil
			}
			known := n.hashColumns(from, n.stable)
			changed := n.changed[known]
			text = text[:0]
			for i := range n.noisy {
				column := &n.noisy[i]
				cell, start, hash := from[column.index], len(text), uint64(0)
				if !changed {
					hash = m.mask(known, column, cell)
				}
				if cell.Kind == table.Null {
					cell = table.Cell{Text: "null", Kind: table.Bare}
				}
				text = append(binary.LittleEndian.AppendUint64(text, hash), cell.Text...)
				to[column.index] = table.Cell{Text: table.Borrow(text[start:]), Kind: cell.Kind}
			}
			return nil
		}
	}}
}
