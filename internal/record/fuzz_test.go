package record

import (
	"bytes"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/property"
)

// Each record is a later part of the text, and has a field for each name.
func FuzzReader(f *testing.F) {
	for _, text := range []string{"a,b\r\n1,\"x\"\"\n\"\n\n,\n", "\uFEFFA title;;\n\nid;b c\n1;2;;\n", "sep=|\na|b\n1|\"", "a\tb\n1\t\n", "{\"a\": 1}\n\n[]"} {
		for kind := range uint8(6) {
			f.Add(text, kind)
		}
	}
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		format := Format(Formats[kind%3])
		r := NewPrintedReader(strings.NewReader(text), "f", format, nil, false)
		if kind%6 >= 3 {
			r = NewSavedReader(strings.NewReader(text), "f", format, []string{"id"})
		}
		for r.Scan() {
			var found bool
			if _, text, found = strings.Cut(text, string(r.Raw())); !found || len(r.Raw()) == 0 {
				t.Fatalf("line %d is not in the text: %q", r.Line(), r.Raw())
			}
			for i := range r.Names {
				if one, all := r.Field(i), r.Fields(); !bytes.Equal(one, all[i].Text) {
					t.Fatalf("field %d of line %d is both %q and %q", i, r.Line(), one, all[i].Text)
				}
			}
		}
		property.Placed(t, r.Err())
	})
}
