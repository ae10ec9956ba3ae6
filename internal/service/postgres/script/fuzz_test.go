package script

import (
	"io"
	"strings"
	"testing"
)

// Each statement is where it says that it is, after the one before.
func FuzzScanner(f *testing.F) {
	for _, statement := range statements {
		f.Add(statement[:min(len(statement), 200)] + "\n1\n\\.\nselect 2")
	}
	f.Fuzz(func(t *testing.T, text string) {
		scanner, end := NewScanner(strings.NewReader(text)), 0
		for {
			s, err := scanner.Next()
			if err == io.EOF {
				return
			} else if err != nil || s.Text == "" || s.Offset < end || !strings.HasPrefix(text[s.Offset:], s.Text) || s.Line != 1+strings.Count(text[:s.Offset], "\n") {
				t.Fatalf("after byte %d, got %+v: %v", end, s, err)
			}
			if end = s.Offset + len(s.Text); s.CopiesIn {
				scanner.SkipData()
			}
		}
	})
}
