package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
)

const schema = `
create table parent (id serial primary key, name text, note text);
create table child (id bigint generated always as identity primary key, parent int references parent on delete cascade, n int);
create index on child (parent);
create index on parent using gin (to_tsvector('english', name));
create unlogged table scratch (id int primary key, v text);
create table empty (id int);
create table spare (id int);
create sequence counter cache 5;
create unlogged sequence loose;
create materialized view totals as select 1 as n;
create role reader;
create database other;
insert into parent (name) select 'name ' || g from generate_series(1, 5000) g;
insert into child (parent, n) select 1 + g % 5000, g from generate_series(1, 8000) g;
insert into scratch select g, md5(g::text) from generate_series(1, 5000) g;
select lo_from_bytea(4242, 'large object');
\connect other
create table elsewhere as select g as id from generate_series(1, 100) g;
`

// Each change may hold a %d, for a random number. These leave the server running.
var withinDatabase = []string{
	"insert into parent (name) select 'new' from generate_series(0, %d)",
	"update parent set name = 'changed' where id %% 97 = %d %% 97",
	"update child set n = -n where id = %d",
	"delete from parent where id between %d and 4000",
	"insert into empty values (%d)",
	"insert into child (parent) values (-%d)",
	"select from parent where id < %d for share",
	"begin; insert into parent (name) values ('%d'); rollback",
	"begin; update parent set note = 'open' where id = %d",
	"select nextval('counter') from generate_series(0, %d)",
	"select nextval('loose')",
	"select setval('parent_id_seq', 9000 + %d)",
	"update scratch set v = upper(v) where id = %d",
	"delete from scratch where id > %d",
	"drop table spare",
	"alter table parent rename column note to remark",
	"alter table child drop column n",
	"alter table empty add column added int",
	"comment on table parent is '%d'",
	"revoke all on schema public from public",
	"update pg_class set relpages = %d where relname = 'parent'",
	"select lo_put(4242, %d, 'more')",
	"select lo_unlink(4242)",
	"delete from child where id > %d; vacuum child",
	"select pg_advisory_lock(%d)",
	"listen news; notify news",
	"set work_mem = '64kB'; select count(*) from (select md5(g::text) from generate_series(1, 5000) g order by 1) s",
	"set synchronous_commit = off; insert into empty values (%d)",
	"checkpoint",
}

var beyondDatabase = []string{
	"create table made (id serial, v text); insert into made (v) values ('%d')",
	"create temp table brief as select %d",
	"truncate parent cascade",
	"vacuum full parent",
	"vacuum full pg_class",
	"reindex table child",
	"analyze",
	"refresh materialized view totals",
	"update parent set note = (select string_agg(md5(g::text), '') from generate_series(1, 999) g) where id = %d",
	"select lo_from_bytea(0, '%d')",
	"create extension pg_trgm",
	"create role r%d login",
	"alter role reader superuser",
	"drop role reader",
	"grant reader to postgres",
	"alter role postgres set search_path = 'r%d'",
	"alter database postgres set work_mem = '%dMB'",
	"alter database postgres connection limit 0",
	"alter system set enable_seqscan = off; select pg_reload_conf()",
	"create database made",
	"drop database other",
	"other: insert into elsewhere values (%d)",
	"other: drop table elsewhere",
	"template1: create table inherited ()",
	"select pg_create_logical_replication_slot('slot', 'pgoutput')",
	"select pg_replication_origin_create('origin')",
	"begin; delete from scratch; insert into empty values (1); prepare transaction 'p%d'",
	"select pg_terminate_backend(pid) from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()",
	"copy (select 1) to program 'cat >/dev/null; rm -r pg_tblspc/*/*/*/in-the-way'",
	"copy (select 1) to program 'cat >/dev/null; touch stray base/stray'",
}

// state is everything that a test could see: each row of each table and catalog, with its place.
const state = `
select c.oid::regclass || ' ' || pg_relation_size(c.oid) || ' ' || case when relkind in ('i', 't') then '' else md5(query_to_xml(format(
	case relkind when 'S' then 'select * from %s' else 'select sum(hashtextextended(ctid::text || t::text, 0)) from %s t' end, c.oid::regclass), false, true, '')::text) end
from pg_class c where relkind in ('r', 'm', 'S', 'i', 't')
union all select name || '=' || setting from pg_settings
union all select 'by index ' || count(*) from parent p where exists (select from child where parent = p.id offset 0)
union all select 'slot ' || slot_name from pg_replication_slots
union all select 'prepared ' || gid from pg_prepared_xacts
union all select 'lock ' || objid from pg_locks where locktype = 'advisory'
order by 1`

func startServer(t *testing.T, s *spec.Service, init string) *server {
	t.Helper()
	dir := t.TempDir()
	t.Setenv(cache.Variable, dir)
	s.Name, s.Kind, s.User, s.Database = "db", spec.Postgres, superuser, superuser
	s.Init = []spec.Init{{File: filepath.Join(dir, "schema.sql")}}
	must(t, os.WriteFile(s.Init[0].File, []byte(init), 0o644))
	store, err := cache.Open()
	must(t, err)
	t.Cleanup(store.Close)
	bin, err := find(s)
	must(t, err)
	launcher, err := sandbox.NewLauncher([]string{sandbox.Installation(bin)})
	must(t, err)
	template, err := Kind{}.Prepare(t.Context(), service.Host{Cache: store, Launcher: launcher}, s)
	must(t, err)
	box, err := launcher.Start()
	must(t, err)
	t.Cleanup(box.Close)
	port, err := box.Port(usualPort)
	must(t, err)
	instance, err := Kind{}.New(service.Place{Box: box, Port: port}, template)
	must(t, err)
	must(t, instance.Boot(t.Context()))
	t.Cleanup(instance.Close)
	t.Logf("Postgres %d", template.Version)
	return instance.(*server)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *server) mustRead(t *testing.T, database, sql string) []string {
	t.Helper()
	session, err := s.connect(t.Context(), superuser, database)
	must(t, err)
	defer session.Close()
	values, err := session.column(t.Context(), sql)
	must(t, err)
	return values
}

