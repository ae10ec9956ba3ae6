// Package generate makes up rows.
//
// A cell is a function of the seed, the names of its set and column, and its
// row number, computed in integers alone. So a set is the same on every
// machine, any core can make any part of it, and adding a column or more rows
// changes no cell that was there.
package generate

import (
	"context"
	"hash/fnv"
	"io"
	"math/bits"
	"runtime"
	"strconv"

	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// Version changes whenever the same definition gives other rows.
const Version = "1"

// Table defines a set of rows.
type Table struct {
	Name    string
	Rows    int
	Seed    int
	Columns []Column
}

// Share is a part of [All].
type Share int64

// All is the whole, in millionths.
const All Share = 1_000_000

// Column defines the cells of a column.
type Column struct {
	Name string
	Kind string // one of [Kinds], or [Choice]

	// The ends of its range, both included: in units of the last of its Places, in days or seconds since 1970, or in letters.
	Min, Max int64
	Places   int
	Step     int64 // of a sequence
	Sorted   bool  // it never falls from one row to the next

	Values  []table.Cell // of a choice
	Weights []int64      // running totals, or nil if all values are alike

	Nulls Share
	Skew  Share // of the rows take the lowest 1-Skew of the range, and so again within that
}

// The kinds of column that are not fakes.
const (
	Sequence  = "sequence"
	Integer   = "integer"
	Decimal   = "decimal"
	Boolean   = "boolean"
	Date      = "date"
	Timestamp = "timestamp"
	Text      = "text"
	Choice    = "choice"
)

// random is SplitMix64.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	z := uint64(*r)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// below returns a number from 0 to n-1. An n of 0 stands for 2⁶⁴.
func (r *random) below(n uint64) uint64 {
	if n == 0 {
		return r.next()
	}
	high, _ := bits.Mul64(r.next(), n)
	return high
}

func (r *random) happens(share Share) bool { return r.below(uint64(All)) < uint64(share) }

// skewed is below, but favours the low numbers.
func (r *random) skewed(n uint64, skew Share) uint64 {
	for skew > 0 && n > 1 {
		hot := max(scale(n, uint64(All-skew), uint64(All)), 1)
		if !r.happens(skew) {
			return hot + r.below(n-hot)
		}
		n = hot
	}
	return r.below(n)
}

// scale returns n × part / whole, for a part that is no more than the whole.
func scale(n, part, whole uint64) uint64 {
	high, low := bits.Mul64(n, part)
	scaled, _ := bits.Div64(high, low, whole)
	return scaled
}

// stream gives each row random numbers of its own.
type stream uint64

func (t *Table) stream(name string) stream {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, strconv.Itoa(t.Seed)+"\x00"+t.Name+"\x00"+name)
	return stream(hash.Sum64())
}

func (s stream) at(row int) random {
	r := random(uint64(s) + uint64(row)*0xd1342543de82ef95)
	return random(r.next())
}

// Head returns the columns, as a table with no rows.
func (t *Table) Head() (head table.Table) {
	for _, c := range t.Columns {
		head.Columns = append(head.Columns, table.Column{Name: c.Name})
	}
	return head
}

// Write writes all rows, making them on every core.
func (t *Table) Write(ctx context.Context, w io.Writer, format record.Format) error {
	const chunk = 4096
	encoder, workers := table.NewEncoder(t.Head().Columns, format), runtime.GOMAXPROCS(0)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	made, spare := make([]chan []byte, workers), make(chan []byte, 4*workers)
	for worker := range made {
		made[worker] = make(chan []byte, 2)
		go func() {
			m := t.newMaker()
			for start := worker * chunk; start < t.Rows; start += workers * chunk {
				var text []byte
				select {
				case text = <-spare:
				default:
				}
				for row := start; row < min(start+chunk, t.Rows); row++ {
					text = encoder.AppendRow(text, m.row(row))
				}
				select {
				case made[worker] <- text:
				case <-ctx.Done():
					return
				}
			}
		}()
	}
	_, err := w.Write(encoder.AppendHeader(nil))
	for n := 0; n*chunk < t.Rows && err == nil; n++ {
		select {
		case text := <-made[n%workers]:
			_, err = w.Write(text)
			spare <- text[:0]
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}
