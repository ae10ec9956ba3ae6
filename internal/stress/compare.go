package stress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/table"
)

// partSize is about how much of one run is compared at a time.
var partSize int64 = 16 << 20

// compare says how a run differs. A result of the warmup may come as late as grace after it.
func (b *baseline) compare(ctx context.Context, got *spool, scratch string, grace feed.Time) (*difference, error) {
	if !b.envelopes() && b.Baseline.Timed() {
		b.stamp = ""
		stamp := strings.TrimPrefix(b.Baseline.Topics[0].Time, "$.")
		if results, _ := b.sample(ctx, got); !slices.Contains(columnsOf(results), stamp) {
			b.stamp = stamp
		}
	}
	d := newDifference(b)
	err := b.differences(ctx, got, scratch, d.add)
	d.pair(grace)
	return d, err
}

// The sides of a comparison.
const (
	wanted = iota
	found
)

// differences gives each result that has no equal on the other side.
func (b *baseline) differences(ctx context.Context, got *spool, scratch string, each func(r result, side int)) error {
	if same, err := b.alike(ctx, got); same || err != nil {
		return err
	}
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	spools := [2]*spool{b.runs[0], got}
	count := max(spools[wanted].size, got.size)/partSize + 1
	var parts [2]map[string][]feed.Written
	for side, s := range spools {
		if parts[side], err = b.split(ctx, s, dir+"/"+strconv.Itoa(side), uint64(count)); err != nil {
			return err
		}
	}
	for part := range count {
		var results [2][]result
		for side, s := range spools {
			size := 0
			err = cmp.Or(err, read(ctx, parts[side][fmt.Sprint(part)], func(m *feed.Message) bool {
				results[side], size = append(results[side], b.resultOf(m, s.bare)), size+m.Size()
				return size < table.MaxSize/2
			}))
			if size >= table.MaxSize/2 {
				err = errors.New("too many results look alike to be compared; give the output a key that tells them apart")
			}
		}
		if err != nil {
			return err
		}
		missing, extra, err := b.match(ctx, results)
		if err != nil {
			return err
		}
		for side, list := range [2][]result{missing, extra} {
			for _, r := range list {
				each(r, side)
			}
		}
	}
	return nil
}

// inOrder gives each result of a run. Where order counts, its place among those of its key is part of it.
func (b *baseline) inOrder(ctx context.Context, s *spool, use func(*feed.Message, result) error) (err error) {
	places := map[string]int64{}
	readErr := read(ctx, s.writer.Topics(), func(m *feed.Message) bool {
		own := *m
		if b.Ordered {
			key, _ := b.keyOf(m)
			places[key]++
			own.Headers = append(slices.Clip(own.Headers), feed.Header{Name: orderColumn, Value: strconv.AppendInt(nil, places[key], 10)})
		}
		err = use(&own, b.resultOf(&own, s.bare))
		return err == nil
	})
	return cmp.Or(readErr, err)
}

// split writes a run's results to so many files.
func (b *baseline) split(ctx context.Context, s *spool, dir string, count uint64) (map[string][]feed.Written, error) {
	if count == 1 && !b.Ordered {
		return map[string][]feed.Written{"0": s.writer.Topics()}, nil
	}
	w, err := feed.CreateCapture(dir)
	if err != nil {
		return nil, err
	}
	err = b.inOrder(ctx, s, func(m *feed.Message, r result) error {
		m.Topic = strconv.FormatUint(b.hash(r)%count, 10)
		return w.Write(m)
	})
	parts := map[string][]feed.Written{}
	for _, file := range w.Topics() {
		parts[file.Name] = []feed.Written{file}
	}
	return parts, cmp.Or(err, w.Flush())
}

// alike reports whether a run has just the baseline's results, or those after the warmup, which takes one pass to tell.
func (b *baseline) alike(ctx context.Context, got *spool) (same bool, err error) {
	digests := func(s *spool) (all, judged digest, err error) {
		err = b.inOrder(ctx, s, func(_ *feed.Message, r result) error {
			if all.add(r); r.at >= b.warmup && b.warmup > 0 {
				judged.add(r)
			}
			return nil
		})
		return all, judged, err
	}
	if b.all == (digest{}) || b.digestedWithout != b.stamp {
		b.all, b.later, err = digests(b.runs[0])
		b.digestedWithout = b.stamp
	}
	all, later, gotErr := digests(got)
	return all == b.all || later == b.later && b.warmup > 0, cmp.Or(err, gotErr)
}

// match pairs the warmup's results and the later ones apart, and only then across, so that one cannot stand in for its twin.
func (b *baseline) match(ctx context.Context, results [2][]result) (missing, extra []result, err error) {
	columns := columnsOf(results[:]...)
	var warm, later [2][]result
	for side, list := range results {
		start := sort.Search(len(list), func(i int) bool { return list[i].at >= b.warmup })
		warm[side], later[side] = list[:start], list[start:]
	}
	missing, extra, err = b.unpaired(ctx, later[wanted], later[found], columns)
	if err != nil || len(warm[wanted])+len(warm[found]) == 0 {
		return missing, extra, err
	}
	warmMissing, warmExtra, err := b.unpaired(ctx, warm[wanted], warm[found], columns)
	if err != nil {
		return nil, nil, err
	}
	return b.unpaired(ctx, append(missing, warmMissing...), append(extra, warmExtra...), columns)
}

// unpaired compares some columns of two lists.
func (b *baseline) unpaired(ctx context.Context, want, got []result, columns []string) (missing, extra []result, err error) {
	if len(columns) > table.MaxColumns {
		return nil, nil, fmt.Errorf("the results have more than the limit of %d fields", table.MaxColumns)
	}
	wantTable, err := tableOf(want, columns)
	gotTable, gotErr := tableOf(got, columns)
	if err = cmp.Or(err, gotErr); err != nil {
		return nil, nil, err
	}
	tolerance := b.Tolerance
	tolerance.Named = slices.DeleteFunc(slices.Clone(tolerance.Named), func(m table.NamedMargin) bool { return !slices.Contains(columns, m.Column) })
	diff, err := table.Compare(ctx, wantTable, gotTable, table.Options{Tolerance: tolerance})
	for _, line := range diff.Lines {
		if line.Got == table.None {
			missing = append(missing, want[line.Want])
		} else if line.Want == table.None {
			extra = append(extra, got[line.Got])
		}
	}
	return missing, extra, err
}
