package jsonpath

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/table"
)

// Differences lists where got is not as want says. An object may have keys
// that want does not name. A list must have the same items, in the same order.
// A key of want that is a path stands for the value that it leads to.
func Differences(want, got string) []string {
	return differences(nil, "$", gjson.Parse(want), gjson.Parse(got))
}

func differences(found []string, at string, want, got gjson.Result) []string {
	switch {
	case want.IsObject() && (got.IsObject() || hasOnlyPaths(want)):
		for name, member := range want.ForEach {
			path, where := Path{{key: name.Str}}, at+"."+name.Str
			if parsed, err := Parse(name.Str); Is(name.Str) && err == nil {
				path, where = parsed, at+name.Str[1:]
			}
			if value, ok := path.Find(got.Raw); ok {
				found = differences(found, where, member, gjson.Parse(value))
			} else {
				found = append(found, fmt.Sprintf("%s: want %s, but it is absent", where, brief(member)))
			}
		}
	case want.IsArray() && got.IsArray():
		wants, gots := want.Array(), got.Array()
		if len(wants) != len(gots) {
			found = append(found, fmt.Sprintf("%s: want %s, got %d", at, diag.Count(len(wants), "item"), len(gots)))
		}
		for i := range min(len(wants), len(gots)) {
			found = differences(found, fmt.Sprintf("%s[%d]", at, i), wants[i], gots[i])
		}
	case !table.SameJSON(want.Raw, got.Raw):
		found = append(found, fmt.Sprintf("%s: want %s, got %s", at, brief(want), brief(got)))
	}
	return found
}

// Extras lists the keys that got has and want does not, which [Differences] allows.
func Extras(want, got string) (found []string) {
	var walk func(at string, want, got gjson.Result)
	walk = func(at string, want, got gjson.Result) {
		if want.IsObject() && got.IsObject() {
			for name, value := range got.ForEach {
				if member, wanted := memberOf(want, name.Str); wanted {
					walk(at+"."+name.Str, member, value)
				} else {
					found = append(found, fmt.Sprintf("%s.%s: want none, got %s", at, name.Str, brief(value)))
				}
			}
		} else if wants, gots := want.Array(), got.Array(); want.IsArray() && got.IsArray() {
			for i := range min(len(wants), len(gots)) {
				walk(fmt.Sprintf("%s[%d]", at, i), wants[i], gots[i])
			}
		}
	}
	walk("$", gjson.Parse(want), gjson.Parse(got))
	return found
}

func hasOnlyPaths(object gjson.Result) (only bool) {
	for name := range object.ForEach {
		if only = Is(name.Str); !only {
			break
		}
	}
	return only
}

func brief(value gjson.Result) string {
	const shown = 120
	return diag.Shorten(gjson.Get(value.Raw, "@ugly").Raw, shown)
}
