package table

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// appendJSON appends a cell as JSON with sorted keys and exact numbers. Text
// that is not JSON is a JSON string.
func appendJSON(key []byte, cell Cell, t Type) []byte {
	isText := cell.Kind == String || cell.Kind == Quoted && t == Mixed
	if isText || !gjson.Valid(cell.Text) {
		return strconv.AppendQuote(key, cell.Text)
	}
	return appendDocument(key, gjson.Parse(cell.Text))
}

// SameJSON reports whether two documents have the same value.
func SameJSON(a, b string) bool {
	return bytes.Equal(appendDocument(nil, gjson.Parse(a)), appendDocument(nil, gjson.Parse(b)))
}

// CellOfJSON returns a JSON value as a cell.
func CellOfJSON(text string) Cell { return cellOf(gjson.Parse(text)) }

func appendDocument(key []byte, value gjson.Result) []byte {
	switch {
	case value.IsObject():
		members := map[string]gjson.Result{}
		for name, member := range value.ForEach {
			members[name.Str] = member
		}
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(members)) {
			key = append(appendDocument(strconv.AppendQuote(key, name), members[name]), ',')
		}
		return append(key, '}')
	case value.IsArray():
		key = append(key, '[')
		for _, element := range value.ForEach {
			key = append(appendDocument(key, element), ',')
		}
		return append(key, ']')
	case value.Type == gjson.String:
		return strconv.AppendQuote(key, value.Str)
	case value.Type == gjson.Number:
		if number, ok := appendNumber(key, strings.TrimSpace(value.Raw)); ok {
			return number
		}
	}
	return append(key, strings.TrimSpace(value.Raw)...)
}

// cellOf returns a JSON value as a cell.
func cellOf(value gjson.Result) Cell {
	switch value.Type {
	case gjson.Null:
		return Cell{}
	case gjson.String:
		return Cell{value.Str, String}
	case gjson.Number:
		return Cell{value.Raw, Number}
	default:
		return Cell{value.Raw, Document}
	}
}

// appendArray appends an array of t, written as a list or in SQL's braces.
func (t Type) appendArray(key []byte, cell Cell) ([]byte, bool) {
	if cell.Kind == Document && strings.HasPrefix(cell.Text, "[") {
		return t.appendList(key, gjson.Parse(cell.Text)), true
	}
	key, rest, ok := t.appendBraces(key, cell.Text)
	return key, ok && rest == ""
}

func (t Type) appendList(key []byte, list gjson.Result) []byte {
	key = append(key, '[')
	for _, element := range list.ForEach {
		if element.IsArray() && t != JSON {
			key = t.appendList(key, element)
		} else {
			key = t.appendElement(key, cellOf(element))
		}
	}
	return append(key, ']')
}

func (t Type) appendElement(key []byte, cell Cell) []byte {
	return strconv.AppendQuote(key, string(Column{Type: t}.appendKey(nil, cell)))
}

func (t Type) appendBraces(key []byte, text string) (_ []byte, rest string, ok bool) {
	if text, ok = strings.CutPrefix(text, "{"); !ok {
		return key, "", false
	}
	key = append(key, '[')
	if rest, empty := strings.CutPrefix(text, "}"); empty {
		return append(key, ']'), rest, true
	}
	for {
		if text = strings.TrimLeft(text, " "); strings.HasPrefix(text, "{") {
			key, text, ok = t.appendBraces(key, text)
		} else {
			var element Cell
			element, text = cutElement(text)
			key = t.appendElement(key, element)
		}
		if !ok || text == "" || text[0] != ',' && text[0] != '}' {
			return key, "", false
		}
		if text[0] == '}' {
			return append(key, ']'), text[1:], true
		}
		text = text[1:]
	}
}

// cutElement reads one element of an array in braces.
func cutElement(text string) (Cell, string) {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text, ",}")
		if end < 0 {
			return Cell{}, ""
		}
		word := strings.TrimRight(text[:end], " ")
		if strings.EqualFold(word, "null") {
			return Cell{}, text[end:]
		}
		return Cell{word, Bare}, text[end:]
	}
	var element strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return Cell{element.String(), Bare}, text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		element.WriteByte(text[i])
	}
	return Cell{}, ""
}
