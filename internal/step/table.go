package step

import (
	"cmp"
	"context"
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
func (t *Trial) checkTable(ctx context.Context, check *spec.TableCheck, got table.Table, usual record.Format) {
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
	diff, err := table.Compare(ctx, want, got, check.Options)
	switch {
	case ctx.Err() != nil:
		t.cutShort("comparing rows", context.Cause(ctx), "")
	case err == nil && diff.Equal() && !missing:
		t.Changes.Matched = append(t.Changes.Matched, check.Golden)
	case t.Update && check.Golden != "":
		t.updateGolden(ctx, check, want, got, format)
	case t.Update:
		t.updateRows(ctx, check, want, got, diff, err)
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
	// In a table of one column, a blank line may be a NULL or nothing.
	if n := len(t.Rows); err == nil && format != record.JSONL && len(t.Columns) == 1 && n > 0 && t.Rows[n-1][0].Kind == table.Null {
		err = diag.At(path, n+1).Errorf("this blank line could be a NULL or nothing; remove it or, for a NULL, move it up or use JSON Lines")
	}
	return t, err
}

func (t *Trial) updateGolden(ctx context.Context, check *spec.TableCheck, old, got table.Table, format record.Format) {
	// An ignored column that the file has stays in it.
	options := check.Options
	options.Ignore = slices.DeleteFunc(slices.Clone(options.Ignore), func(name string) bool { return record.Find(old.Names(), name) != nil })
	selected, err := options.Select(got)
	// Against itself, a result differs only in the columns that the options wrongly name.
	if _, shapeErr := table.Compare(ctx, selected, got, check.Options); cmp.Or(err, shapeErr) != nil && len(got.Columns) > 0 {
		t.fail(check.Pos, "columns differ", cmp.Or(err, shapeErr).Error(), "")
		return
	}
	if len(selected.Columns) == 1 && format != record.JSONL {
		if !check.Options.Ordered {
			selected.Rows = slices.SortedStableFunc(slices.Values(selected.Rows), func(a, b []table.Cell) int { return int(min(a[0].Kind, 1)) - int(min(b[0].Kind, 1)) })
		}
		if n := len(selected.Rows); n > 0 && selected.Rows[n-1][0].Kind == table.Null {
			t.abort(check.Pos, errors.New("a last NULL in one column would be a blank line; give the golden file the ending .jsonl"))
			return
		}
	}
	t.rewriteGolden(check.Pos, check.Golden, selected.Encode(format))
}

// rewriteGolden leaves alone a file that is more than an expectation.
func (t *Trial) rewriteGolden(pos diag.Pos, path string, content []byte) {
	switch {
	case record.Ext(path) != strings.ToLower(filepath.Ext(path)):
		t.abort(pos, fmt.Errorf("%s is compressed, so --update cannot rewrite it", diag.Rel(path)))
	case slices.Contains(t.Test.Inputs(), path):
		t.abort(pos, fmt.Errorf("%s is an input of the test, so --update will not rewrite it", diag.Rel(path)))
	default:
		t.Changes.Goldens = append(t.Changes.Goldens, Golden{path, content})
	}
}

func (t *Trial) updateRows(ctx context.Context, check *spec.TableCheck, want, got table.Table, diff table.Diff, shapeErr error) {
	if shapeErr != nil {
		// The query has other columns now, so every row is replaced.
		if diff, shapeErr = table.Compare(ctx, table.Table{}, got, check.Options); shapeErr != nil {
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
