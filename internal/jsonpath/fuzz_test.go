package jsonpath

import (
	"encoding/json/jsontext"
	"strings"
	"testing"
)

// A path leads to JSON, and a document is a part of itself.
func FuzzPath(f *testing.F) {
	for _, path := range []string{"$", "$.a[-1]['b c']", `$["a"][*].length()`, "$.a[2]", "$..a"} {
		f.Add(path, ` {"a": [[1.0e3, null], {"b c": "\u00e9"}]}`)
	}
	f.Fuzz(func(t *testing.T, text, document string) {
		path, err := Parse(text)
		found, ok := path.Find(document)
		if err != nil || !jsontext.Value(document).IsValid() {
			return
		} else if ok && !jsontext.Value(found).IsValid() {
			t.Fatalf("found %q", found)
		}
		hasPaths := strings.Contains(document, `"$`) || strings.Contains(document, `"\u0024`)
		if differences := append(Differences(document, document), Extras(document, document)...); !hasPaths && len(differences) > 0 {
			t.Fatal(differences)
		}
	})
}