// apply makes a change in a session that it leaves open. One change may keep another from working.
func (s *server) apply(ctx context.Context, change string) (*session, error) {
	database := superuser
	if name, sql, ok := strings.Cut(change, ": "); ok {
		database, change = name, sql
	}
	session, err := s.connect(ctx, superuser, database)
	if err != nil {
		return nil, err
	}
	return session, session.exec(ctx, "set lock_timeout = '20ms';"+change)
}

// differences compares the server's files with the template's, by nothing but their names and bytes.
func (s *server) differences(t *testing.T) (paths []string) {
	t.Helper()
	live, original := os.DirFS(s.data().Outside), os.DirFS(s.Image.Dir)
	for _, pair := range [][2]fs.FS{{live, original}, {original, live}} {
		must(t, fs.WalkDir(pair[0], ".", func(path string, entry fs.DirEntry, err error) error {
			if isVolatile(path) {
				return nil
			}
			_, absent := fs.Stat(pair[1], path)
			if absent == nil && entry.Type().IsRegular() && pair[0] == live {
				now, _ := fs.ReadFile(live, path)
				if was, _ := fs.ReadFile(original, path); !bytes.Equal(was, now) {
					paths = append(paths, path)
				}
			} else if absent != nil {
				paths = append(paths, path)
			}
			return err
		}))
	}
	return paths
}

func TestNoTestSeesAnothersChanges(t *testing.T) {
	s := startServer(t, &spec.Service{Settings: []spec.Setting{{Name: "max_prepared_transactions", Value: "4"}}}, schema)
	const nextID, startTime = "select lo_create(0)", "select pg_postmaster_start_time()"
	observe := func() []string {
		return slices.Concat(s.mustRead(t, superuser, state), s.mustRead(t, "other", "select sum(id) from elsewhere"))
	}
	fresh, freshID := observe(), s.mustRead(t, superuser, nextID)
	must(t, s.Rewind(t.Context()))

	// Each change goes alone once, so that none hides behind the restart that another causes.
	random := rand.New(rand.NewPCG(2, 7))
	all := slices.Concat(withinDatabase, beyondDatabase)
	rounds := slices.Collect(slices.Chunk(all, 1))
	for round := range 50 {
		from := [][]string{withinDatabase, withinDatabase, all}[round%3]
		rounds = append(rounds, nil)
		for range 2 + random.IntN(5) {
			rounds[len(rounds)-1] = append(rounds[len(rounds)-1], from[random.IntN(len(from))])
		}
	}
	inPlace, started := 0, s.mustRead(t, superuser, startTime)[0]
	for round, changes := range rounds {
		var sessions []*session
		for _, change := range changes {
			if strings.Contains(change, "%d") {
				change = fmt.Sprintf(change, 1+random.IntN(3000))
			}
			session, err := s.apply(t.Context(), change)
			if err != nil && len(changes) == 1 && !strings.Contains(change, "values (-") {
				t.Fatalf("%s: %v", change, err)
			}
			if session != nil && random.IntN(2) == 0 {
				session.Close()
			} else if session != nil {
				sessions = append(sessions, session)
			}
		}
		must(t, s.Rewind(t.Context()))
		for _, session := range sessions {
			session.Close()
		}
		was := started
		if started = s.mustRead(t, superuser, startTime)[0]; started == was {
			inPlace++
		} else if round < len(withinDatabase) {
			t.Errorf("%q needed a restart", changes)
		}
		if paths := s.differences(t); paths != nil {
			t.Fatalf("after %q, these files differ: %v", changes, paths)
		}
		if now := observe(); !slices.Equal(now, fresh) {
			t.Fatalf("after %q, the next test sees %q", changes, slices.DeleteFunc(now, func(line string) bool { return slices.Contains(fresh, line) }))
		}
		if round >= len(withinDatabase) && random.IntN(3) == 0 {
			if id := s.mustRead(t, superuser, nextID); !slices.Equal(id, freshID) {
				t.Fatalf("after %q, the next object ID is %s, not %s", changes, id, freshID)
			}
		}
	}
	t.Logf("%d of %d rewinds needed no restart", inPlace, len(rounds))
	if inPlace < len(withinDatabase)+10 {
		t.Error("too few rewinds were in place for that path to be tested")
	}
}

func TestServerWithMemoryOfItsOwnIsRestarted(t *testing.T) {
	preload := &spec.Service{Settings: []spec.Setting{{Name: "shared_preload_libraries", Value: "pg_stat_statements"}}}
	s := startServer(t, preload, "create extension pg_stat_statements")
	const count = "select count(*) from pg_stat_statements where query like '%as marker%'"
	s.mustRead(t, superuser, "select 1 as marker")
	if got := s.mustRead(t, superuser, count); got[0] != "1" {
		t.Fatalf("the statement was counted %s times", got)
	}
	must(t, s.Rewind(t.Context()))
	if got := s.mustRead(t, superuser, count); got[0] != "0" {
		t.Errorf("the next test sees the statement %s times", got)
	}
}
