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
	return &session{conn}, err
}

// Insert binds many rows to each statement, which halves the time.
func (s *session) Insert(ctx context.Context, name string, rows table.Source) error {
	columns := rows.Head().Columns
	batch := max(256/len(columns), 1)
	values := "(?" + strings.Repeat(",?", len(columns)-1) + ")"
	// A statement has no way to leave out its last rows, so it is told how many count.
	stmt, _, err := s.conn.Prepare("insert into " + name + " select * from (values " + values + strings.Repeat(","+values, batch-1) + ") limit ?")
	if err != nil {
		return err
	}
	defer stmt.Close()
	bound := 0
	flush := func() error {
		count := bound / len(columns)
		bound = 0
		return cmp.Or(stmt.BindInt(batch*len(columns)+1, count), stmt.Exec())
	}
	err = table.Each(ctx, rows, func(row []table.Cell) error {
		for i, cell := range row {
			bound++
			if err := bindTyped(stmt, bound, columns[i].Type, cell); err != nil {
				return err
			}
		}
		if bound < batch*len(columns) {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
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
