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
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// baseline is what one output should be.
type baseline struct {
	*spec.Output
	warmup feed.Time
	runs   []*spool // the captured outputs, or two runs at 1x

	noise    []string       // the fields that mostly differ between the runs
	stamp    string         // the field that only dates a stored output
	wavering map[string]int // the results that only one of the runs had
	unstable int64          // how many those are, after the warmup
	judged   int64
}

// partSize is about how much of one run is compared at a time.
var partSize int64 = 16 << 20

// study finds the noise, and reports a baseline that nothing could be judged by.
func (b *baseline) study(ctx context.Context, scratch string) error {
	keyed := false
	err := read(ctx, b.runs[0].writer.Topics(), func(m *feed.Message) bool {
		if m.Time >= b.warmup {
			b.judged++
		}
		if !keyed {
			_, keyed = b.keyOf(m)
		}
		return true
	})
	switch {
	case err != nil:
		return err
	case b.judged == 0:
		return fmt.Errorf("the baseline has no result in %s to judge by, so the verdict is undecided", b.Name)
	case !keyed:
		return fmt.Errorf("no result in the baseline of %s has this key", b.Name)
	case len(b.runs) == 1:
		return nil
	}
	if err := b.findNoise(ctx); err != nil {
		return err
	}
	return b.findWavering(ctx, scratch)
}

// sample returns the first results after the warmup.
func (b *baseline) sample(ctx context.Context, s *spool) (results []result, err error) {
	const most = 5000
	size := 0
	err = read(ctx, s.writer.Topics(), func(m *feed.Message) bool {
		if m.Time >= b.warmup {
			results, size = append(results, b.resultOf(m, s.bare)), size+m.Size()
		}
		return len(results) < most && size < 8<<20
	})
	return results, err
}

// findNoise finds the fields, such as a clock's time, in which most values of one run are not in the other.
func (b *baseline) findNoise(ctx context.Context) error {
	first, err := b.sample(ctx, b.runs[0])
	second, secondErr := b.sample(ctx, b.runs[1])
	if err = cmp.Or(err, secondErr); err != nil {
		return err
	}
	var noise []string
	steady := false
	for _, name := range columnsOf(first, second)[1:] {
		lacks := func(r result) bool { return r.get(name).Kind == table.Null }
		x, y := slices.DeleteFunc(slices.Clone(first), lacks), slices.DeleteFunc(slices.Clone(second), lacks)
		missing, extra, err := b.unpaired(ctx, x, y, []string{keyColumn, name})
		if err != nil {
			return err
		}
		// A few values prove little, and a field that one run left out is no noise.
		if 2*min(len(missing), len(extra)) > max(len(x), len(y)) && (len(x) >= 10 || len(missing) == len(first)) {
			noise = append(noise, name)
		} else {
			steady = steady || name != feed.KeyField && !slices.ContainsFunc(b.Key, func(f feed.Field) bool { return strings.TrimPrefix(f.Name, "$.") == name })
		}
	}
	if b.noise = noise; noise != nil && !steady {
		return fmt.Errorf("two runs at 1x differ in every field of %s (%s), so the verdict is undecided\nGive lines of CSV their format, so that they have fields; or, if only the keys matter, name the rest under ignore.",
			b.Name, strings.Join(noise, ", "))
	}
	return nil
}

// findWavering finds the results that the runs disagree on. More than one in a hundred leave nothing to judge by.
func (b *baseline) findWavering(ctx context.Context, scratch string) error {
	d, wavering := newDifference(b), map[string]int{}
	var counts [2]int64
	err := b.differences(ctx, b.runs[1], scratch, func(r result, side int) {
		if d.add(r, side); r.at >= b.warmup {
			if counts[side]++; len(wavering) < mostKept {
				wavering[r.text()]++
			}
		}
	})
	b.wavering, b.unstable = wavering, max(counts[wanted], counts[found])
	if b.judged -= counts[wanted]; err == nil && 100*b.unstable > b.judged+counts[wanted] {
		d.pair(0)
		return fmt.Errorf("two runs at 1x differ in %d of %d results in %s, so the verdict is undecided\n%s\n\nName the fields that may differ under ignore, or give them a tolerance.",
			b.unstable, b.judged+counts[wanted], b.Name, d.explain(ctx))
	}
	return err
}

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

// split writes a run's results to so many files. Where order counts, each gets its place among those of its key.
func (b *baseline) split(ctx context.Context, s *spool, dir string, count uint64) (map[string][]feed.Written, error) {
	if count == 1 && !b.Ordered {
		return map[string][]feed.Written{"0": s.writer.Topics()}, nil
	}
	w, err := feed.CreateCapture(dir)
	if err != nil {
		return nil, err
	}
	places := map[string]int64{}
	readErr := read(ctx, s.writer.Topics(), func(m *feed.Message) bool {
		own := *m
		if b.Ordered {
			key, _ := b.keyOf(m)
			places[key]++
			own.Headers = append(slices.Clip(own.Headers), feed.Header{Name: orderColumn, Value: strconv.AppendInt(nil, places[key], 10)})
		}
		own.Topic = strconv.FormatUint(b.hash(b.resultOf(&own, s.bare))%count, 10)
		err = w.Write(&own)
		return err == nil
	})
	parts := map[string][]feed.Written{}
	for _, file := range w.Topics() {
		parts[file.Name] = []feed.Written{file}
	}
	return parts, cmp.Or(readErr, err, w.Flush())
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
