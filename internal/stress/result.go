package stress

import (
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/table"
)

// result is one message of an output, as the fields that are compared.
type result struct {
	at     feed.Time
	key    string
	fields []cell
}

type cell struct {
	name string
	table.Cell
}

// The columns that no message has.
const (
	keyColumn   = "(key)"
	orderColumn = ":order" // a header, while results are in parts
)

func (r *result) get(name string) table.Cell {
	if i := slices.IndexFunc(r.fields, func(c cell) bool { return c.name == name }); i >= 0 {
		return r.fields[i].Cell
	}
	return table.Cell{}
}

// text is the same for two results only if they are.
func (r *result) text() string {
	parts := []string{r.key}
	for _, c := range r.fields {
		parts = append(parts, c.name+"\x00"+strconv.Itoa(int(c.Kind))+c.Text)
	}
	slices.Sort(parts[1:])
	return strings.Join(parts, "\x00")
}

// keyOf reports whether the message has every part of the key.
func (b *baseline) keyOf(m *feed.Message) (key string, whole bool) {
	if _, isHTTP := m.Header(feed.Status); isHTTP && b.Key == nil {
		return string(m.Key), true
	}
	parts, whole := make([]string, len(b.Key)), true
	for i, field := range b.Key {
		value := field.In(m)
		if topic, own := m.Header(topicHeader); own && field.Name == feed.TopicField {
			value = gjson.Result{Type: gjson.String, Str: string(topic)}
		}
		parts[i], whole = feed.Readable(feed.Text(value)), whole && value.Exists()
	}
	return strings.Clone(strings.Join(parts, ", ")), whole
}

// resultOf takes a message apart.
func (b *baseline) resultOf(m *feed.Message, bare bool) result {
	r := result{at: m.Time, fields: make([]cell, 0, 8)}
	r.key, _ = b.keyOf(m)
	addBytes := func(name string, value []byte) {
		if value != nil && !b.leavesOut(name) {
			r.fields = append(r.fields, cell{name, table.Cell{Text: feed.Readable(string(value)), Kind: table.String}})
		}
	}
	if object := gjson.ParseBytes(m.Value); object.IsObject() && utf8.Valid(m.Value) && gjson.ValidBytes(m.Value) {
		r.fields = b.flatten(r.fields, "", object.Raw, bare)
	} else {
		addBytes(feed.ValueField, m.Value)
	}
	if _, isHTTP := m.Header(feed.Status); b.envelopes() && !isHTTP {
		addBytes(feed.KeyField, m.Key)
	}
	for i, h := range m.Headers {
		switch repeats := slices.ContainsFunc(m.Headers[:i], func(other feed.Header) bool { return other.Name == h.Name }); {
		case h.Name == orderColumn && r.key == "":
			r.key = "#" + string(h.Value)
		case h.Name == orderColumn:
			r.key += " #" + string(h.Value)
		case h.Name == topicHeader:
			addBytes(feed.TopicField, h.Value)
		case !b.envelopes():
		case repeats:
			addBytes(feed.HeaderPrefix+h.Name+"."+strconv.Itoa(i), h.Value)
		default:
			addBytes(feed.HeaderPrefix+h.Name, h.Value)
		}
	}
	return r
}

// flatten appends the members of an object that are not null. Nested names are joined by dots.
func (b *baseline) flatten(fields []cell, prefix, object string, bare bool) []cell {
	const deepest = 8
	for name, raw := range feed.Members(object) {
		c := cell{prefix + name, table.Cell{Text: raw, Kind: table.Number}}
		if raw[0] == '{' && len(raw) > len("{}") && strings.Count(prefix, ".") < deepest {
			fields = b.flatten(fields, c.name+".", raw, bare)
			continue
		} else if raw[0] < '0' || raw[0] > '9' {
			c.Cell = table.CellOfJSON(raw)
		}
		if c.Kind == table.Null || b.leavesOut(c.name) {
			continue
		} else if bare {
			c.Kind = table.Bare
		}
		fields = append(fields, c)
	}
	return fields
}

// envelopes reports whether the baseline knows the keys and the headers of its messages.
func (b *baseline) envelopes() bool { return b.Baseline == nil || b.Baseline.Topics[0].Capture }

func (b *baseline) leavesOut(name string) bool {
	within := func(field string) bool {
		return strings.HasPrefix(name, field) && (len(name) == len(field) || name[len(field)] == '.')
	}
	return slices.ContainsFunc(b.Ignore, within) || slices.Contains(b.noise, name) || name == b.stamp
}

// hash is the same for results that may be equal, so that they fall in the same part.
func (b *baseline) hash(r result) uint64 {
	sum := maphash.String(seed, r.key)
	exact := b.Tolerance.Default == (table.Margin{}) && b.Tolerance.Named == nil
	for _, c := range r.fields {
		if number, err := strconv.ParseFloat(c.Text, 64); err == nil {
			if exact && !math.IsNaN(number) {
				sum += maphash.Comparable(seed, number)
			}
		} else if _, isTime := table.ParseTime(c.Text); !isTime && c.Kind != table.Document && !slices.Contains([]string{"true", "false"}, c.Text) {
			sum += maphash.String(seed, c.Text)
		}
	}
	return sum
}

// digest is the same for two runs whose results are, to the letter, and in any order.
type digest [2]uint64

var seeds = [2]maphash.Seed{seed, maphash.MakeSeed()}

func (d *digest) add(r result) {
	for i := range d {
		sum := maphash.String(seeds[i], r.key)
		for _, c := range r.fields {
			sum += maphash.Comparable(seeds[i], c)
		}
		d[i] += maphash.Comparable(seeds[i], sum)
	}
}

// columnsOf returns the key's column, and then the fields in the order that they are first seen.
func columnsOf(lists ...[]result) []string {
	names, seen := []string{keyColumn}, map[string]bool{}
	for _, list := range lists {
		for _, r := range list {
			for _, c := range r.fields {
				if !seen[c.name] {
					names, seen[c.name] = append(names, c.name), true
				}
			}
		}
	}
	return names
}

func tableOf(results []result, names []string) (t table.Table, err error) {
	indexes := map[string]int{}
	for i, name := range names {
		t.Columns, indexes[name] = append(t.Columns, table.Column{Name: name}), i
	}
	key, keyed := indexes[keyColumn]
	for _, r := range results {
		row := make([]table.Cell, len(names))
		if keyed {
			row[key] = table.Cell{Text: r.key, Kind: table.String}
		}
		for _, c := range r.fields {
			if i, wanted := indexes[c.name]; wanted {
				row[i] = c.Cell
			}
		}
		if err := t.Append(row); err != nil {
			return t, err
		}
	}
	return t, nil
}
