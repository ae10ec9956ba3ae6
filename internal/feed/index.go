package feed

import (
	"cmp"
	"slices"
)

// filter is one topic's part of a slice.
type filter struct {
	tests  []valueTest
	window Window
	out    *output
}

type valueTest struct {
	field  int
	values []string // sorted
}

func (f *filter) accepts(values []string) bool {
	for _, test := range f.tests {
		if _, ok := slices.BinarySearch(test.values, values[test.field]); !ok {
			return false
		}
	}
	return true
}

// index finds the filters that accept a record, at a cost that follows the
// number that do, not the number there are.
type index struct {
	byValue []map[string]*timeline // for each field
	others  timeline               // the filters that test no value
}

func newIndex(filters []*filter, fields int) *index {
	x := &index{byValue: make([]map[string]*timeline, fields)}
	type fieldValue struct {
		field int
		value string
	}
	uses := map[fieldValue]int{}
	for _, f := range filters {
		for _, test := range f.tests {
			for _, value := range test.values {
				uses[fieldValue{test.field, value}]++
			}
		}
	}
	crowding := func(test valueTest) (n int) {
		for _, value := range test.values {
			n += uses[fieldValue{test.field, value}]
		}
		return n
	}
	slices.SortFunc(filters, func(a, b *filter) int { return cmp.Compare(a.window.From, b.window.From) })
	for _, f := range filters {
		if len(f.tests) == 0 {
			x.others.filters = append(x.others.filters, f)
			continue
		}
		// A filter is listed under the values that it shares with the fewest others.
		x.add(f, slices.MinFunc(f.tests, func(a, b valueTest) int { return crowding(a) - crowding(b) }))
	}
	return x
}

func (x *index) add(f *filter, test valueTest) {
	if x.byValue[test.field] == nil {
		x.byValue[test.field] = map[string]*timeline{}
	}
	// Being found under one of the values is passing the test.
	f.tests = slices.DeleteFunc(f.tests, func(other valueTest) bool {
		return other.field == test.field && slices.Equal(other.values, test.values)
	})
	lines := x.byValue[test.field]
	for _, value := range test.values {
		if lines[value] == nil {
			lines[value] = &timeline{}
		}
		lines[value].filters = append(lines[value].filters, f)
	}
}

// appendMatches appends the filters that accept a record.
func (x *index) appendMatches(matches []*filter, values []string, at Time) []*filter {
	matches = x.others.appendOpen(matches, at)
	for field, lines := range x.byValue {
		if line := lines[values[field]]; line != nil {
			matches = line.appendOpen(matches, at)
		}
	}
	accepted := matches[:0]
	for _, f := range matches {
		if f.accepts(values) {
			accepted = append(accepted, f)
		}
	}
	return accepted
}

// timeline is an interval tree: filters sorted by the start of their window,
// where the middle one of each range is its root.
type timeline struct {
	filters []*filter
	lastEnd []Time // of the windows in the range of each root
}

func (t *timeline) appendOpen(open []*filter, at Time) []*filter {
	if len(t.filters) == 0 {
		return open
	} else if t.lastEnd == nil {
		t.lastEnd = make([]Time, len(t.filters))
		t.measure(0, len(t.filters))
	}
	return t.search(open, at, 0, len(t.filters))
}

func (t *timeline) measure(start, end int) Time {
	if start == end {
		return Earliest
	}
	root := (start + end) / 2
	t.lastEnd[root] = max(t.filters[root].window.To, t.measure(start, root), t.measure(root+1, end))
	return t.lastEnd[root]
}

func (t *timeline) search(open []*filter, at Time, start, end int) []*filter {
	for start < end {
		root := (start + end) / 2
		if t.lastEnd[root] <= at {
			break
		}
		open = t.search(open, at, start, root)
		window := t.filters[root].window
		if at < window.From {
			break
		}
		if at < window.To {
			open = append(open, t.filters[root])
		}
		start = root + 1
	}
	return open
}
