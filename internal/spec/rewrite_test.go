package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/table"
)

var layouts = []string{
	"    expect:\n      rows: [] # one\n",
	"    expect: {rows: [[a, 1], ['b]', 2]], ordered: true} # one\n",
	"    expect:\n      rows:\n      - [a, 1] # one\n      # two\n      - - \"# b\" # three\n        - 2\n      ordered: true\n",
	"    expect:\n      rows:\n        - text: it's\n          json: 1 # one\n\n        - {json: [2], text: a}\n",
	"    expect:\n      rows:\n        [ # one\n          [a, 1], # two\n          [a, 1]\n        ]\n",
}

func TestUpdatedRowsPass(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.trial.yaml")
	property.Check(t, func(t *rapid.T) {
		source := "# é\nsteps:\n  - run: x\n    output: csv\n" + rapid.SampledFrom(layouts).Draw(t, "layout") + rapid.SampledFrom([]string{"", "  - run: y # last"}).Draw(t, "end")
		source = rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "mark") + strings.ReplaceAll(source, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline"))
		text := rapid.OneOf(rapid.SampledFrom([]string{"a", "", "null", "~", "-", "007", "${a.b}", "$${a.b}", "a: b", "x #y"}), rapid.String())
		json := rapid.SampledFrom([]string{"1", "[2]", `"text"`, `"12"`, `{"a": {"b": null}, "c": "${d.e}"}`, "null", "true", `["\/"]`})
		got := table.Table{Columns: []table.Column{{Name: "text", Type: table.Text}, {Name: "json", Type: table.JSON}}}
		got.Rows = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) []table.Cell {
			return []table.Cell{{Text: text.Draw(t, "text"), Kind: table.Bare}, {Text: json.Draw(t, "json"), Kind: table.Document}}
		}), 0, 5).Draw(t, "rows")

		compare := func(source string) (*TableCheck, table.Diff) {
			if err := os.WriteFile(path, []byte(source), 0o644); err != nil {
				t.Fatal(err)
			}
			tests, err := Load([]string{path}, "")
			if err != nil {
				t.Fatalf("%v\n%s", err, source)
			}
			check := tests[0].Steps[0].Run.Table
			diff, err := table.Compare(t.Context(), check.Rows(nil), got, check.Options)
			if err != nil {
				t.Fatalf("%v\n%s", err, source)
			}
			return check, diff
		}
		check, diff := compare(source)
		edit, err := check.Edit(diff)
		if err != nil {
			t.Fatal(err)
		}
		rewritten, err := Rewrite([]RowsEdit{edit})
		if err != nil {
			t.Fatalf("%v\n%s", err, source)
		}
		if _, diff = compare(string(rewritten)); !diff.Equal() {
			t.Fatalf("%s\n%s", rewritten, diff)
		}
		for _, comment := range []string{"# é", "# one", "# two", "# three", "# last"} {
			if strings.Count(string(rewritten), comment) != strings.Count(source, comment) {
				t.Fatalf("%s is lost or repeated:\n%s", comment, rewritten)
			}
		}
	})
}
