package postgres

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// finish readies a loaded server to be a template.
func (s *server) finish(ctx context.Context) error {
	if err := s.admit(ctx); err != nil {
		return err
	}
	var databases []string
	err := s.asSuperuser(ctx, s.Database, func(admin *session) error {
		hints, err := admin.value(ctx, "select current_setting('wal_log_hints')::bool and current_setting('wal_level') <> 'minimal'")
		if s.LogsHints = hints == "true"; err != nil {
			return err
		}
		if err := cmp.Or(s.allowRewindInPlace(ctx, admin), eachFilledTable(ctx, admin, "analyze ")); err != nil {
			return err
		}
		databases, err = admin.column(ctx, "select datname from pg_database where datallowconn order by oid")
		return err
	})
	for _, visit := range []func(*session) error{
		// No page is left that merely reading would change.
		func(admin *session) error { return eachFilledTable(ctx, admin, "vacuum (freeze) ") },
		// That removes a database's caches of its catalog, and connecting writes them again.
		func(*session) error { return nil },
	} {
		for _, database := range databases {
			if err == nil {
				err = s.asSuperuser(ctx, database, visit)
			}
		}
	}
	// Otherwise the first sort to spill would change more than its database.
	return cmp.Or(err, os.MkdirAll(s.data().Join("base/pgsql_tmp").Outside, 0o700))
}

// eachFilledTable leaves empty tables alone: once vacuumed, they are planned for as if they stayed empty.
func eachFilledTable(ctx context.Context, admin *session, command string) error {
	tables, err := admin.column(ctx, `select oid::regclass from pg_class
		where relkind in ('r', 'm') and relpersistence <> 't' and pg_relation_size(oid) > 0
		order by relnamespace = 'pg_catalog'::regnamespace, oid`)
	for batch := range slices.Chunk(tables, 500) {
		if err == nil {
			err = admin.exec(ctx, command+strings.Join(batch, ", "))
		}
	}
	return err
}

// rewindable says whether the server keeps nothing of a test that its files would not show.
const rewindable = `select d.oid from pg_database d
	where datname = current_database() and dattablespace = 1663
	and current_setting('shared_preload_libraries') = ''
	and not current_setting('autovacuum')::bool
	and not current_setting('synchronize_seqscans')::bool
	and not current_setting('logging_collector')::bool
	and not exists (select from pg_replication_origin)
	and not exists (select from pg_replication_slots)
	and not exists (select from pg_prepared_xacts)
	and not exists (select from pg_db_role_setting where setdatabase = 0 and setrole = 0)`

// allowRewindInPlace sets up what a [rewinder] needs, where one is safe.
func (s *server) allowRewindInPlace(ctx context.Context, admin *session) error {
	if s.Version < 15 {
		return nil
	}
	database, err := admin.value(ctx, rewindable)
	if s.RewindFolder = ""; err != nil || database == "" {
		return err
	}
	// A template, and a name with pg_, keep these two out of most lists that programs make.
	const findSpace = "select oid from pg_tablespace where spcname = '" + blockedSpace + "'"
	space, err := admin.value(ctx, findSpace)
	if err == nil && space == "" {
		space, err = admin.value(ctx, fmt.Sprintf(`create database %s template template0 is_template true;
			set allow_system_table_mods = on; set allow_in_place_tablespaces = on;
			create tablespace %s location ''; %s`, adminDatabase, blockedSpace, findSpace))
	}
	if err != nil {
		return err
	}
	folders, err := filepath.Glob(filepath.Join(s.data().Outside, "pg_tblspc", space, "PG_*"))
	if err != nil || len(folders) != 1 {
		return err
	}
	s.RewindFolder = "base/" + database
	return os.MkdirAll(filepath.Join(folders[0], database, "in-the-way"), 0o700)
}
