package record

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		field := rapid.StringOfN(rapid.RuneFrom([]rune("aaa¬ ,\"\n")), 0, 12, -1)
		rows := rapid.SliceOf(rapid.SliceOfN(field, 3, 3)).Draw(t, "rows")
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll(append([][]string{{"a", "b", "c"}}, rows...)); err != nil {
			t.Fatal(err)
		}
		r := NewReader(iotest.OneByteReader(bytes.NewReader(text.Bytes())), "text", CSV)
		raw, read := slices.Clone(r.Header), [][]string{}
		for r.Scan() {
			raw, read = append(raw, r.Raw()...), append(read, []string{string(r.Field(0)), string(r.Field(1)), string(r.Fields()[2].Text)})
		}
		if r.Err() != nil || !bytes.Equal(raw, text.Bytes()) || !slices.EqualFunc(read, rows, slices.Equal) {
			t.Fatalf("read %q as %q: %v", text.Bytes(), read, r.Err())
		}
	})
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n\"1\n\",2\n1,2,3\n":                  "f:4:1: this row has 3 fields, but the header has 2",
		"a,b\n1,2\n1,\"2\n":                        "f:3:1: a quoted field never ends",
		"a,b\n" + strings.Repeat("x", MaxSize+100): "f:2:1: this record is longer than the limit of 16 MiB",
	} {
		r := NewSavedReader(strings.NewReader(text), "f", CSV, []string{"a"})
		for r.Scan() {
		}
		if r.Err() == nil || r.Err().Error() != want {
			t.Errorf("want %s, got %v", want, r.Err())
		}
	}
}
