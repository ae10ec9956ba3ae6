package stress

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/table"
)

// Past this many, results that differ are only counted.
const mostKept = 200_000

// difference is how a run differs from a baseline.
type difference struct {
	missing, extra, changed int64

	baseline *baseline
	wavering map[string]int
	byKey    map[string]*leftovers
	kept     int
	examples []example
	fields   map[string]int // how often each has changed
}

// leftovers is the results of one key that have no equal, on each side.
type leftovers struct {
	judged         [2][]result
	warm, unstable [2]int
}

// example is a result that is missing, extra or, with both sides, changed.
type example [2]*result

func (e example) at() feed.Time { return cmp.Or(e[wanted], e[found]).at }

func newDifference(b *baseline) *difference {
	return &difference{baseline: b, wavering: maps.Clone(b.wavering), byKey: map[string]*leftovers{}, fields: map[string]int{}}
}

func (d *difference) add(r result, side int) {
	l := d.byKey[r.key]
	if l == nil {
		if l = new(leftovers); len(d.byKey) < 10*mostKept {
			d.byKey[r.key] = l
		}
	}
	switch text := r.text(); {
	case r.at < d.baseline.warmup:
		l.warm[side]++
	case d.wavering[text] > 0:
		d.wavering[text]--
		l.unstable[side]++
	case d.kept < mostKept && d.byKey[r.key] != nil:
		l.judged[side], d.kept = append(l.judged[side], r), d.kept+1
	case side == wanted:
		d.missing++
	default:
		d.extra++
	}
}

// pair takes a missing and an extra result with the same key for one that has changed.
func (d *difference) pair(grace feed.Time) {
	for key, l := range d.byKey {
		for _, list := range l.judged {
			slices.SortStableFunc(list, func(a, b result) int { return cmp.Compare(a.at, b.at) })
		}
		missing, extra := l.judged[wanted], l.judged[found]
		// What is not judged may come in another form, and a little later.
		for spare := l.warm[wanted] - l.warm[found]; spare > 0 && len(extra) > 0 && key != "" && extra[0].at < d.baseline.warmup+grace; spare-- {
			extra = extra[1:]
		}
		extra = extra[min(max(l.unstable[wanted]-l.unstable[found], 0), len(extra)):]
		for ; key != "" && len(missing) > 0 && len(extra) > 0; missing, extra = missing[1:], extra[1:] {
			d.changed, d.examples = d.changed+1, append(d.examples, example{&missing[0], &extra[0]})
			for _, name := range columnsOf(missing[:1], extra[:1])[1:] {
				if a, b := missing[0].get(name), extra[0].get(name); a.Text != b.Text || a.Kind != b.Kind && a.Kind != table.Bare && b.Kind != table.Bare {
					d.fields[name]++
				}
			}
		}
		d.missing, d.extra = d.missing+int64(len(missing)), d.extra+int64(len(extra))
		for i := range missing {
			d.examples = append(d.examples, example{wanted: &missing[i]})
		}
		for i := range extra {
			d.examples = append(d.examples, example{found: &extra[i]})
		}
	}
	slices.SortFunc(d.examples, func(a, b example) int {
		return cmp.Or(cmp.Compare(a.at(), b.at()), cmp.Compare(cmp.Or(a[wanted], a[found]).key, cmp.Or(b[wanted], b[found]).key))
	})
}

// explain shows the first few differences, and says which fields change.
func (d *difference) explain(ctx context.Context) string {
	const shown = 5
	if len(d.examples) == 0 {
		return ""
	}
	var sides [2][]result
	for _, e := range d.examples[:min(len(d.examples), shown)] {
		for side, r := range e {
			if r != nil {
				sides[side] = append(sides[side], *r)
			}
		}
	}
	columns := columnsOf(sides[:]...)
	if cmp.Or(d.examples[0][wanted], d.examples[0][found]).key == "" && len(columns) > 1 {
		columns = columns[1:]
	} else if d.missing+d.extra == 0 && len(d.fields) > 0 {
		columns = slices.DeleteFunc(columns, func(name string) bool { return name != keyColumn && d.fields[name] == 0 })
	}
	want, _ := tableOf(sides[wanted], columns)
	got, _ := tableOf(sides[found], columns)
	diff, _ := table.Compare(ctx, want, got, table.Options{Ordered: true})
	lines := []string{diff.String()}
	if first := d.examples[0].at(); first != feed.Latest {
		lines = append(lines, "The first difference is "+brief(time.Duration(first))+" into the feed.")
	}
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(d.fields)) {
		counts = append(counts, fmt.Sprintf("%s in %d", name, d.fields[name]))
	}
	if counts != nil {
		lines = append(lines, "Changed: "+strings.Join(counts, ", ")+".")
	}
	return strings.Join(lines, "\n")
}
