package feed

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// members steps through the names and the raw values of a valid JSON object, and the offset of each value.
// Unlike gjson it parses no number, which for a time in nanoseconds would be a third of a replay's work.
type members struct {
	text        string
	name, value string
	start, end  int
}

func (m *members) next() bool {
	text := m.text
	open := m.end
	for ; open < len(text) && text[open] != '"'; open++ {
		if text[open] == '}' || text[open] == '[' {
			return false
		}
	}
	at := endOfString(text, open)
	if at >= len(text) {
		return false
	}
	m.name = text[open+1 : at-1]
	for at < len(text) && (text[at] == ':' || text[at] <= ' ') {
		at++
	}
	m.start = at
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			at = endOfString(text, at) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c <= ' '):
			m.value, m.end = text[m.start:at], at
			return true
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

// Members yields the names and the raw values of a valid JSON object.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(name, raw string) bool) {
		for m := (members{text: object}); m.next(); {
			name := m.name
			if strings.IndexByte(name, '\\') >= 0 {
				name = gjson.Parse(`"` + name + `"`).Str
			}
			if !yield(name, m.value) {
				return
			}
		}
	}
}

// endOfString returns the offset after the string that starts at open.
func endOfString(text string, open int) int {
	for at := open + 1; at < len(text); at++ {
		switch text[at] {
		case '"':
			return at + 1
		case '\\':
			at++
		}
	}
	return len(text)
}

// plainMember returns the text of an object's member, if that is a number or a string with no escape.
func plainMember(object, name string) (string, bool) {
	for m := (members{text: object}); m.next(); {
		if m.name != name || m.value == "" {
			continue
		} else if first := m.value[0]; first == '"' {
			return m.value[1 : len(m.value)-1], strings.IndexByte(m.value, '\\') < 0
		} else if first >= '0' && first <= '9' {
			return m.value, true
		}
		break
	}
	return "", false
}
