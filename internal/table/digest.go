package table

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// Rows fall into buckets by the top bits of their group. More would not fit the processor's cache.
const bucketBits = 11

// digest is what one pass learns of a side. Where two digests agree, the rows need no second look.
type digest struct {
	rows     int
	sums     []uint64 // of the hashes of each bucket's rows, which no order changes
	sequence uint64   // a hash that every order does
	traits   []traits
}

// settleTypes gives every column a type, and digests the sides that are not
// whole. The samples suggest the types; in the rare case that a later row
// changes one, the pass is made again.
func (c *comparison) settleTypes() (digests [2]digest, err error) {
	declared := c.samples[found].Columns
	for side, sample := range c.samples {
		digests[side] = digest{rows: len(sample.Rows), traits: traitsOf(sample, declared)}
	}
	for passed := c.whole; ; passed = true {
		columns := slices.Clone(declared)
		for i, column := range declared {
			if column.Type == Untyped {
				columns[i].Type, columns[i].Array = inferType(c.samples[wanted].Columns[i], digests[wanted].traits[i], digests[found].traits[i])
			}
		}
		if slices.Equal(columns, c.columns) {
			return digests, err
		}
		// A tolerance that does not suit the samples may suit the whole.
		if err = c.use(columns); c.whole || err != nil && passed {
			return digests, err
		}
		if err := c.onBoth(func(side int) error { return c.digest(side, &digests[side]) }); err != nil {
			return digests, err
		}
	}
}

func (c *comparison) use(columns []Column) error {
	margins, err := c.Tolerance.margins(Table{Columns: columns})
	c.columns, c.margins, c.tolerant, c.counted = columns, make([]*margin, len(columns)), nil, nil
	copy(c.margins, margins)
	for i, m := range c.margins {
		if c.counted = append(c.counted, i); m != nil {
			c.tolerant = append(c.tolerant, i)
		}
	}
	if c.pivot = None; c.tolerant != nil {
		rows := c.samples[found].Rows
		c.pivot = c.mostVaried(rows[:min(len(rows), fewRows)])
	}
	if err != nil {
		return &ShapeError{err}
	}
	return nil
}

func (c *comparison) digest(side int, out *digest) error {
	// A copy, as the two sides would otherwise write to one line of the processor's cache.
	d := digest{sums: make([]uint64, 1<<bucketBits), traits: append(make([]traits, 0, len(out.traits)+64), out.traits...)}
	key, numbers := make([]byte, 0, 1024), make([]Cell, len(c.columns), len(c.columns)+8)
	var s *sorter
	if c.sortsEarly() {
		s = c.newSorter(side)
	}
	err := c.each(side, func(row []Cell) error {
		key = c.appendRowKey(key[:0], row, d.traits)
		group := maphash.Bytes(seed, key)
		hash := group
		if c.tolerant != nil {
			for _, i := range c.tolerant {
				key, numbers[i] = append(append(key, row[i].Text...), 0), row[i]
			}
			hash = maphash.Bytes(seed, key)
		}
		d.rows++
		d.sums[group>>(64-bucketBits)] += scramble(hash)
		d.sequence = scramble(d.sequence) + hash
		if s == nil {
			return nil
		}
		return s.add(c.placeOf(group, d.rows-1, row), numbers)
	})
	if *out = d; err == nil && s != nil {
		return s.finish()
	}
	return err
}

// scramble spreads every bit of a hash over all, as those of one bucket share some.
func scramble(hash uint64) uint64 {
	high, low := bits.Mul64(hash^0x2d358dccaa6c78a5, 0x8bb84b93962eacc9)
	return high ^ low
}
