// Package oracle answers SQL over a test's data sets.
//
// For the embedded SQLite, each set is loaded once into a file in the cache,
// which any number of queries attach. In a database of the test, the sets are
// temporary tables of a connection that the test does not share. An answer is
// cached if it can depend on nothing but the SQL and the sets.
package oracle

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/sqlite"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// Query is the SQL of an oracle, and where it runs.
type Query struct {
	*spec.Oracle
	Cells []table.Cell // its arguments

	// Database is nil for the embedded SQLite.
	Database service.Database
	Template *service.Template
}

// Prepare does ahead of the tests the work that they share. A fault in the data is a [diag.Error].
func Prepare(ctx context.Context, store *cache.Cache, o *spec.Oracle, set *dataset.Set) error {
	typed, err := set.Open(ctx, store)
	if err == nil {
		err = typed.Doubts(o.Mentions)
	}
	if err == nil && o.On == "" {
		_, err = loaded(ctx, store, typed)
	}
	return err
}

var changingPattern = regexp.MustCompile(`(?i)\b(now|today|tomorrow|yesterday|age|current_\w+|localtime\w*|\w+_timestamp|timeofday|\w*random\w*|uuid\w*|tablesample|pg_\w+|attach|lo_\w+|dblink\w*)\b|\b(date|time|datetime|julianday|unixepoch)\s*\(\s*\)|strftime\s*\(\s*'[^']*'\s*\)`)

// Answer returns the result of the query. The caller must close it.
func (q Query) Answer(ctx context.Context, store *cache.Cache) (*table.Spool, error) {
	const recipe = "2"
	parts := []string{recipe, q.SQL, fmt.Sprintf("%#v", q.Cells)}
	for _, set := range q.Sets {
		key, err := set.Key(store)
		if err != nil {
			return nil, err
		}
		parts = append(parts, set.Table, key)
	}
	ask := q.askEmbedded
	if q.Database != nil {
		ask, parts = q.askService, append(parts, q.Template.Key)
	}
	key := cache.Key(parts...)
	if store.Has(cache.Oracles, key) {
		return table.OpenSpool(store.Path(cache.Oracles, key))
	}
	result := table.NewSpool(store.Temp())
	lasting, err := ask(ctx, store, result)
	result.Header.ByPosition = true
	if err == nil && lasting && !changingPattern.MatchString(q.SQL) {
		_, err = store.Folder(ctx, cache.Oracles, key, result.SaveIn)
	}
	if err != nil {
		result.Close()
		return nil, err
	}
	return result, nil
}

var (
	sqliteTypes   = map[dataset.Type]string{dataset.Decimal: "real", dataset.JSON: "json text", dataset.Timestamp: "timestamp collate " + sqlite.ByTime}
	postgresTypes = map[dataset.Type]string{dataset.Integer: "bigint", dataset.Decimal: "numeric", dataset.Timestamp: "timestamptz", dataset.JSON: "jsonb"}
)

// create makes a table of a set's columns, and inserts rows.
func create(ctx context.Context, s service.Session, name string, set *dataset.Typed, types map[dataset.Type]string, sources ...table.Source) error {
	columns := make([]string, len(set.Columns))
	for i, column := range set.Columns {
		columns[i] = table.QuoteName(column.Name) + " " + cmp.Or(types[column.Type], string(column.Type))
	}
	err := exec(ctx, s, "create table "+name+" ("+strings.Join(columns, ", ")+")")
	for _, rows := range sources {
		if err == nil {
			err = s.Insert(ctx, name, rows)
		}
	}
	return err
}

func exec(ctx context.Context, s service.Session, sql string, args ...table.Cell) error {
	_, err := s.Query(ctx, sql, args)
	return err
}

