package table

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/record"
)

// Read reads all records as a table. In CSV and TSV, an empty field is NULL
// and "" is the empty string. In JSON Lines, a missing key is NULL.
func Read(r *record.Reader, format record.Format) (Table, error) {
	if format == record.JSONL {
		return readJSONL(r)
	}
	t := Table{LooseNames: r.Saved()}
	if len(r.Names) > MaxColumns {
		return t, errTooWide
	}
	for _, name := range r.Names {
		t.Columns = append(t.Columns, Column{Name: name})
	}
	for r.Scan() {
		row := make([]Cell, len(t.Columns))
		for i, field := range r.Fields()[:len(row)] {
			if field.Quoted && r.Saved() {
				row[i] = Cell{string(field.Text), Quoted}
			} else if field.Quoted || len(field.Text) > 0 {
				row[i] = Cell{string(field.Text), Bare}
			}
		}
		if err := t.Append(row); err != nil {
			return t, err
		}
	}
	return t, r.Err()
}

func readJSONL(r *record.Reader) (Table, error) {
	var t Table
	indexes := map[string]int{}
	for r.Scan() {
		object := gjson.ParseBytes(r.Raw())
		if !object.IsObject() || !json.Valid(r.Raw()) {
			return t, r.Pos().Errorf("this line is not a JSON object")
		}
		row := make([]Cell, len(t.Columns))
		for name, value := range object.ForEach {
			i, ok := indexes[name.Str]
			if !ok && len(row) == MaxColumns {
				return t, errTooWide
			} else if !ok {
				i, row = len(row), append(row, Cell{})
				indexes[name.Str], t.Columns = i, append(t.Columns, Column{Name: name.Str})
			}
			row[i] = cellOf(value)
		}
		if err := t.Append(row); err != nil {
			return t, err
		}
	}
	if len(t.Rows)*len(t.Columns) > MaxSize/32 {
		return t, ErrTooLarge
	}
	for i, row := range t.Rows {
		t.Rows[i] = append(row, make([]Cell, len(t.Columns)-len(row))...)
	}
	return t, r.Err()
}

// Encode writes the table so that [Read] gives an equal one.
func (t Table) Encode(format record.Format) []byte {
	var out bytes.Buffer
	if format == record.JSONL {
		for _, row := range t.Rows {
			members := make([]string, len(row))
			for i, cell := range row {
				members[i] = QuoteJSON(t.Columns[i].Name) + ":" + t.Columns[i].JSON(cell)
			}
			out.WriteString("{" + strings.Join(members, ",") + "}\n")
		}
		return out.Bytes()
	}
	if len(t.Columns) == 0 {
		return nil
	}
	header := make([]Cell, len(t.Columns))
	for i, column := range t.Columns {
		header[i] = Cell{column.Name, Bare}
	}
	for _, row := range append([][]Cell{header}, t.Rows...) {
		for i, cell := range row {
			if i > 0 {
				out.WriteByte(format.Separator())
			}
			text := cell.Text
			if cell.Kind != Null && (text == "" || text != strings.TrimSpace(text) || strings.ContainsAny(text, ",;|\t\"\r\n\uFEFF")) {
				text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
			out.WriteString(text)
		}
		out.WriteByte('\n')
	}
	return out.Bytes()
}

// IsLiteral reports whether a cell of the column is a number, a truth value,
// a list or an object, which JSON and YAML write without quotes.
func (c Column) IsLiteral(cell Cell) bool {
	switch {
	case c.Array || cell.Kind == String:
		return false
	case cell.Kind == Document:
		return json.Valid([]byte(cell.Text)) && cell.Text != "null"
	case c.Type == Bool:
		return cell.Text == "true" || cell.Text == "false" || IsNumber(cell.Text)
	}
	return (cell.Kind == Number || c.Type == Integer || c.Type == Decimal || c.Type == Untyped) && IsNumber(cell.Text)
}

// JSON writes a cell of the column as JSON.
func (c Column) JSON(cell Cell) string {
	switch {
	case cell.Kind == Null:
		return "null"
	case c.IsLiteral(cell):
		return gjson.Get(cell.Text, "@ugly").Raw
	}
	return QuoteJSON(cell.Text)
}

// QuoteJSON returns text as a JSON string.
func QuoteJSON(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
