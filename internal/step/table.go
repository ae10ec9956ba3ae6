package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// checkTable compares a result with rows, a golden file or an oracle. usual is the format of a file whose name tells none.
func (t *Trial) checkTable(ctx context.Context, check *spec.TableCheck, got table.Source, usual record.Format) {
	if err := t.checkRows(ctx, check, got, usual); err != nil {
		t.cutShort("reading the rows", err, "")
	}
}

// checkRows is checkTable, but returns the error of a result that cannot be read.
func (t *Trial) checkRows(ctx context.Context, check *spec.TableCheck, got table.Source, usual record.Format) (err error) {
	if err := t.noteRows(ctx, Result, got, check.Options); err != nil || t.onlyNotes() {
		return err
	}
	var want table.Source = check.Rows(t.Env.Resolve)
	title, format, missing := "rows differ", cmp.Or(record.FormatOf(check.Golden), usual), false
	var golden *table.Records
	switch {
	case check.Oracle != nil:
		answer := t.consult(ctx, check.Oracle, Result)
		if answer == nil {
			return nil
		}
		defer answer.Close()
		want, title = answer.Rows, "rows differ from the oracle's"
	case check.Golden != "":
		title += " from " + diag.Rel(check.Golden)
		golden, err = table.File{Path: check.Golden, Format: format, Saved: true, Wanted: got.Head().Names()}.Records()
		if missing = t.Update && errors.Is(err, fs.ErrNotExist); err == nil {
			want = golden
		} else if !missing {
			t.abort(check.Pos, err)
			return nil
		}
	case t.Update:
		if got, err = table.Collect(ctx, got); err != nil {
			return err
		}
	}
	options := check.Options
	options.Scratch = t.scratch()
	diff, err := table.Compare(ctx, want, got, options)
	if golden != nil && err == nil && !diff.Equal() {
		if respelled := dataset.Respell(golden, got.Head()); respelled != nil {
			diff, err = table.Compare(ctx, respelled, got, options)
		}
	}
	unread, _ := errors.AsType[*table.SourceError](err)
	_, misshapen := errors.AsType[*table.ShapeError](err)
	switch {
	case ctx.Err() != nil:
		t.cutShort("comparing rows", context.Cause(ctx), "")
	case unread != nil && !unread.Wanted:
		return unread.Err
	case unread != nil && check.Oracle != nil:
		t.abort(check.Pos, fmt.Errorf("the oracle failed\n%w", err))
	case err != nil && !misshapen:
		t.abort(check.Pos, err)
	case err == nil && diff.Equal() && !missing:
		t.Changes.Matched = append(t.Changes.Matched, check.Golden)
	case t.Update && check.Golden != "":
		return t.updateGolden(ctx, check, want.Head(), got, format)
	case t.Update && check.Oracle == nil:
		t.updateRows(ctx, check, want.(table.Table), got, diff, err)
	case err != nil:
		t.fail(check.Pos, "columns differ", err.Error(), "")
	case golden != nil:
		t.fail(check.Pos, title, diff.Summary(), strings.TrimSuffix(diff.String()+"\n"+dataset.Doubt(golden, diff), "\n"))
	default:
		t.fail(check.Pos, title, diff.Summary(), diff.String())
	}
	return nil
}

func (t *Trial) updateGolden(ctx context.Context, check *spec.TableCheck, old table.Table, result table.Source, format record.Format) error {
	if info, err := os.Stat(check.Golden); err == nil && info.IsDir() {
		t.abort(check.Pos, fmt.Errorf("%s is a folder of parts, so --update cannot rewrite it", diag.Rel(check.Golden)))
		return nil
	}
	got, err := table.Collect(ctx, result)
	if err != nil {
		return err
	}
	// An ignored column that the file has stays in it.
	options := check.Options
	options.Ignore = slices.DeleteFunc(slices.Clone(options.Ignore), func(name string) bool { return record.Find(old.Names(), name) != nil })
	selected, err := options.Select(got)
	// Against itself, a result differs only in the columns that the options wrongly name.
	if _, shapeErr := table.Compare(ctx, selected, got, check.Options); cmp.Or(err, shapeErr) != nil && len(got.Columns) > 0 {
		t.fail(check.Pos, "columns differ", cmp.Or(err, shapeErr).Error(), "")
		return nil
	}
	if len(selected.Columns) == 1 && format != record.JSONL {
		if !check.Options.Ordered && check.Options.OrderedBy == nil {
			selected.Rows = slices.SortedStableFunc(slices.Values(selected.Rows), func(a, b []table.Cell) int { return int(min(a[0].Kind, 1)) - int(min(b[0].Kind, 1)) })
		}
		if n := len(selected.Rows); n > 0 && selected.Rows[n-1][0].Kind == table.Null {
			t.abort(check.Pos, errors.New("a last NULL in one column would be a blank line; give the golden file the ending .jsonl"))
			return nil
		}
	}
	t.rewriteGolden(check.Pos, check.Golden, selected.Encode(format))
	return nil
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

func (t *Trial) updateRows(ctx context.Context, check *spec.TableCheck, want table.Table, got table.Source, diff table.Diff, shapeErr error) {
	if shapeErr != nil || check.Options.OrderedBy != nil {
		// The query has other columns now, or an order that no edit of single rows would keep, so every row is replaced.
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
