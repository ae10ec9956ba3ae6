package spec

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/table"
)

// Value is a cell, or an argument of a statement, that may hold references.
type Value struct {
	text Text
	kind table.Kind
}

// Cell fills in the references.
func (v Value) Cell(resolve Resolver) table.Cell {
	if ref, alone := v.text.standsAlone(); alone {
		cell := table.CellOfJSON(resolve(ref))
		switch cell.Kind {
		case table.String:
			cell.Kind = table.Quoted
		case table.Number:
			cell.Kind = table.Bare
		}
		return cell
	}
	if v.kind == table.Document {
		return table.Cell{Text: JSON(v.text).Expand(resolve), Kind: v.kind}
	}
	return table.Cell{Text: v.text.Expand(resolve), Kind: v.kind}
}

// JSON is a document that may hold references.
type JSON Text

// Expand fills in the references, each as a part of a string or as a whole value.
func (j JSON) Expand(resolve Resolver) string {
	return Text(j).Expand(func(ref Ref) string {
		if ref.AsJSON {
			return resolve(ref)
		}
		return escapeJSON(resolve(ref))
	})
}

func escapeJSON(text string) string {
	quoted := table.QuoteJSON(text)
	return quoted[1 : len(quoted)-1]
}

func (d *decoder) value(n node) Value {
	switch n = d.follow(n); {
	case n.isNull():
		return Value{}
	case !n.isScalar():
		return Value{d.document(nil, n), table.Document}
	case n.isQuoted() && refPattern.FindString(n.Value) != n.Value || n.Value == "":
		return Value{d.text(n), table.Quoted}
	}
	// In a list, a reference needs quotes whatever it stands for, so they say nothing of its type.
	return Value{d.text(n), table.Bare}
}

// document appends a YAML value as JSON.
func (d *decoder) document(json Text, n node) Text {
	add := func(text string) { json = append(json, part{text: text}) }
	d.depth++
	defer func() { d.depth-- }()
	switch n = d.follow(n); {
	case n.isList():
		add("[")
		for i, item := range d.list(n) {
			add(strings.Repeat(",", min(i, 1)))
			json = d.document(json, item)
		}
		add("]")
	case n.isMap():
		add("{")
		for i, p := range d.pairs(n).pairs {
			add(strings.Repeat(",", min(i, 1)) + table.QuoteJSON(p.key.Value) + ":")
			json = d.document(json, p.value)
		}
		add("}")
	case n.isNull():
		add("null")
	case !n.isQuoted() && (table.IsNumber(n.Value) || n.Value == "true" || n.Value == "false"):
		add(n.Value)
	default:
		text := d.text(n)
		if ref, alone := text.standsAlone(); alone {
			return append(json, part{ref: &ref})
		}
		add(`"`)
		for _, p := range text {
			json = append(json, part{text: escapeJSON(p.text), ref: p.ref})
		}
		add(`"`)
	}
	return json
}

// rows is an expected table. Most cells hold no reference, and are ready to compare.
type rows struct {
	table.Table
	late []lateCell
}

type lateCell struct {
	row, column int
	Value
}

// Rows returns the rows that are written in the test.
func (c *TableCheck) Rows(resolve Resolver) table.Table {
	t := c.rows.Table
	if len(c.rows.late) > 0 {
		t.Rows = slices.Clone(t.Rows)
	}
	for _, cell := range c.rows.late {
		t.Rows[cell.row] = slices.Clone(t.Rows[cell.row])
		t.Rows[cell.row][cell.column] = cell.Cell(resolve)
	}
	return t
}

func (d *decoder) rows(n node) (r rows) {
	if n.isNull() {
		d.fail(n.pos(), "rows is empty; to expect no rows, write rows: []")
		return r
	}
	items := d.list(n)
	for i, item := range items {
		var cells []node
		switch item = d.follow(item); {
		case item.isScalar():
			d.want(item, "a row, such as [1, x] or {id: 1}")
			return r
		case item.isMap() != d.follow(items[0]).isMap():
			d.fail(item.pos(), "write all rows as lists, or all as mappings")
			return r
		case item.isMap():
			cells = d.namedCells(item, &r.Table)
		default:
			if cells = d.list(item); len(cells) == 0 {
				d.fail(item.pos(), "this row has no cells; to expect no rows, write rows: []")
			}
		}
		row := make([]table.Cell, len(cells))
		for column, cell := range cells {
			value := d.value(cell)
			if _, late := value.text.firstRef(); late {
				r.late = append(r.late, lateCell{i, column, value})
			} else {
				row[column] = value.Cell(nil)
			}
		}
		r.Rows = append(r.Rows, row)
	}
	return r
}

// namedCells returns a row's cells in the order of the first row's names.
func (d *decoder) namedCells(n node, t *table.Table) []node {
	m := d.pairs(n)
	if t.Columns == nil {
		for _, name := range keysOf(m.pairs) {
			t.Columns = append(t.Columns, table.Column{Name: name})
		}
	}
	if len(m.pairs) == 0 {
		d.fail(n.pos(), "this row has no cells")
	}
	known := d.allow(m, t.Names()...)
	var cells []node
	for _, name := range t.Names() {
		if cell := m.get(name); cell.given() {
			cells = append(cells, cell)
		} else if known {
			d.fail(n.pos(), "this row has no %q, but the first has; for NULL, write %[1]s: null", name)
		}
	}
	return cells
}
