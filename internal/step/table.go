package step

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// checkTable compares a result with rows or a golden file. usual is the format of a file whose name tells none.
func (t *Trial) checkTable(check *spec.TableCheck, got table.Table, usual record.Format) {
	want, title := check.Rows(t.Env.Resolve), "rows differ"
	format := cmp.Or(record.FormatOf(check.Golden), usual)
	var err error
	if check.Golden != "" {
		title += " from " + diag.Rel(check.Golden)
		want, err = readGolden(check.Golden, format, got.Names())
		if err != nil && (!t.Update || !errors.Is(err, fs.ErrNotExist)) {
			t.abort(check.Pos, err)
			return
		}
	}
	missing := err != nil
	diff, err := table.Compare(want, got, check.Options)
	switch {
	case err == nil && diff.Equal() && !missing:
	case t.Update && check.Golden != "":
		t.updateGolden(check, got, format)
	case t.Update:
		t.updateRows(check, want, got, diff, err)
	case err != nil:
		t.fail(check.Pos, "columns differ", err.Error(), "")
	default:
		t.fail(check.Pos, title, diff.Summary(), diff.String())
	}
}

func readGolden(path string, format record.Format, names []string) (table.Table, error) {
	file, err := record.Open(path)
	if err != nil {
		return table.Table{}, err
	}
	defer file.Close()
	t, err := table.Read(record.NewSavedReader(file, path, format, names), format)
	// A separator at the end of each line is no column.
	if last := len(t.Columns) - 1; last > 0 && t.Columns[last].Name == "" && !slices.Contains(names, "") &&
		!slices.ContainsFunc(t.Rows, func(row []table.Cell) bool { return row[last].Kind != table.Null }) {
		t.Columns = t.Columns[:last]
		for i, row := range t.Rows {
			t.Rows[i] = row[:last]
		}
	}
	return t, err
}

func (t *Trial) updateGolden(check *spec.TableCheck, got table.Table, format record.Format) {
	// Against itself, a result differs only in the columns that the options wrongly name.
	selected, err := check.Options.Select(got)
	if _, shapeErr := table.Compare(selected, got, check.Options); cmp.Or(err, shapeErr) != nil && len(got.Columns) > 0 {
		t.fail(check.Pos, "columns differ", cmp.Or(err, shapeErr).Error(), "")
		return
	}
	if record.Ext(check.Golden) != strings.ToLower(filepath.Ext(check.Golden)) {
		t.abort(check.Pos, fmt.Errorf("%s is compressed, so --update cannot rewrite it", diag.Rel(check.Golden)))
		return
	}
	t.Changes.Goldens = append(t.Changes.Goldens, Golden{check.Golden, selected.Encode(format)})
}

func (t *Trial) updateRows(check *spec.TableCheck, want, got table.Table, diff table.Diff, shapeErr error) {
	if shapeErr != nil {
		// The query has other columns now, so every row is replaced.
		if diff, shapeErr = table.Compare(table.Table{}, got, check.Options); shapeErr != nil {
			t.fail(check.Pos, "columns differ", shapeErr.Error(), "")
			return
		}
		diff = diff.Replacing(len(want.Rows))
	}
	edit, err := check.Edit(diff)
	if err != nil {
		t.abort(check.Pos, err)
		return
	}
	t.Changes.Rows = append(t.Changes.Rows, edit)
}
