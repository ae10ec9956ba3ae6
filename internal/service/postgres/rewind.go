package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/seatrial/seatrial/internal/snapshot"
	"github.com/seatrial/seatrial/internal/table"
)

// Rewind puts back the blocks that changed: while the server runs if that is
// sure to give the same result, and otherwise between a stop and a start.
func (s *server) Rewind(ctx context.Context) error {
	if s.admin != nil && s.rewindInPlace(ctx) == nil {
		s.Output.Reset()
		return nil
	}
	if err := s.stop(syscall.SIGQUIT); err != nil {
		return err
	}
	if err := s.files.Reset(); err != nil {
		return err
	}
	return s.startFresh(ctx)
}

// startFresh starts a server whose files equal the template's.
func (s *server) startFresh(ctx context.Context) error {
	if err := s.start(ctx); err != nil {
		return err
	}
	s.Output.Reset()
	// A start removes these caches, and each database's first connection takes milliseconds to rebuild them.
	for _, file := range s.Image.Named("pg_internal.init") {
		if err := s.files.Restore(snapshot.Change{Path: file}); err != nil {
			return err
		}
	}
	if s.RewindFolder == "" {
		return nil
	}
	return s.connectAdmin(ctx)
}

var mainFork = regexp.MustCompile(`^(base/\d+/\d+)(\.\d+)?$`)

// isLogged reports whether every change to a page of the file goes through the
// WAL, and so changes the position in the page's header. Unlogged tables have an init fork.
func (s *server) isLogged(file string) bool {
	m := mainFork.FindStringSubmatch(file)
	return m != nil && !s.Image.Has(m[1]+"_init")
}

// A rewinder rewinds the service's database without a restart.
//
// A running server remembers a database in three ways: in its sessions, in
// shared buffers, and in open files. Sessions are ended. For the other two,
// moving a database to another tablespace does just what is needed: it writes
// every dirty page, closes every file and drops the database's buffers. Only
// then does it look at the target, where a file is in the way, and give up.
//
// The files then show all that the test did. If it changed any outside its
// database, or used an object ID, the server knows more than they do, and is restarted.
type rewinder struct {
	admin   *pgconn.PgConn // to adminDatabase
	nextOID string
}

const (
	adminDatabase = "seatrial_rewind"
	blockedSpace  = "pg_seatrial"
	notEmptyState = "55000"
	rewindTime    = 10 * time.Second
)

var adminStatements = [][2]string{
	{"end sessions", `select count(pg_terminate_backend(pid)), (select count(*) from pg_prepared_xact())
		from pg_stat_get_activity(null)
		where pid <> pg_backend_pid() and (datid is not null or backend_type in ('client backend', 'walsender'))`},
	{"next oid", `select next_oid from pg_control_checkpoint()`},
}

func (s *server) connectAdmin(ctx context.Context) (err error) {
	settings := map[string]string{
		"application_name": "seatrial", "search_path": "pg_catalog", "log_statement": "none", "log_min_messages": "fatal",
		"statement_timeout": "0", "idle_session_timeout": "0", "default_transaction_read_only": "off",
	}
	if s.admin, err = s.dial(ctx, superuser, adminDatabase, settings); err != nil {
		return err
	}
	for _, statement := range adminStatements {
		if _, err := s.admin.Prepare(ctx, statement[0], statement[1], nil); err != nil {
			return err
		}
	}
	row, err := s.ask(ctx, "next oid")
	if err == nil {
		s.nextOID = row[0]
	}
	return err
}

func (r *rewinder) dropAdmin() {
	if r.admin != nil {
		_ = r.admin.Conn().Close()
		r.admin = nil
	}
}

func (r *rewinder) ask(ctx context.Context, statement string) ([]string, error) {
	result := r.admin.ExecPrepared(ctx, statement, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	var row []string
	for _, value := range result.Rows[0] {
		row = append(row, string(value))
	}
	return row, nil
}

var errNeedsRestart = errors.New("the test changed more than its database")

func (s *server) rewindInPlace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, rewindTime)
	defer cancel()
	// A connection may still be on its way in. Without this file, the database turns it away.
	gate := path.Join(s.RewindFolder, "PG_VERSION")
	if err := os.Truncate(s.data().Join(gate).Outside, 0); err != nil {
		return err
	}
	if err := s.forget(ctx); err != nil {
		return err
	}
	changes, err := s.files.Changes()
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c snapshot.Change) bool { return c.Path == gate || isVolatile(c.Path) })
	if slices.ContainsFunc(changes, func(c snapshot.Change) bool { return path.Dir(c.Path) != s.RewindFolder }) {
		return errNeedsRestart
	}
	return s.files.Restore(append(changes, snapshot.Change{Path: gate, Written: true})...)
}

// forget makes the server write out and forget the database.
func (s *server) forget(ctx context.Context) error {
	for {
		row, err := s.ask(ctx, "end sessions")
		if err != nil {
			return err
		}
		if sessions, prepared := row[0], row[1]; prepared != "0" {
			return errNeedsRestart
		} else if sessions == "0" {
			break
		}
		time.Sleep(100 * time.Microsecond)
	}
	err := s.admin.Exec(ctx, fmt.Sprintf("alter database %s set tablespace %s", table.QuoteName(s.Database), blockedSpace)).Close()
	if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code != notEmptyState || refused.Routine != "movedb" {
		return errors.Join(errNeedsRestart, err)
	}
	if row, err := s.ask(ctx, "next oid"); err != nil || row[0] != s.nextOID {
		return errors.Join(errNeedsRestart, err)
	}
	return nil
}

// volatile files hold only transaction IDs, WAL positions, statistics and the start time.
var volatile = []string{
	"pg_wal/", "pg_xact/", "pg_subtrans/", "pg_multixact/", "pg_commit_ts/", "pg_serial/", "pg_notify/",
	"pg_stat/", "pg_stat_tmp/", "pg_dynshmem/", "pg_logical/replorigin_checkpoint", "global/pg_control", "postmaster.",
}

func isVolatile(file string) bool {
	return slices.ContainsFunc(volatile, func(prefix string) bool { return strings.HasPrefix(file, prefix) })
}
