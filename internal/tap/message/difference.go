package message

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Difference is a path at which two messages differ. A side that lacks it is nil.
type Difference struct {
	Path      string
	Want, Got *Field
}

// Differences compares two lists that are in the order of their paths.
func Differences(want, got []Field) (found []Difference) {
	for len(want) > 0 || len(got) > 0 {
		switch {
		case len(got) == 0 || len(want) > 0 && want[0].Path < got[0].Path:
			found, want = append(found, Difference{want[0].Path, &want[0], nil}), want[1:]
		case len(want) == 0 || got[0].Path < want[0].Path:
			found, got = append(found, Difference{got[0].Path, nil, &got[0]}), got[1:]
		default:
			if want[0].Value != got[0].Value || want[0].Literal != got[0].Literal {
				found = append(found, Difference{want[0].Path, &want[0], &got[0]})
			}
			want, got = want[1:], got[1:]
		}
	}
	return found
}

// Describe words the difference, with a word for each side.
func (d Difference) Describe(want, got string) string {
	same := 0
	for d.Want != nil && d.Got != nil && same < min(len(d.Want.Value), len(d.Got.Value)) && d.Want.Value[same] == d.Got.Value[same] {
		same++
	}
	return fmt.Sprintf("%s: %s %s, %s %s", d.Path, want, d.Want.show(same), got, d.Got.show(same))
}

func (f Field) String() string { return f.Path + ": " + f.show(0) }

// show writes the part of a value that is around an offset.
func (f *Field) show(around int) string {
	const wide = 100
	if f == nil {
		return "nothing"
	}
	text := f.Value
	if around > wide {
		text = "…" + text[around-wide/2:]
	}
	if len(text) > wide+wide/2 {
		text = text[:wide+wide/2] + "…"
	}
	if f.Literal {
		return text
	}
	return strconv.Quote(text)
}

// Paths chooses fields. Each of its paths stands for all that is below it too, and [*] for any index.
type Paths struct {
	List    []string
	pattern *regexp.Regexp
}

var pathPattern = regexp.MustCompile(`^(?:body|path\[(?:\d+|\*)\]|(?:query|header|trailer|form)\..+|\$(?:[.\[].+)?|message\[(?:\d+|\*)\].*)$`)

// PathKinds says what a path may be.
const PathKinds = "a path such as $.id, query.NAME, header.NAME, form.NAME, path[2], message[0].1 or body"

// IsPath reports whether a field could have the path.
func IsPath(path string) bool { return pathPattern.MatchString(path) }

// NewPaths takes paths that pass [IsPath].
func NewPaths(paths []string) Paths {
	if len(paths) == 0 {
		return Paths{}
	}
	var patterns []string
	for _, path := range paths {
		if strings.HasPrefix(path, "header.") || strings.HasPrefix(path, "trailer.") {
			path = strings.ToLower(path)
		}
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(path), `\[\*\]`, `\[\d+\]`))
	}
	return Paths{paths, regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)(?:$|[.\[])`)}
}

// Has reports whether the field at a path is chosen.
func (p Paths) Has(path string) bool { return p.pattern != nil && p.pattern.MatchString(path) }
