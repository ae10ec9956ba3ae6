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
	budget := cmp.Or(c.memory, memoryBudget)
	p := pairing{comparison: c, findings: f, pivot: c.pivot(), budget: budget / 4}
	var sorters [2]*sorter
	for side := range sorters {
		sorters[side] = &sorter{budget: budget / 2, disk: Buffer{Dir: c.Scratch}}
		defer sorters[side].disk.Close()
	}
	err := c.onBoth(func(side int) error {
		key, number := make([]byte, 0, 256), -1
		err := c.each(side, func(row []Cell) error {
			key, number = c.appendRowKey(key[:0], row), number+1
			at := place{group: maphash.Bytes(seed, key), number: number}
			if bucket := at.group >> (64 - bucketBits); !c.whole && digests[wanted].sums[bucket] == digests[found].sums[bucket] {
				return nil
			}
			if p.pivot != None {
				at.value = c.margins[p.pivot].value(row[p.pivot])
			}
			return sorters[side].add(at, row)
		})
		return cmp.Or(err, sorters[side].finish())
	})
	if err != nil {
		return err
	}
	fresh := *f
	if err = p.run(sorters); err == nil && p.doubtful && !f.Equal() {
		*f = fresh
		err = (&pairing{comparison: c, findings: f, pivot: p.pivot, budget: MaxSize, uncut: true}).run(sorters)
	}
	return err
}

// pivot returns the column with a tolerance to sort by, or [None].
func (c *comparison) pivot() int {
	if len(c.tolerant) < 2 {
		return append(c.tolerant, None)[0]
	}
	rows := c.samples[found].Rows
	return c.mostVaried(rows[:min(len(rows), fewRows)])
}

// pairing walks two sorted sides.
type pairing struct {
	*comparison
	findings *findings
	pivot    int
	budget   int  // for the rows of one cluster
	uncut    bool // a cluster past it is an error

	// A cluster was cut that has several columns with a tolerance, so a row may have been kept from its only partner.
	doubtful bool

	merged  [2]*merged
	cluster cluster
	row     []Cell
}

func (p *pairing) run(sorters [2]*sorter) (err error) {
	for side, s := range sorters {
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
			p.findings.alone(side, rows.head().number, p.row, paired)
		}
	}
}
