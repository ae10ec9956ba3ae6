// Package jsonpath finds values in JSON, and says how one document differs from a part of another.
//
// Values stay text throughout, so a number keeps its digits.
package jsonpath

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Path leads from the top of a document to a value, as $.items[0].name does.
type Path []segment

type segment struct {
	key   string
	index int
	kind  segmentKind
}

type segmentKind uint8

const (
	byKey segmentKind = iota
	byIndex
	each
	length
)

var segmentPattern = regexp.MustCompile(`^(?:(\.length\(\))|(\[\*\])|\[(-?\d{1,9})\]|\['([^']*)'\]|\["([^"]*)"\]|\.([^.\[\]()*\s]+))`)

// Is reports whether text is meant as a path.
func Is(text string) bool {
	return text == "$" || strings.HasPrefix(text, "$.") || strings.HasPrefix(text, "$[")
}

// Parse reads a path.
func Parse(text string) (Path, error) {
	path := Path{}
	for rest := strings.TrimPrefix(text, "$"); rest != ""; {
		m := segmentPattern.FindStringSubmatch(rest)
		switch {
		case m == nil:
			return nil, fmt.Errorf("cannot read the path %s at %q; a path has .key, ['key'], [0], [-1], [*] and .length()", text, rest)
		case m[1] != "":
			path = append(path, segment{kind: length})
		case m[2] != "":
			path = append(path, segment{kind: each})
		case m[3] != "":
			index, _ := strconv.Atoi(m[3])
			path = append(path, segment{kind: byIndex, index: index})
		default:
			path = append(path, segment{key: m[4] + m[5] + m[6]})
		}
		rest = rest[len(m[0]):]
	}
	return path, nil
}

// Find returns the value at the path as JSON, if there is one.
func (p Path) Find(document string) (string, bool) {
	if len(p) == 0 {
		return strings.TrimSpace(document), true
	}
	value, first, rest := gjson.Parse(document), p[0], p[1:]
	if first.kind == byKey {
		if member, ok := memberOf(value, first.key); ok {
			return rest.Find(member.Raw)
		}
		return "", false
	} else if !value.IsArray() {
		return "", false
	}
	switch items := value.Array(); {
	case first.kind == length:
		return rest.Find(strconv.Itoa(len(items)))
	case first.kind == each:
		found := make([]string, len(items))
		for i, item := range items {
			var ok bool
			if found[i], ok = rest.Find(item.Raw); !ok {
				return "", false
			}
		}
		return "[" + strings.Join(found, ",") + "]", true
	case first.index >= -len(items) && first.index < len(items):
		return rest.Find(items[(first.index+len(items))%len(items)].Raw)
	}
	return "", false
}

func memberOf(object gjson.Result, key string) (member gjson.Result, found bool) {
	if object.IsObject() {
		for name, value := range object.ForEach {
			if name.Str == key {
				member, found = value, true
			}
		}
	}
	return member, found
}
