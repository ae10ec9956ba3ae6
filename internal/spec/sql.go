package spec

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// SQL runs statements in a database.
type SQL struct {
	Text string
	Args []Value
	On   string

	Table *TableCheck
	Error []TextCheck
}

func (d *decoder) sql(m mapping, step *Step) {
	sql := &SQL{On: d.database(m), Text: d.statement(m.get("sql")), Args: d.args(m)}
	step.SQL = sql
	expect := d.expect(m, append([]string{"error"}, tableKeys...)...)
	sql.Table, sql.Error = d.tableCheck(expect), d.textChecks(expect.pair("error"))
	if sql.Table != nil && sql.Error != nil {
		d.fail(sql.Table.Pos, "a statement gives rows or an error, not both")
	}
}

func (d *decoder) statement(n node) string {
	text := d.text(n)
	if slices.ContainsFunc(text, func(p part) bool { return p.data }) {
		d.fail(n.pos(), "a reference cannot be part of SQL; write $1 in its place, and list it under args")
	}
	sql := text.Expand(Ref.String)
	if text != nil && strings.TrimSpace(sql) == "" {
		d.want(n, "SQL")
	}
	return sql
}

func (d *decoder) args(m mapping) (args []Value) {
	for _, arg := range d.list(m.get("args")) {
		args = append(args, d.value(arg))
	}
	return args
}

// database returns the service that a sql step acts on.
func (d *decoder) database(m mapping) string {
	var names []string
	for _, s := range d.scope.known().services {
		if s.IsDatabase() {
			names = append(names, s.Name)
		}
	}
	switch at := m.pair("sql").key.pos(); {
	case len(d.scope.known().services) < len(d.scope.services): // one has a fault of its own
	case len(names) == 0:
		d.fail(at, "there is no database; add one, as in services: {db: {postgres: {}}}")
	case m.has("on"):
		return d.choice(m.get("on"), "database", names...)
	case len(names) > 1:
		d.fail(at, "there are several databases; say which with on: %s", diag.Either(names))
	default:
		return names[0]
	}
	return ""
}
