package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/peterldowns/pgtestdb"

	"github.com/seatrial/seatrial/seatrialtest"
)

const (
	postgresTests = 400
	tables        = 60
)

// schema is tables with indexes and foreign keys. As in a real database, a few hold most of the rows, and tests write to those.
func schema(rows int) string {
	var sql strings.Builder
	for t := range tables {
		count, parent := rows/20, ""
		if t < 3 {
			count = rows
		}
		if t > 0 {
			parent = fmt.Sprintf(" references t%d", min(t-1, 2))
		}
		fmt.Fprintf(&sql, `create table t%[1]d (id bigint primary key, parent bigint%[3]s, name text not null, cents integer not null, at timestamptz not null);
insert into t%[1]d select n, n, md5(n::text), n %% 1000, timestamptz '2024-01-01' + n * interval '1s' from generate_series(1, %[2]d) n;
create index on t%[1]d (parent);
create index on t%[1]d (name);
`, t, count, parent)
	}
	return sql.String()
}

// work is what test n does: it writes three tables, and reads one. Its key is the same in all tests, so a leak fails it.
func work(n int) (writes []string, read string) {
	for t := range 3 {
		writes = append(writes, fmt.Sprintf("insert into t%d values (0, 0, 'test %d', %[2]d, now())", t, n))
	}
	return writes, "select cents from t2 where id = 0"
}

// postgresProject is a project of so many tests, on a database with so many rows in its largest tables.
func (b *bench) postgresProject(name string, tests, rows int) (string, error) {
	files := []file{{"seatrial.yaml", "services: {db: {postgres: {init: schema.sql}}}\n"}, {"schema.sql", schema(rows)}}
	for n := range tests {
		writes, read := work(n)
		text := "steps:\n"
		for _, write := range writes {
			text += "  - sql: " + write + "\n"
		}
		files = append(files, file{fmt.Sprintf("%d.trial.yaml", n), text + fmt.Sprintf("  - sql: %s\n    expect: {rows: [[%d]]}\n", read, n)})
	}
	return b.project(name, files...)
}

// postgres times Seatrial from its start to its exit, servers included. The
// peer's server is already running. Each has made its template beforehand.
func (b *bench) postgres() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	server, err := startServer()
	if err != nil {
		return err
	}
	defer server.stop()
	for _, size := range []struct {
		rows   int
		target float64
	}{{400, 2}, {39_000, 4}, {392_000, 20}} {
		dir, err := b.postgresProject("postgres-"+strconv.Itoa(size.rows), postgresTests, size.rows)
		if err != nil {
			return err
		}
		if _, err := b.test(dir, 1, "0.trial.yaml")(); err != nil {
			return err
		}
		peer := peer{server.config, schema(size.rows)}
		var megabytes int
		if err := runGoTest(peer.open, func(db *sql.DB) error {
			return db.QueryRow("select pg_database_size(current_database()) / 1000000").Scan(&megabytes)
		}); err != nil {
			return err
		}
		m, err := b.medians(func() (sample, error) { return peer.run(b.jobs) }, b.test(dir, postgresTests), func() (sample, error) {
			return measure(dir, []string{"SEATRIAL_CACHE=" + filepath.Join(dir, ".cache")}, self, "-j", strconv.Itoa(b.jobs), "-lease")
		})
		if err != nil {
			return err
		}
		for i, through := range []string{"seatrial test", "seatrialtest"} {
			ours := m[1+i]
			b.report(fmt.Sprintf("%d tests on a %d MB database, by %s", postgresTests, megabytes, through), rate(postgresTests, ours), "pgtestdb "+rate(postgresTests, m[0]),
				fmt.Sprintf("%.1fx", ratio(m[0], ours)), fmt.Sprintf("%.0fx", size.target), ratio(m[0], ours) >= size.target)
		}
	}
	return nil
}

// peer runs tests with pgtestdb.
type peer struct {
	config pgtestdb.Config
	schema string
}

func (p peer) Hash() (string, error) { return p.schema, nil }

func (p peer) Migrate(ctx context.Context, db *sql.DB, _ pgtestdb.Config) error {
	if _, err := db.ExecContext(ctx, p.schema); err != nil {
		return err
	}
	_, err := db.ExecContext(ctx, "vacuum (freeze, analyze)")
	return err
}

func (p peer) run(jobs int) (sample, error) { return inGo(jobs, p.open) }

func (p peer) open(t *goTest) *sql.DB { return pgtestdb.New(t, p.config, p) }

// lease opens the database of the project in the working folder.
func lease(t *goTest) *sql.DB {
	env := seatrialtest.Lease(t)
	if t.err != nil {
		return nil
	}
	db, err := sql.Open("pgx", env.URL("db"))
	if t.err = err; err == nil {
		t.Cleanup(func() { _ = db.Close() })
	}
	return db
}

// inGo runs the tests as Go code would.
func inGo(jobs int, open func(*goTest) *sql.DB) (sample, error) {
	return inParallel(jobs, postgresTests, func(n int) error {
		return runGoTest(open, func(db *sql.DB) error {
			writes, read := work(n)
			for _, write := range writes {
				if _, err := db.Exec(write); err != nil {
					return err
				}
			}
			var cents int
			if err := db.QueryRow(read).Scan(&cents); err != nil || cents != n {
				return fmt.Errorf("want %d, got %d: %w", n, cents, err)
			}
			return nil
		})
	})()
}

func runGoTest(open func(*goTest) *sql.DB, use func(*sql.DB) error) error {
	t := &goTest{}
	if db := open(t); t.err == nil {
		t.err = use(db)
	}
	for i := len(t.cleanups) - 1; i >= 0; i-- {
		t.cleanups[i]()
	}
	return t.err
}

// goTest stands in for a [testing.T].
type goTest struct {
	cleanups []func()
	err      error
}

func (t *goTest) Cleanup(f func())                  { t.cleanups = append(t.cleanups, f) }
func (t *goTest) Failed() bool                      { return t.err != nil }
func (t *goTest) Errorf(format string, args ...any) { t.err = fmt.Errorf(format, args...) }
func (t *goTest) Fatalf(format string, args ...any) { t.Errorf(format, args...) }
func (t *goTest) Helper()                           {}
func (t *goTest) Logf(string, ...any)               {}
