package stress

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

	all, later      digest // of the first run, and of its results after the warmup
	digestedWithout string // the stamp, when those were taken
}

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
		return fmt.Errorf("two runs at 1x differ in every field of %s (%s), so the verdict is undecided\nGive lines of CSV their format, so that they have fields; or, if only the keys matter, name the rest under ignore",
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
		return fmt.Errorf("two runs at 1x differ in %d of %d results in %s, so the verdict is undecided\n%s\n\nName the fields that may differ under ignore, or give them a tolerance",
			b.unstable, b.judged+counts[wanted], b.Name, d.explain(ctx))
	}
	return err
}