// loaded returns a SQLite file whose one table, shared, has the set without its added rows.
func loaded(ctx context.Context, store *cache.Cache, set *dataset.Typed) (string, error) {
	const file = "set.db"
	key, err := set.Shared().Key(store)
	if err != nil {
		return "", err
	}
	dir, err := store.Folder(ctx, cache.Oracles, cache.Key("sqlite", key), func(dir string) error {
		s, err := sqlite.Open(filepath.Join(dir, file))
		if err != nil {
			return err
		}
		defer s.Close()
		if err := exec(ctx, s, "pragma page_size = 32768; pragma journal_mode = off; pragma synchronous = off; begin"); err != nil {
			return err
		}
		if err := create(ctx, s, "shared", set, sqliteTypes, table.Ahead(set.Rows())); err != nil {
			return err
		}
		return exec(ctx, s, "analyze; commit")
	})
	return filepath.Join(dir, file), err
}

// MaxSets is how many files SQLite attaches.
const MaxSets = 10

func (q Query) askEmbedded(ctx context.Context, store *cache.Cache, result *table.Spool) (lasting bool, _ error) {
	s, err := sqlite.Open(":memory:")
	if err != nil {
		return false, err
	}
	defer s.Close()
	for i, set := range q.Sets {
		typed, err := set.Open(ctx, store)
		if err != nil {
			return false, err
		}
		if name := table.QuoteName(set.Table); i >= MaxSets {
			err = create(ctx, s, name, typed, sqliteTypes, typed.Rows(), typed.Extra)
		} else {
			err = attach(ctx, store, s, name, typed)
		}
		if err != nil {
			return false, err
		}
	}
	return true, s.Stream(ctx, q.SQL, q.Cells, result)
}

// attach gives a loaded set its name, as a view that has the added rows too.
func attach(ctx context.Context, store *cache.Cache, s service.Session, name string, set *dataset.Typed) error {
	path, err := loaded(ctx, store, set)
	if err != nil {
		return err
	}
	uri, file, added := url.URL{Scheme: "file", Path: path, RawQuery: "immutable=1"}, table.QuoteName(set.Table+" file"), table.QuoteName(set.Table+" added")
	view := "create temp view " + name + " as select * from " + file + ".shared"
	if set.Added != nil {
		view, err = view+" union all select * from "+added, create(ctx, s, added, set, sqliteTypes, set.Extra)
	}
	return cmp.Or(err, exec(ctx, s, "attach $1 as "+file+"; "+view, table.Cell{Text: uri.String(), Kind: table.String}))
}

// A transaction keeps a lock on every table that it has read.
const ownTablesRead = `select 1 from pg_locks l join pg_class c on c.oid = l.relation
	where l.pid = pg_backend_pid() and c.relpersistence <> 't' and c.relnamespace <> 'pg_catalog'::regnamespace and c.relnamespace <> 'pg_toast'::regnamespace`

// askService leaves no trace, as it never commits.
func (q Query) askService(ctx context.Context, store *cache.Cache, result *table.Spool) (lasting bool, _ error) {
	s, err := q.Database.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer s.Close()
	schema, types, begin := "pg_temp.", postgresTypes, "begin; set local timezone = 'UTC'; set local work_mem = '64MB'"
	if q.Template.Kind == spec.SQLite {
		schema, types, begin = "temp.", sqliteTypes, "begin"
	}
	if err := exec(ctx, s, begin); err != nil {
		return false, err
	}
	for _, set := range q.Sets {
		typed, err := set.Open(ctx, store)
		if err != nil {
			return false, err
		}
		name := schema + table.QuoteName(set.Table)
		if err := cmp.Or(create(ctx, s, name, typed, types, typed.Rows(), typed.Extra), exec(ctx, s, "analyze "+name)); err != nil {
			return false, fmt.Errorf("load %s: %w", set.Table, err)
		}
	}
	if err := s.Stream(ctx, q.SQL, q.Cells, result); err != nil || q.Template.Kind != spec.Postgres || q.Sets == nil {
		return false, err
	}
	read, err := s.Query(ctx, ownTablesRead, nil)
	return len(read.Rows) == 0, err
}
