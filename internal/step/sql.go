package step

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

func (t *Trial) sql(ctx context.Context, sql *spec.SQL) bool {
	t.logf("%s> %s\n", sql.On, strings.TrimSpace(sql.Text))
	got := table.NewSpool(t.scratch())
	got.Limit = t.Test.MaxOutput
	defer got.Close()
	err := t.query(ctx, sql, got)
	refusal, refused := errors.AsType[*service.Refusal](err)
	if refused {
		t.noteText(Outcome, refusal.Error()+"\n")
	} else if t.noteText(Outcome, "no error\n"); err == nil && sql.Table == nil && len(got.Header.Columns) > 0 {
		err = t.noteRows(ctx, Result, got, table.Options{})
	}
	switch {
	case refused && sql.Error != nil:
		t.checkRefusal(sql.Error, refusal)
	case refused:
		t.logf("%v\n", refusal)
		t.fail(t.step.Pos, "the SQL failed", "", strings.TrimSpace(refusal.Error()+"\n\n"+pointAt(sql.Text, refusal.Offset)))
		return sql.Table != nil && t.step.Save == nil && t.Notes == nil // then it was a check
	case err != nil:
		t.Env.Service(sql.On).Disconnect()
		t.cutShort("the SQL", cmp.Or(context.Cause(ctx), err), "")
		return false
	case sql.Error != nil:
		t.fail(sql.Error[0].Pos, "the SQL did not fail", "want an error", "")
	case sql.Table != nil && len(got.Header.Columns) == 0:
		t.fail(sql.Table.Pos, "the SQL returns no result", "there is nothing to compare this with; use SELECT or RETURNING", "")
	case sql.Table != nil:
		t.checkTable(ctx, sql.Table, got, record.CSV)
	}
	return t.save(result{rows: got})
}

func (t *Trial) query(ctx context.Context, sql *spec.SQL, result *table.Spool) error {
	session, err := t.Env.Service(sql.On).Session(ctx)
	if err != nil {
		return err
	}
	return session.Stream(ctx, sql.Text, t.cells(sql.Args), result)
}

func (t *Trial) cells(args []spec.Value) []table.Cell {
	cells := make([]table.Cell, len(args))
	for i, arg := range args {
		cells[i] = arg.Cell(t.Env.Resolve)
	}
	return cells
}

// checkRefusal takes the SQLSTATE in place of the whole message.
func (t *Trial) checkRefusal(checks []spec.TextCheck, refusal *service.Refusal) {
	checks = slices.DeleteFunc(slices.Clone(checks), func(check spec.TextCheck) bool {
		return check.Match == spec.Equals && refusal.Code != "" && check.Want.Expand(t.Env.Resolve) == refusal.Code
	})
	before := len(t.Problems)
	t.checkText("the error", checks, []byte(refusal.Message))
	for i := before; i < len(t.Problems) && refusal.Code != ""; i++ {
		t.Problems[i].Detail += "\n\nIts SQLSTATE is " + refusal.Code + "."
	}
}

// pointAt shows a place in SQL, unless it is just the start.
func pointAt(sql string, offset int) string {
	if strings.TrimSpace(sql[:offset]) == "" {
		return ""
	}
	start := strings.LastIndexByte(sql[:offset], '\n') + 1
	line, _, _ := strings.Cut(sql[start:], "\n")
	return line + "\n" + strings.Repeat(" ", diag.Pos{}.After(sql[start:offset]).Column) + "^"
}
