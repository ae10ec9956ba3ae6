package table

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
)

// inAnyOrder pairs as many rows as it can, one to one. It sorts the rows of
// the buckets that differ, so that those which may be equal meet.
func (c *comparison) inAnyOrder(f *findings, digests [2]digest) error {
	if !c.whole && slices.Equal(digests[wanted].sums, digests[found].sums) && f.WantRows == f.GotRows {
		return nil
	}
	if !c.sortsEarly() {
		if err := c.onBoth(func(side int) error { return c.sortDiffering(side, digests) }); err != nil {
			return err
		}
	}
	fresh := *f
	p := &pairing{comparison: c, findings: f, budget: cmp.Or(c.memory, memoryBudget) / 2}
	err := p.run()
	if err == nil && p.doubtful && p.leftOver {
		*f, p = fresh, &pairing{comparison: c, findings: f, uncut: true}
		err = p.run()
	}
	for side := 0; err == nil && side < len(p.marks) && c.sortsEarly() && p.leftOver; side++ {
		number := -1
		err = c.each(side, func(row []Cell) error {
			if number++; p.marks[side][number] != hasPartner {
				f.alone(side, number, row, p.marks[side][number] == isDuplicate)
			}
			return nil
		})
	}
	return err
}

// sortsEarly reports whether the first pass sorts too. With a tolerance, most
// buckets differ, so it sorts all rows; but only their numbers, as the group stands for the rest.
func (c *comparison) sortsEarly() bool { return c.tolerant != nil && !c.whole && !c.Ordered }

func (c *comparison) newSorter(side int) *sorter {
	if old := c.sorters[side]; old != nil {
		old.disk.Close()
	}
	c.sorters[side] = &sorter{budget: cmp.Or(c.memory, memoryBudget) / 2, disk: Buffer{Dir: c.Scratch}}
	return c.sorters[side]
}

func (c *comparison) placeOf(group uint64, number int, row []Cell) place {
	if c.pivot == None {
		return place{group, 0, number}
	}
	return place{group, c.margins[c.pivot].value(row[c.pivot]), number}
}

func (c *comparison) sortDiffering(side int, digests [2]digest) error {
	s, key, number := c.newSorter(side), make([]byte, 0, 256), -1
	err := c.each(side, func(row []Cell) error {
		key, number = c.appendRowKey(key[:0], row, nil), number+1
		group := maphash.Bytes(seed, key)
		if bucket := group >> (64 - bucketBits); !c.whole && digests[wanted].sums[bucket] == digests[found].sums[bucket] {
			return nil
		}
		return s.add(c.placeOf(group, number, row), row)
	})
	return cmp.Or(err, s.finish())
}

// What became of a row that was sorted early.
const (
	hasPartner = iota
	hasNone
	isDuplicate
)

// pairing walks two sorted sides.
type pairing struct {
	*comparison
	findings *findings
	budget   int  // for the rows of one cluster
	uncut    bool // a cluster past it is an error

	// A cluster was cut that has several columns with a tolerance, so a row may have been kept from its only partner.
	doubtful bool

	leftOver bool
	marks    [2][]byte // for each row, if the sorted ones are not whole

	merged  [2]*merged
	cluster cluster
	row     []Cell
	rows    [2][][]Cell
}

func (p *pairing) run() (err error) {
	for side, s := range p.sorters {
		if p.merged[side], err = s.merge(); err != nil {
			return err
		}
		defer p.merged[side].stored.Close()
	}
	for n := 0; err == nil; n++ {
		first := p.merged[wanted].head()
		if got := p.merged[found].head(); first == nil || got != nil && got.group < first.group {
			first = got
		}
		switch {
		case first == nil:
			return cmp.Or(p.merged[wanted].err, p.merged[found].err)
		case n%4096 == 0 && p.ctx.Err() != nil:
			return context.Cause(p.ctx)
		case p.pivot == None:
			p.pairEqual(first.group)
		default:
			err = p.pairClusters(first.group)
		}
	}
	return err
}

func (p *pairing) alone(side, number int, row []Cell, duplicate bool) {
	if !p.sortsEarly() {
		p.findings.alone(side, number, row, duplicate)
	} else if !p.leftOver {
		p.marks = [2][]byte{make([]byte, p.findings.WantRows), make([]byte, p.findings.GotRows)}
	}
	if p.leftOver = true; p.marks[side] != nil {
		if p.marks[side][number] = hasNone; duplicate {
			p.marks[side][number] = isDuplicate
		}
	}
}

// pairEqual pairs off a group whose rows are all equal.
func (p *pairing) pairEqual(group uint64) {
	wants, gots, paired := p.merged[wanted], p.merged[found], false
	for ; wants.in(group) != nil && gots.in(group) != nil; paired = true {
		p.findings.pair(wants.head().number, gots.head().number)
		wants.advance()
		gots.advance()
	}
	for side, rows := range p.merged {
		for ; rows.in(group) != nil; rows.advance() {
			p.row = decodeRow(p.row[:0], rows.head().cells)
			p.alone(side, rows.head().number, p.row, paired)
		}
	}
}
