package regress

import (
	"context"
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
	"github.com/seatrial/seatrial/internal/table"
)

// atTheEnd is the step of what a test leaves behind.
const atTheEnd = -1

// How the names of those notes start.
const (
	schemaPrefix  = "schema"
	tablePrefix   = "table"
	filePrefix    = "file"
	trafficPrefix = "traffic"
)

// catalogue is how to ask a kind of database what it holds.
type catalogue struct {
	schema string // object, kind, name, definition
	tables string // its name, how to select from it, and the columns of its primary key, one to a line
}

const userRelations = `with r as (select c.*, c.oid::regclass::text as object from pg_class c join pg_namespace n on n.oid = relnamespace
	where nspname !~ '^(pg_|information_schema$)') `

var catalogues = map[string]catalogue{
	spec.Postgres: {
		schema: userRelations + `select object, 'column' as kind, attname::text as name, concat_ws(' ', format_type(atttypid, atttypmod),
				case when attnotnull then 'not null' end, 'default ' || pg_get_expr(adbin, adrelid)) as definition
			from r join pg_attribute on attrelid = r.oid left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
			where relkind in ('r', 'p', 'v', 'm', 'f') and attnum > 0 and not attisdropped
			union all select object, 'constraint', conname, pg_get_constraintdef(c.oid) from r join pg_constraint c on conrelid = r.oid where contype <> 'n'
			union all select object, 'index', indexrelid::regclass::text, pg_get_indexdef(indexrelid) from r join pg_index on indrelid = r.oid
				where not exists (select from pg_constraint where conindid = indexrelid and conrelid = r.oid)
			union all select object, 'trigger', tgname, pg_get_triggerdef(t.oid) from r join pg_trigger t on tgrelid = r.oid where not tgisinternal
			union all select object, 'view', '', pg_get_viewdef(r.oid) from r where relkind in ('v', 'm')
			union all select enumtypid::regtype::text, 'enum', '', string_agg(enumlabel, ', ' order by enumsortorder) from pg_enum group by enumtypid
			union all select p.oid::regprocedure::text, 'function', '', prosrc from pg_proc p where p.oid >= 16384
				and not exists (select from pg_depend where objid = p.oid and deptype = 'e')`,
		tables: userRelations + `select object, case when relkind = 'r' then 'only ' else '' end || object,
				(select string_agg(attname, E'\n') from pg_index join pg_attribute on attrelid = indrelid and attnum = any (indkey) where indrelid = r.oid and indisprimary)
			from r where relkind in ('r', 'p', 'm') and relispopulated and not relispartition order by 1`,
	},
	spec.SQLite: {
		schema: `select s.name as object, 'column' as kind, c.name, c.type || iif(c."notnull", ' not null', '') || coalesce(' default ' || c.dflt_value, '') || iif(c.pk, ' primary key', '') as definition
			from sqlite_schema s, pragma_table_xinfo(s.name) c where s.type = 'table' and s.rootpage and s.name not glob 'sqlite_*'
			union all select tbl_name, type, name, sql from sqlite_schema where sql is not null and name not glob 'sqlite_*'
				and (type <> 'table' or sql like '%check%' or sql like '%unique%' or sql like '%references%' or sql like '%collate%' or sql like '% as %' or not rootpage)`,
		tables: `select name, '"' || replace(name, '"', '""') || '"', (select group_concat(c.name, char(10)) from pragma_table_info(s.name) c where pk)
			from sqlite_schema s where type = 'table' and rootpage and name not glob 'sqlite_*' order by 1`,
	},
}

// noteState is a [runner.After]. It notes what the test's own buses and stand-ins have been sent, every table of its databases, and every file in its folder.
func (d *diff) noteState(ctx context.Context, e *env.Environment, notes *step.Notes) error {
	// The buses come first, as the rest may still be changing until they are silent.
	for _, buses := range []bool{true, false} {
		for _, s := range e.Services {
			var err error
			switch c, isDatabase := catalogues[s.Kind]; {
			case s.IsBroker() != buses:
			case isDatabase:
				err = d.noteDatabase(ctx, s, c, notes)
			case d.ignore.has(trafficPrefix, s.Name):
			case s.IsBroker():
				err = d.noteMessages(ctx, s, notes)
			case s.StandIn != nil:
				err = d.noteCalls(e, s, notes)
			}
			if err != nil {
				return s.Pos.Errorf("read %s after the test: %w", s.Name, err)
			}
		}
	}
	work := e.Box.FromOutside(e.Box.Work() + "/")
	return d.noteFiles(ctx, work, scan(work, func(string) bool { return false }), notes)
}

func (d *diff) noteDatabase(ctx context.Context, s *env.Service, c catalogue, notes *step.Notes) error {
	if s.Disconnect(); s.Stopped() {
		if err := s.Start(ctx); err != nil {
			return err
		}
	}
	session, err := s.Session(ctx)
	if err != nil {
		return err
	}
	note := func(name, sql string, key []string) error {
		if d.ignore.has(shortNames(name)...) {
			return nil
		}
		rows := table.NewSpool(d.Scratch)
		notes.Add(step.Note{Step: atTheEnd, Name: name, Rows: rows, Options: table.Options{Key: key}}, rows.Close)
		return session.Stream(ctx, sql, nil, rows)
	}
	tables, err := session.Query(ctx, c.tables, nil)
	if err == nil {
		err = note(fmt.Sprint(schemaPrefix, " of ", s.Name), c.schema, []string{"object", "kind", "name"})
	}
	for i := 0; err == nil && i < len(tables.Rows); i++ {
		row := tables.Rows[i]
		err = note(tablePrefix+" "+s.Name+"."+row[0].Text, "select * from "+row[1].Text, strings.FieldsFunc(row[2].Text, func(r rune) bool { return r == '\n' }))
	}
	return err
}
