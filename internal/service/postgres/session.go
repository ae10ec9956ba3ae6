package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/postgres/script"
	"github.com/seatrial/seatrial/internal/table"
)

// baseConfig ignores the developer's PG variables. The driver has no way to
// ask for that, so they are hidden from it before any goroutine runs.
var baseConfig = func() *pgconn.Config {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name)
			defer os.Setenv(name, value)
		}
	}
	config, err := pgconn.ParseConfig("host=" + host + " user=unused password=unused sslmode=disable")
	if err != nil {
		panic(err)
	}
	return config
}()

func (s *server) dial(ctx context.Context, user, database string, settings map[string]string) (*pgconn.PgConn, error) {
	config := baseConfig.Copy()
	config.Port, config.User, config.Password, config.Database, config.RuntimeParams = uint16(s.port), user, s.password(), database, settings
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		return s.box.Dial(ctx, network, address)
	}
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	conn, err := pgconn.ConnectConfig(ctx, config)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, errors.New("cannot connect: " + refused.Message)
	}
	return conn, err
}

type session struct {
	conn *pgconn.PgConn
}

func (s *server) Connect(ctx context.Context) (service.Session, error) {
	return s.connect(ctx, s.User, s.Database)
}

func (s *server) connect(ctx context.Context, user, database string) (*session, error) {
	conn, err := s.dial(ctx, user, database, sessionSettings())
	return &session{conn}, err
}

// sessionSettings make values arrive in the forms that package table reads, with all their digits.
func sessionSettings() map[string]string {
	return map[string]string{"client_encoding": "UTF8", "DateStyle": "ISO", "bytea_output": "hex", "extra_float_digits": "3"}
}

func (s *session) Close() { _ = s.conn.Close(context.Background()) }

func (s *session) Describe(ctx context.Context, name string) (table.Table, error) {
	if name == "" {
		return s.Query(ctx, `select c.oid::regclass as name, case when relkind in ('v', 'm') then 'view' else 'table' end as type
			from pg_class c join pg_namespace n on n.oid = relnamespace
			where relkind in ('r', 'p', 'v', 'm', 'f') and nspname !~ '^(pg_|information_schema$)' order by nspname, relname`, nil)
	}
	return s.Query(ctx, `select attname as "column", format_type(atttypid, atttypmod) as type, case when attnotnull then 'not null' else 'null' end as nulls
		from pg_attribute where attrelid = $1::regclass and attnum > 0 and not attisdropped order by attnum`, []table.Cell{{Text: name, Kind: table.String}})
}

func (s *session) Query(ctx context.Context, sql string, args []table.Cell) (table.Table, error) {
	return service.Query(ctx, s, sql, args)
}

func (s *session) Stream(ctx context.Context, sql string, args []table.Cell, spool *table.Spool) error {
	last := result{Spool: spool}
	taken := 0
	for scanner := script.NewScanner(strings.NewReader(sql)); ; {
		statement, err := scanner.Next()
		if err != nil {
			break // a string has no error but its end
		}
		needed := slices.Max(append(statement.Params, 0))
		if taken = max(taken, needed); taken > len(args) {
			break
		}
		switch {
		case statement.CopiesIn:
			_, err = s.conn.CopyFrom(ctx, scanner.CopyData(), statement.Text)
		case statement.CopiesOut:
			return errors.New("the output of COPY TO STDOUT cannot be checked; use SELECT")
		default:
			err = last.read(s.send(ctx, statement, args[:needed]), s.conn)
		}
		if err != nil {
			return s.explain(ctx, err, statement)
		}
	}
	if err := service.CheckArgs(taken, len(args)); err != nil {
		return err
	}
	return s.resolveTypes(ctx, last)
}

func (s *session) send(ctx context.Context, statement script.Statement, args []table.Cell) *pgconn.ResultReader {
	values, types := make([][]byte, len(args)), make([]uint32, len(args))
	for i, arg := range args {
		if !slices.Contains(statement.Params, i+1) {
			types[i] = pgtype.TextOID // the server cannot tell the type of one that another statement takes
		} else if arg.Kind != table.Null {
			values[i] = append([]byte{}, arg.Text...)
		}
	}
	// A list is JSON or an array, as the statement wants it. If that cannot be prepared, running it says why.
	for i, arg := range args {
		if list := gjson.Parse(arg.Text); arg.Kind == table.Document && list.IsArray() && s.conn.TxStatus() != 'E' {
			if described, err := s.conn.Prepare(ctx, "", statement.Text, types); err == nil && !takesJSON(described.ParamOIDs[i]) {
				values[i] = []byte(arrayText(list))
			}
		}
	}
	return s.conn.ExecParams(ctx, statement.Text, values, types, nil, nil)
}

// explain turns the server's error into a refusal, and leaves the session fit for the next statement.
func (s *session) explain(ctx context.Context, err error, statement script.Statement) error {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the server closed the connection")
	case !ok:
		return err
	case s.conn.TxStatus() == 'E':
		_ = s.conn.Exec(ctx, "rollback").Close()
	}
	refusal := newRefusal(refused, statement.Text)
	refusal.Offset += statement.Offset
	return refusal
}

func newRefusal(refused *pgconn.PgError, sql string) *service.Refusal {
	refusal := &service.Refusal{Message: refused.Message, Code: refused.Code}
	refusal.Detail = strings.Join(slices.DeleteFunc([]string{refused.Detail, refused.Hint, refused.Where}, func(s string) bool { return s == "" }), "\n")
	// The server counts characters from 1.
	characters := int32(1)
	for offset := range sql {
		if refusal.Offset, characters = offset, characters+1; characters > refused.Position {
			break
		}
	}
	return refusal
}

// value runs a statement of Seatrial's own, and returns the first cell of its result.
func (s *session) value(ctx context.Context, sql string, args ...string) (string, error) {
	values, err := s.column(ctx, sql, args...)
	return append(values, "")[0], err
}

func (s *session) column(ctx context.Context, sql string, args ...string) ([]string, error) {
	cells := make([]table.Cell, len(args))
	for i, arg := range args {
		cells[i] = table.Cell{Text: arg, Kind: table.String}
	}
	t, err := s.Query(ctx, sql, cells)
	values := make([]string, len(t.Rows))
	for i, row := range t.Rows {
		values[i] = row[0].Text
	}
	return values, err
}

func (s *session) exec(ctx context.Context, sql string) error {
	_, err := s.Query(ctx, sql, nil)
	return err
}
