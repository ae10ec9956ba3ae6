package postgres

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

const namePattern = `"(?:[^"]|"")*"|[^\s;"]+`

func unquoteName(name string) string {
	if strings.HasPrefix(name, `"`) {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return name
}

var (
	aboutDatabase = regexp.MustCompile(`(?s)^(CREATE|DROP|ALTER|COMMENT ON|(?:GRANT|REVOKE) .*? ON|ALTER ROLE \S+ IN) DATABASE (?:IF EXISTS )?(` + namePattern + `)`)
	missingRole   = regexp.MustCompile(`^role "(.*)" does not exist$`)
)

// excused are the errors that a dump meets because it was made for another
// server. Its tables and rows are the same without those statements.
var excused = []struct {
	statement *regexp.Regexp
	states    []string
}{
	// A setting that this version lacks, or a tablespace.
	{regexp.MustCompile(`^SET `), []string{"42704"}},
	{regexp.MustCompile(`^SET (default_tablespace|default_with_oids) `), []string{"22023", "0A000"}},
	// What every server has already.
	{regexp.MustCompile(`^CREATE (SCHEMA "?public"?;|ROLE |(PROCEDURAL )?LANGUAGE "?plpgsql)`), []string{"42P06", "42710"}},
	// With --clean, a dump starts by dropping what is not there yet.
	{regexp.MustCompile(`(?s)^(DROP |ALTER TABLE .* DROP |SELECT pg_catalog.lo_unlink)`), []string{"42704", "42P01", "42883", "3F000", "42703"}},
}

// runDumped runs a statement of pg_dump, and makes up for what differs between its server and this one.
func (l *loader) runDumped(ctx context.Context, sql string) error {
	if m := aboutDatabase.FindStringSubmatchIndex(sql); m != nil {
		verb, name := sql[m[2]:m[3]], unquoteName(sql[m[4]:m[5]])
		if verb == "CREATE" && l.dumped == "" {
			l.dumped = name
		}
		if ours := name == l.dumped; verb == "DROP" || ours && verb == "CREATE" {
			return nil
		} else if ours {
			sql = sql[:m[4]] + table.QuoteName(l.server.Database) + sql[m[5]:]
		}
	}
	for {
		err := l.conn.Exec(ctx, sql).Close()
		refused, ok := errors.AsType[*pgconn.PgError](err)
		if !ok || l.conn.TxStatus() != 'I' {
			return err
		}
		// A dump names its owners, but does not create them.
		if m := missingRole.FindStringSubmatch(refused.Message); m != nil && !strings.HasPrefix(sql, "DROP ") {
			if l.conn.Exec(ctx, "set session authorization default; create role "+table.QuoteName(m[1])).Close() != nil {
				return err
			}
			continue
		}
		for _, excuse := range excused {
			if slices.Contains(excuse.states, refused.Code) && excuse.statement.MatchString(sql) {
				return nil
			}
		}
		return err
	}
}

// isArchive reports whether path is a dump that only pg_restore can read.
func isArchive(path string) bool {
	if spec.IsDumpFolder(path) || record.Ext(path) == ".tar" {
		return true
	}
	file, err := record.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [5]byte
	_, _ = io.ReadFull(file, magic[:])
	return string(magic[:]) == "PGDMP"
}

// restore loads an archive as the script that pg_restore makes of it, so that both kinds of dump behave alike.
func (s *server) restore(ctx context.Context, path string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var log command.Log
	restore := exec.CommandContext(ctx, newestRestore(s.Bin), "--file=-")
	restore.Stderr = &log
	if spec.IsDumpFolder(path) {
		restore.Args = append(restore.Args, path)
	} else if file, err := record.Open(path); err == nil {
		defer file.Close()
		restore.Stdin = file
	}
	text, err := restore.StdoutPipe()
	if err == nil {
		err = restore.Start()
	}
	at := diag.Pos{File: diag.Rel(path)}
	if err != nil {
		return at.Errorf("%w", err)
	}
	err = s.loadScript(ctx, path, text)
	_ = text.Close()
	if failed := restore.Wait(); failed != nil && (err == nil || log.Last() != "") {
		message := cmp.Or(log.Last(), "pg_restore: "+failed.Error())
		if strings.Contains(message, "unsupported version") {
			message += "\nA newer Postgres made this dump. Install that version, or dump with --format=plain."
		}
		return at.Errorf("%s", message)
	}
	if fault, ok := errors.AsType[*diag.Error](err); ok {
		return at.Errorf("at line %d of what pg_restore makes of it: %w", fault.Pos.Line, fault.Err)
	}
	return err
}
