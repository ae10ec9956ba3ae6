package mask

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// document masks a JSON object or array, and leaves all else in it byte for byte. It reports false for any other text.
func (m *Masker) document(text []byte) (masked []byte, isJSON bool) {
	const deepest = 200
	w := walk{Masker: m, text: string(text)}
	top := gjson.Parse(w.text)
	if top.Type != gjson.JSON || !gjson.Valid(w.text) {
		return nil, false
	}
	top.Index = len(w.text) - len(strings.TrimLeft(w.text, " \t\r\n"))
	if !w.visit(top, nil, false, deepest) {
		return nil, false
	} else if w.out == nil {
		return text, true
	}
	return append(w.out, text[w.done:]...), true
}

type walk struct {
	*Masker
	text string
	out  []byte
	done int // how much of the text is in out
}

// visit masks a value if it is within a field to be masked. It reports false if that is nested too deep.
func (w *walk) visit(value gjson.Result, path []string, within bool, depth int) bool {
	if value.Type != gjson.JSON {
		w.scalar(value, within)
		return true
	} else if depth == 0 {
		return false
	}
	isObject := value.IsObject()
	for key, member := range value.ForEach {
		inner, wanted := path, within
		if isObject {
			inner = append(path, key.Str) //nolint:gocritic // siblings take turns in the same place
			wanted = w.wantsField(inner...) || within
			w.scalar(key, false)
		}
		if !w.visit(member, inner, wanted, depth-1) {
			return false
		}
	}
	return true
}

func (w *walk) scalar(value gjson.Result, wanted bool) {
	text := value.Str
	if value.Type == gjson.Number {
		text = value.Raw
	} else if value.Type != gjson.String {
		return
	}
	masked := text
	if wanted {
		masked = w.standIn(text, value.Type == gjson.Number)
	} else if nested, isJSON := w.nested(text); isJSON {
		masked = string(nested)
	} else if slices.ContainsFunc(w.here, func(r *rule) bool { return r.pattern != nil }) {
		masked = string(w.patterns([]byte(text)))
	}
	if masked == text {
		return
	}
	if w.out = append(w.out, w.text[w.done:value.Index]...); value.Type == gjson.Number && gjson.Valid(masked) {
		w.out = append(w.out, masked...)
	} else {
		w.out = gjson.AppendJSONString(w.out, masked)
	}
	w.done = value.Index + len(value.Raw)
}

// nested masks a document that has been put in a string, as envelopes do.
func (w *walk) nested(text string) ([]byte, bool) {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil, false
	}
	return w.document([]byte(text))
}
