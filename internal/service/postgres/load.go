package postgres

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/postgres/script"
	"github.com/seatrial/seatrial/internal/table"
)

// loader runs one file as psql would, but stops at the first error.
type loader struct {
	server  *server
	path    string
	scanner *script.Scanner
	conn    *pgconn.PgConn

	dumped string // the database that a dump would create, for which the service's stands in
}

func (s *server) load(ctx context.Context, path string) error {
	if isArchive(path) {
		return s.restore(ctx, path)
	}
	file, err := service.OpenScript(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.loadScript(ctx, path, file)
}

func (s *server) loadScript(ctx context.Context, path string, text io.Reader) error {
	l := &loader{server: s, path: path, scanner: script.NewScanner(text)}
	if err := l.connect(ctx, s.Database); err != nil {
		return err
	}
	defer l.disconnect(ctx)
	for {
		statement, err := l.scanner.Next()
		switch {
		case err == io.EOF && l.conn.TxStatus() != 'I':
			return diag.At(path, l.scanner.LastLine()).Errorf("%w", service.ErrUncommitted)
		case err == io.EOF:
			return nil
		case err != nil:
			return diag.At(path, l.scanner.LastLine()).Errorf("%w", err)
		}
		if err := l.run(ctx, statement); err != nil {
			return l.locate(ctx, err, statement)
		}
	}
}

func (l *loader) connect(ctx context.Context, database string) error {
	l.disconnect(ctx)
	var err error
	l.conn, err = l.server.dial(ctx, superuser, database, map[string]string{"client_encoding": "UTF8"})
	return err
}

// disconnect first takes back the superuser's password, in case the file has set its own.
func (l *loader) disconnect(ctx context.Context) {
	if l.conn != nil {
		_ = l.conn.Exec(ctx, "set session authorization default; "+l.server.letIn(superuser)).Close()
		_ = l.conn.Close(ctx)
	}
}

func (l *loader) run(ctx context.Context, statement script.Statement) error {
	switch {
	case strings.HasPrefix(statement.Text, `\`):
		return l.meta(ctx, statement.Text)
	case statement.CopiesIn:
		_, err := l.conn.CopyFrom(ctx, l.scanner.CopyData(), statement.Text)
		return err
	case l.scanner.IsDump:
		return l.runDumped(ctx, statement.Text)
	}
	return l.conn.Exec(ctx, statement.Text).Close()
}

var connectPattern = regexp.MustCompile(`^\\c(?:onnect)?\s+(?:-reuse-previous=on\s+"dbname='(.*)'"|(` + namePattern + `))`)

func (l *loader) meta(ctx context.Context, line string) error {
	if m := connectPattern.FindStringSubmatch(line); m != nil {
		database := m[1] + unquoteName(m[2])
		if database == l.dumped {
			database = l.server.Database
		}
		return l.connect(ctx, database)
	}
	switch words := strings.Fields(line); {
	case words[0] == `\restrict`, words[0] == `\unrestrict`, words[0] == `\echo`, words[0] == `\timing`, words[0] == `\pset`:
	case words[0] == `\set` && len(words) > 1 && words[1] == strings.ToUpper(words[1]): // such as ON_ERROR_STOP
	case words[0] == `\encoding` && len(words) > 1:
		return l.conn.Exec(ctx, "set client_encoding = "+table.QuoteName(words[1])).Close()
	default:
		return errors.New(words[0] + ` is a command of psql; to run this file, write {run: [psql, -v, ON_ERROR_STOP=1, -f, FILE, "${` + l.server.Name + `.url}"]}`)
	}
	return nil
}

var copyLine = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)`)

// locate gives an error the place in the file that caused it.
func (l *loader) locate(ctx context.Context, err error, statement script.Statement) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	pos := diag.Pos{File: diag.Rel(l.path), Line: statement.Line, Column: statement.Column}
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return pos.Errorf("%w", err)
	}
	refusal := newRefusal(refused, statement.Text)
	if m := copyLine.FindStringSubmatch(refused.Where); m != nil && statement.CopiesIn {
		line, _ := strconv.Atoi(m[1])
		return diag.At(l.path, pos.After(statement.Text).Line+line).Errorf("%w", refusal)
	}
	return pos.After(statement.Text[:refusal.Offset]).Errorf("%w", refusal)
}
