package stress

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/spec"
)

type fataler interface{ Fatal(...any) }

// spoolOf puts each result at the time of its index.
func spoolOf(t fataler, dir string, results []string) *spool {
	s, err := newSpool(dir, spec.Source{})
	if err != nil {
		t.Fatal(err)
	}
	for i, text := range results {
		if text != "" {
			s.add(&feed.Message{Value: []byte(text)}, feed.Time(i))
		}
	}
	if err := s.close(); err != nil {
		t.Fatal(err)
	}
	return s
}

func keyed() *baseline {
	return &baseline{Output: &spec.Output{Key: []feed.Field{feed.NewField("id")}}}
}

func TestCountsAreThoseOfThePlantedFaultsInAnyNumberOfParts(t *testing.T) {
	defer func(size int64) { partSize = size }(partSize)
	root, ctx := t.TempDir(), t.Context()
	property.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(root, "")
		defer os.RemoveAll(dir)
		partSize = rapid.SampledFrom([]int64{1000, 1 << 20}).Draw(t, "part")
		var want, got []string
		var planted [3]int64
		for id := range rapid.IntRange(1, 12).Draw(t, "results") {
			want = append(want, fmt.Sprintf(`{"id":%d,"a":{"n":1.50,"at":"2024-01-01T12:00:00Z"},"list":[{"x":1,"y":2}]}`, id))
			same := fmt.Sprintf(`{"list":[{"y":2,"x":1}], "a":{"at":"2024-01-01T13:00:00+01:00","n":1.5}, "id":%d}`, id)
			fault := rapid.IntRange(0, 5).Draw(t, "fault")
			got = append(got, [][]string{{}, {same, same}, {fmt.Sprintf(`{"id":%d,"a":{"n":2}}`, id)}, {same}}[min(fault, 3)]...)
			if fault < 3 {
				planted[fault]++
			}
		}
		b := keyed()
		b.runs = []*spool{spoolOf(t, dir, want)}
		d, err := b.compare(ctx, spoolOf(t, dir, rapid.Permutation(got).Draw(t, "order")), dir, 0)
		if err != nil || [3]int64{d.missing, d.extra, d.changed} != planted {
			t.Fatalf("want %v, got %+v and %v", planted, d, err)
		}
	})
}

func TestWarmupExcusesOnlyItsOwnResults(t *testing.T) {
	const a, b = `{"id":1,"v":1}`, `{"id":1,"v":2}`
	for _, c := range []struct {
		name      string
		want, got []string // the warmup is the first two places
		faults    int64
	}{
		{"lost in it", []string{a, "", a}, []string{"", "", a}, 0},
		{"lost after it", []string{a, "", a}, []string{a}, 1},
		{"from it, but late", []string{a}, []string{"", "", "", "", "", a}, 0},
		{"from it, wrong and a little late", []string{a}, []string{"", "", b}, 0},
		{"lost in it, and another extra long after", []string{a}, []string{"", "", "", "", "", b}, 1},
		{"wrong in it and after it", []string{a, "", a}, []string{b, "", b}, 1},
	} {
		dir, base := t.TempDir(), keyed()
		base.warmup, base.runs = 2, []*spool{spoolOf(t, dir, c.want)}
		d, err := base.compare(t.Context(), spoolOf(t, dir, c.got), dir, 2)
		if err != nil || d.missing+d.extra+d.changed != c.faults {
			t.Errorf("%s: want %d faults, got %+v and %v", c.name, c.faults, d, err)
		}
	}
}

func TestOneUnstableResultHidesNoOther(t *testing.T) {
	run := func(number int, wrong ...int) (results []string) {
		for id := range 200 {
			price := id
			if slices.Contains(wrong, id) {
				price = -number
			}
			results = append(results, fmt.Sprintf(`{"id":%d,"price":%d,"meta":{"at":%d,"source":"x"}}`, id%4, price, 1000*number+id))
		}
		return results
	}
	dir, b := t.TempDir(), keyed()
	b.runs = []*spool{spoolOf(t, dir, run(1)), spoolOf(t, dir, run(2, 7))}
	if err := b.study(t.Context(), dir); err != nil || !slices.Equal(b.noise, []string{"meta.at"}) || b.unstable != 1 {
		t.Fatalf("noise %q, %d unstable, %v", b.noise, b.unstable, err)
	}
	for faults, wrong := range [][]int{{7}, {7, 11}} {
		d, err := b.compare(t.Context(), spoolOf(t, dir, run(3, wrong...)), dir, 0)
		if err != nil || d.missing+d.extra != 0 || d.changed != int64(faults) {
			t.Errorf("with %v wrong: %+v, %v", wrong, d, err)
		}
	}
}
