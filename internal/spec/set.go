package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/table"
)

// setKeys say how SQL sees a topic.
var setKeys = []string{"types", "nulls", "decimal"}

var unfitInSQL = regexp.MustCompile(`[^\pL\d_]`)

// set reads a topic as a table. Its own keys replace those of the whole feed.
func (d *decoder) set(name string, topic feed.Topic, n node, shared mapping) *dataset.Set {
	var own mapping
	if n.given() && d.follow(n).isMap() {
		own = d.pairs(n)
	}
	set := &dataset.Set{Topic: topic, Table: strings.ToLower(unfitInSQL.ReplaceAllString(name, "_")), Pos: n.pos()}
	set.Decimal = d.choice(cmp.Or(own.get("decimal"), shared.get("decimal")), "decimal mark", dataset.Comma, dataset.Point)
	for _, item := range d.oneOrMore(cmp.Or(own.get("nulls"), shared.get("nulls"))) {
		if item.isNull() {
			set.Nulls = append(set.Nulls, item.Value)
		} else {
			set.Nulls = append(set.Nulls, d.string(item))
		}
	}
	for _, p := range d.pairs(cmp.Or(own.get("types"), shared.get("types"))).pairs {
		set.Types = append(set.Types, dataset.Declared{Pos: p.key.pos(), Name: p.key.Value, Type: dataset.Type(d.choice(p.value, "type", dataset.Types...))})
	}
	if topic.Capture {
		if err := set.OfCapture(); err != nil {
			d.fail(set.Pos, "%w", err)
		}
	}
	return set
}

// earlier returns the definition of data that p replaces.
func (d *decoder) earlier(p pair) pair {
	var seen []node
	for defs := d.scope.definitions; defs != nil; defs = defs.outer {
		switch other := (mapping{pairs: defs.data}).pair(p.key.Value); {
		case !other.key.given() || slices.Contains(seen, other.key):
		case slices.Contains(seen, p.key):
			return other
		default:
			seen = append(seen, other.key)
		}
	}
	return pair{}
}

// addRows turns data into a set that has some rows more.
func (d *decoder) addRows(data *Data, add pair) {
	if len(data.Sets) != 1 || data.Sets[0].Format == "" || data.Sets[0].Captured != nil {
		if len(data.Topics) > 0 && len(d.faults)+len(d.unmet) == 0 {
			d.fail(add.key.pos(), "rows can be added only to data of one file, whose format is known, and not to a capture")
		}
		return
	}
	set := *data.Sets[0]
	set.Pos, set.Base, set.Generated, set.Refs = add.key.pos(), data.Sets[0].Shared(), nil, nil
	set.Added = slices.Clip(set.Added)
	for _, item := range d.list(add.value) {
		row, cells := dataset.Row{Pos: item.pos()}, []node(nil)
		if d.follow(item).isMap() {
			m := d.pairs(item)
			row.Names = keysOf(m.pairs)
			for _, p := range m.pairs {
				cells = append(cells, p.value)
			}
		} else {
			cells = d.list(item)
		}
		for _, cell := range cells {
			row.Cells = append(row.Cells, d.fixedCell(cell))
		}
		set.Added = append(set.Added, row)
	}
	if d.isEmptyList(add.value) {
		d.want(add.value, "at least one row")
	}
	d.locate(data, &set)
}

// fixedCell reads a cell that must be known before any test runs.
func (d *decoder) fixedCell(n node) table.Cell {
	value := d.value(n)
	if _, late := value.text.firstRef(); late && d.follow(n).isScalar() {
		d.fixed(n) // which says so
	}
	return value.Cell(Ref.String)
}

// locate makes a set whose file Seatrial writes the data's only one.
func (d *decoder) locate(data *Data, set *dataset.Set) {
	if err := set.Locate(); err != nil {
		d.fail(set.Pos, "%w", err)
	}
	data.Sets, data.Topics = []*dataset.Set{set}, []feed.Topic{set.Topic}
}

// need notes that the file of a set will be read, and returns its path.
func (d *decoder) need(set *dataset.Set) string {
	if set.Made() && !d.isNeeded(set.Path) {
		d.drawn.sets = append(slices.Clip(d.drawn.sets), set)
	}
	return set.Path
}

// isNeeded reports whether a file will be made before the test runs.
func (d *decoder) isNeeded(path string) bool {
	return slices.ContainsFunc(d.drawn.sets, func(set *dataset.Set) bool { return set.Path == path })
}

// Sets returns the test's data as tables, each with the name that a reference gives it.
func (t *Test) Sets() (names []string, sets []*dataset.Set) {
	for _, data := range t.Data {
		for _, set := range data.Sets {
			if names, sets = append(names, data.Name), append(sets, set); len(data.Sets) > 1 {
				names[len(names)-1] += "." + set.Name
			}
		}
	}
	return names, sets
}
