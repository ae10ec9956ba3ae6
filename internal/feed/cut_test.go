package feed

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/record"
)

func TestCutAgreesWithFilteringEachSlice(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(cache.Variable, dir)
	store, err := cache.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	encoder, _ := zstd.NewWriter(nil)
	const header = "at\tx\ty\tpad\r\n"
	round := 0
	property.Check(t, func(t *rapid.T) {
		value, moment := rapid.SampledFrom([]string{"a", "b", "c", ""}), rapid.IntRange(0, 9)
		type row struct {
			at     int
			fields map[string]string
			raw    string
		}
		rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) row {
			r := row{at: moment.Draw(t, "at"), fields: map[string]string{"x": value.Draw(t, "x"), "y": value.Draw(t, "y")}}
			pad := strings.Repeat("-", rapid.SampledFrom([]int{0, 0, 0, 1, 70_000, 140_000}).Draw(t, "pad"))
			r.raw = fmt.Sprintf("%d\t%s\t%q\t%s\r\n", r.at, r.fields["x"], r.fields["y"], pad)
			return r
		}), 0, 12).Draw(t, "rows")
		text := header
		for _, r := range rows {
			text += r.raw
		}
		round++
		topic := Topic{Path: filepath.Join(dir, fmt.Sprint(round, ".tsv.zst")), Format: record.TSV, Time: "at"}
		if err := os.WriteFile(topic.Path, encoder.EncodeAll([]byte(text), nil), 0o644); err != nil {
			t.Fatal(err)
		}
		wanted := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *Slice {
			s := &Slice{Topics: []Topic{topic}}
			for _, field := range rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y"}), 0, 2).Draw(t, "fields") {
				s.Where = append(s.Where, Condition{Field: field, Values: rapid.SliceOfN(value, 1, 3).Draw(t, "values")})
			}
			if rapid.Bool().Draw(t, "timed") {
				s.Window = &Window{Time(moment.Draw(t, "from")) * 1e9, Time(moment.Draw(t, "to")) * 1e9}
			}
			return s
		}), 1, 8).Draw(t, "slices")
		files, err := Cut(t.Context(), store, wanted)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range wanted {
			want := ""
			for _, r := range rows {
				at := Time(r.at) * 1e9
				if (s.Window == nil || s.Window.From <= at && at < s.Window.To) &&
					!slices.ContainsFunc(s.Where, func(c Condition) bool { return !slices.Contains(c.Values, r.fields[c.Field]) }) {
					want += r.raw
				}
			}
			file, empty, err := files.Open(s)
			if err != nil {
				t.Fatal(err)
			}
			got, _ := io.ReadAll(file)
			if _ = file.Close(); empty != (want == "") || !empty && string(got) != header+want {
				t.Fatalf("%+v %v: want %.300q, got %.300q", s.Where, s.Window, want, got)
			}
		}
	})
}

func TestParseTime(t *testing.T) {
	want := Time(time.Date(2024, 5, 17, 14, 30, 0, 0, time.UTC).UnixNano())
	for _, text := range []string{
		"1715956200", "1715956200.000", "1715956200000", "1715956200000000", "1715956200000000000", "1.7159562E+12",
		"2024-05-17T16:30:00+02:00", "2024-05-17 14:30", "2024/05/17 14:30:00", "17.05.2024 14:30", "5/17/2024 2:30 PM",
		"17-May-2024 14:30", "May 17, 2024, 2:30:00 pm", "Fri, 17 May 2024 14:30:00 GMT",
	} {
		if got, err := ParseTime(text, ""); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "soon", "01/02/2024", "2024-02-30", "1.2.3", "12:30", "9999-01-01"} {
		if got, err := ParseTime(text, ""); err == nil {
			t.Errorf("%s: got %d", text, got)
		}
	}
}
