package message

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/table"
)

// Anything nested deeper is one value.
const maxDepth = 64

func isJSON(body string) bool {
	text := strings.TrimLeft(body, " \t\r\n")
	return text != "" && (text[0] == '{' || text[0] == '[') && gjson.Valid(body)
}

// jsonRewriter copies a document up to each value that changes.
type jsonRewriter struct {
	document string
	visit    Visitor
	out      strings.Builder
	copied   int
}

func rewriteJSON(document string, visit Visitor) string {
	r := jsonRewriter{document: document, visit: visit}
	if r.value("$", "", gjson.Parse(document), 0); r.copied == 0 {
		return document
	}
	return r.out.String() + document[r.copied:]
}

func (r *jsonRewriter) value(path, name string, value gjson.Result, depth int) {
	members := 0
	if value.Type == gjson.JSON && depth < maxDepth {
		for key, member := range value.ForEach {
			switch members++; {
			case key.Type != gjson.String:
				r.value(path+"["+strconv.Itoa(members-1)+"]", name, member, depth+1)
			case key.Str == "" || strings.ContainsAny(key.Str, ".[]*' "):
				r.value(path+"["+strconv.Quote(key.Str)+"]", key.Str, member, depth+1)
			default:
				r.value(path+"."+key.Str, key.Str, member, depth+1)
			}
		}
	}
	if members > 0 {
		return
	}
	raw := strings.TrimRight(value.Raw, " \t\r\n")
	field := Field{Path: path, Name: name, Value: value.Str}
	if field.Literal = value.Type != gjson.String; field.Literal {
		field.Value = gjson.Get(raw, "@ugly").Raw
	}
	changed := r.visit(field)
	if changed.Value == field.Value && changed.Literal == field.Literal {
		return
	} else if !changed.Literal || !gjson.Valid(changed.Value) {
		changed.Value = table.QuoteJSON(changed.Value)
	}
	r.out.WriteString(r.document[r.copied:value.Index] + changed.Value)
	r.copied = value.Index + len(raw)
}
