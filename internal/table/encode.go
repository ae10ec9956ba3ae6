package table

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/record"
)

// Encode writes the table so that reading it gives an equal one.
func (t Table) Encode(format record.Format) []byte {
	var out bytes.Buffer
	_ = Write(context.Background(), &out, t, format) // neither side can fail
	return out.Bytes()
}

// Write is Encode for any source.
func Write(ctx context.Context, w io.Writer, source Source, format record.Format) error {
	e := NewEncoder(source.Head().Columns, format)
	text := e.AppendHeader(nil)
	err := Each(ctx, source, func(row []Cell) (err error) {
		if text = e.AppendRow(text, row); len(text) >= bufferSize {
			_, err = w.Write(text)
			text = text[:0]
		}
		return err
	})
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// An Encoder writes rows as lines of text.
type Encoder struct {
	Separator byte
	columns   []Column
	keys      []string // for JSON Lines
}

// NewEncoder returns an encoder for rows of the columns.
func NewEncoder(columns []Column, format record.Format) Encoder {
	e := Encoder{Separator: format.Separator(), columns: columns}
	for i := 0; i < len(columns) && format == record.JSONL; i++ {
		e.keys = append(e.keys, QuoteJSON(columns[i].Name)+":")
	}
	return e
}

// AppendHeader appends the line of names, if the format has one.
func (e Encoder) AppendHeader(out []byte) []byte {
	if e.keys != nil || len(e.columns) == 0 {
		return out
	}
	header := make([]Cell, len(e.columns))
	for i, column := range e.columns {
		header[i] = Cell{column.Name, Bare}
	}
	return e.AppendRow(out, header)
}

// AppendRow appends one line.
func (e Encoder) AppendRow(out []byte, row []Cell) []byte {
	if e.keys != nil {
		out = append(out, '{')
	}
	for i, cell := range row {
		if i > 0 {
			out = append(out, e.Separator)
		}
		switch {
		case e.keys != nil:
			out = e.columns[i].appendJSON(append(out, e.keys[i]...), cell)
		case cell.Kind != Null && needsQuotes(cell.Text):
			out = append(append(append(out, '"'), strings.ReplaceAll(cell.Text, `"`, `""`)...), '"')
		default:
			out = append(out, cell.Text...)
		}
	}
	if e.keys != nil {
		out = append(out, '}')
	}
	return append(out, '\n')
}

// 0xEF begins a byte order mark.
var special = [256]bool{',': true, ';': true, '|': true, '\t': true, '"': true, '\r': true, '\n': true, 0xEF: true}

// needsQuotes also holds for what would end the data of a COPY.
func needsQuotes(text string) bool {
	for i := range len(text) {
		if special[text[i]] && (text[i] != 0xEF || strings.HasPrefix(text[i:], "\uFEFF")) {
			return true
		}
	}
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	return text == "" || text == `\.` || unicode.IsSpace(first) || unicode.IsSpace(last)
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
func (c Column) JSON(cell Cell) string { return string(c.appendJSON(nil, cell)) }

func (c Column) appendJSON(out []byte, cell Cell) []byte {
	switch {
	case cell.Kind == Null:
		return append(out, "null"...)
	case !c.IsLiteral(cell):
		return appendQuoted(out, cell.Text)
	case cell.Kind == Document:
		return append(out, gjson.Get(cell.Text, "@ugly").Raw...)
	}
	return append(out, cell.Text...)
}

// QuoteJSON returns text as a JSON string.
func QuoteJSON(text string) string { return string(appendQuoted(nil, text)) }

func appendQuoted(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), text...), '"')
	}
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return buffer.Bytes()[:buffer.Len()-1]
}
