package sqlite

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/table"
)

// Open opens a database that is no service: a file, which it creates, or ":memory:".
func Open(path string) (service.Session, error) {
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	return &session{conn}, conn.CreateCollation(ByTime, compareTimes)
}

// Insert binds many rows to each statement, as running one costs more than a row does.
func (s *session) Insert(ctx context.Context, name string, rows table.Source) error {
	columns := rows.Head().Columns
	batch := max(256/len(columns), 1)
	values := "(?" + strings.Repeat(",?", len(columns)-1) + ")"
	stmt, _, err := s.conn.Prepare("insert into " + name + " values " + values + strings.Repeat(","+values, batch-1))
	if err != nil {
		return err
	}
	defer stmt.Close()
	bound := 0
	err = table.Each(ctx, rows, func(row []table.Cell) error {
		for i, cell := range row {
			bound++
			if err := bindTyped(stmt, bound, columns[i].Type, cell); err != nil {
				return err
			}
		}
		if bound %= batch * len(columns); bound > 0 {
			return nil
		}
		return stmt.Exec()
	})
	if err != nil || bound == 0 {
		return err
	}
	// The last batch is filled up with rows of the one before.
	return cmp.Or(stmt.Exec(), s.conn.Exec("delete from "+name+" where _rowid_ > last_insert_rowid() - "+strconv.Itoa(batch-bound/len(columns))))
}

func bindTyped(stmt *sqlite3.Stmt, param int, t table.Type, cell table.Cell) error {
	switch {
	case cell.Kind == table.Null:
		return stmt.BindNull(param)
	case t == table.Bool:
		return stmt.BindBool(param, cell.Text == "true")
	case t == table.Integer:
		whole, err := strconv.ParseInt(cell.Text, 10, 64)
		return cmp.Or(err, stmt.BindInt64(param, whole))
	case t == table.Decimal:
		value, _ := strconv.ParseFloat(cell.Text, 64) // out of range is infinite, as SQLite has it
		return stmt.BindFloat(param, value)
	}
	return stmt.BindText(param, cell.Text)
}
