package sqlite

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/table"
)

// unresolvedVFS keeps a path as it is. A sealed sandbox's files are reached
// through a link in /proc whose target does not exist outside.
type unresolvedVFS struct{ vfs.VFSFilename }

func (unresolvedVFS) FullPathname(name string) (string, error) { return name, nil }

func init() { vfs.Register("seatrial", unresolvedVFS{vfs.Find("os").(vfs.VFSFilename)}) }

type session struct{ conn *sqlite3.Conn }

func (db *database) connect() (*session, error) {
	uri := url.URL{Scheme: "file", Path: db.path.Outside, RawQuery: "vfs=seatrial"}
	conn, err := sqlite3.OpenFlags(uri.String(), sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	// SQLite itself leaves foreign keys unchecked, and scripts rely on that; this build of it does not.
	_, keysErr := conn.Config(sqlite3.DBCONFIG_ENABLE_FKEY, false)
	if err := errors.Join(keysErr, conn.BusyTimeout(5*time.Second), fts5.Register(conn), rtree.Register(conn), conn.CreateCollation(ByTime, compareTimes)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &session{conn}, nil
}

func (s *session) Close() { _ = s.conn.Close() }

func (s *session) Describe(ctx context.Context, name string) (table.Table, error) {
	if name == "" {
		return s.Query(ctx, `select name, type from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*' order by 1`, nil)
	}
	return s.Query(ctx, `select name as "column", type, iif("notnull", 'not null', 'null') as nulls from pragma_table_info($1)`, []table.Cell{{Text: name, Kind: table.String}})
}

var leadingSpace = regexp.MustCompile(`^(\s+|;|--[^\n]*|(?s:/\*.*?\*/))*`)

func (s *session) Query(ctx context.Context, sql string, args []table.Cell) (table.Table, error) {
	return service.Query(ctx, s, sql, args)
}

func (s *session) Stream(ctx context.Context, sql string, args []table.Cell, result *table.Spool) error {
	defer s.conn.SetInterrupt(s.conn.SetInterrupt(ctx))
	b := binder{args: args}
	for rest := sql; rest != ""; {
		start := len(sql) - len(rest)
		stmt, tail, err := s.prepare(rest)
		if stmt != nil {
			if err = b.bind(stmt); err == nil {
				err = readRows(stmt, result)
			}
			_ = stmt.Close()
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if refused, ok := errors.AsType[*sqlite3.Error](err); ok {
			prefix := refused.Code().Error() + ": "
			return &service.Refusal{Message: strings.TrimPrefix(refused.Error(), prefix), Offset: start + len(leadingSpace.FindString(rest))}
		} else if err != nil {
			return err
		}
		rest = tail
	}
	return service.CheckArgs(b.taken, len(args))
}

// prepare reads the first statement. SQLite copies all the text that it is
// given, so giving it the whole of a long script each time would be quadratic.
func (s *session) prepare(sql string) (*sqlite3.Stmt, string, error) {
	for size := 1 << 10; size < len(sql); size *= 8 {
		stmt, tail, err := s.conn.Prepare(sql[:size])
		if err == nil && tail != "" {
			return stmt, sql[size-len(tail):], nil
		} else if stmt != nil {
			_ = stmt.Close()
		}
	}
	return s.conn.Prepare(sql)
}

// binder gives arguments to statements: $2 and ?2 take the second, and ? the next.
type binder struct {
	args  []table.Cell
	taken int
}

func (b *binder) bind(stmt *sqlite3.Stmt) error {
	numbered := stmt.BindCount() > 0 && strings.HasPrefix(stmt.BindName(stmt.BindCount()), "?")
	for param := 1; param <= stmt.BindCount(); param++ {
		name := stmt.BindName(param)
		if name == "" && numbered {
			continue // a gap below ?2
		}
		number, err := strconv.Atoi(strings.TrimLeft(name, "$?:@"))
		if err != nil || number < 1 {
			number = b.taken + 1
		}
		if b.taken = max(b.taken, number); number > len(b.args) {
			return service.CheckArgs(b.taken, len(b.args))
		}
		if err := bindCell(stmt, param, b.args[number-1]); err != nil {
			return err
		}
	}
	return nil
}

func bindCell(stmt *sqlite3.Stmt, param int, cell table.Cell) error {
	switch {
	case cell.Kind == table.Null:
		return stmt.BindNull(param)
	case cell.Kind != table.Bare:
	case cell.Text == "true" || cell.Text == "false":
		return stmt.BindBool(param, cell.Text == "true")
	case table.IsNumber(cell.Text):
		if whole, err := strconv.ParseInt(cell.Text, 10, 64); err == nil {
			return stmt.BindInt64(param, whole)
		}
		if value, err := strconv.ParseFloat(cell.Text, 64); err == nil && strings.ContainsAny(cell.Text, ".eE") {
			return stmt.BindFloat(param, value)
		}
	}
	return stmt.BindText(param, cell.Text)
}
