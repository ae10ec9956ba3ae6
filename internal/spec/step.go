package spec

import (
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
)

// Step is one verb, and what it should give. Exactly one verb is set.
type Step struct {
	Pos     diag.Pos
	Name    string
	Timeout time.Duration // or 0, to leave it to the test's

	Run *Run
	SQL *SQL

	Model *Model
}

// Run runs a command to its end.
type Run struct {
	Command
	Stdin  Input
	Output record.Format

	Exit           *ExitCheck
	Stdout, Stderr []TextCheck
	Table          *TableCheck
}

// Input is a command's standard input. At most one field is set.
type Input struct {
	Text  Text
	File  string
	Slice *feed.Slice
}

// SQL runs statements in a database.
type SQL struct {
	Text string
	Args []Value
	On   string

	Table *TableCheck
	Error []TextCheck
}

type verb struct {
	name string
	keys []string
	read func(*decoder, mapping, *Step)
}

var verbs = []verb{
	{"run", []string{"env", "stdin", "output"}, (*decoder).run},
	{"sql", []string{"args", "on"}, (*decoder).sql},
	{"model", modelKeys, (*decoder).model},
}

func (d *decoder) step(n node) *Step {
	step := &Step{Pos: n.pos()}
	m := d.pairs(n)
	common := []string{"name", "timeout", "expect"}
	var names, anyKey []string
	for _, v := range verbs {
		names, anyKey = append(names, v.name), append(anyKey, v.keys...)
	}
	for _, p := range m.pairs {
		if key := p.key.Value; slices.Contains(tableKeys, key) || slices.Contains([]string{"exit", "stdout", "stderr", "error"}, key) {
			d.fail(p.key.pos(), "%s belongs under expect", key)
			return step
		}
	}
	known := slices.ContainsFunc(names, m.has) || d.allow(m, slices.Concat(names, common, anyKey)...)
	chosen := d.oneOf(m, !known, "a step", names...)
	if !chosen.key.given() {
		return step
	}
	v := verbs[slices.Index(names, chosen.key.Value)]
	d.allow(m, slices.Concat(names, common, v.keys)...)
	step.Pos, step.Name, step.Timeout = chosen.key.pos(), d.name(m.get("name")), d.duration(m.get("timeout"))
	v.read(d, m, step)
	return step
}

// expect reads a step's expect key.
func (d *decoder) expect(step mapping, keys ...string) mapping {
	m := d.object(step.get("expect"), keys...)
	if (m.isMap() || m.isNull()) && len(m.pairs) == 0 {
		d.fail(step.pair("expect").key.pos(), "expect is empty, so it checks nothing")
	}
	return m
}

func (d *decoder) run(m mapping, step *Step) {
	run := &Run{Command: d.command(m), Stdin: d.input(m.get("stdin")), Output: d.format(m.get("output"))}
	step.Run = run
	expect := d.expect(m, append([]string{"exit", "stdout", "stderr"}, tableKeys...)...)
	if exit := expect.pair("exit"); exit.key.given() {
		run.Exit = &ExitCheck{exit.key.pos(), d.int(exit.value, 0, 255)}
	}
	run.Stdout, run.Stderr = d.textChecks(expect.pair("stdout")), d.textChecks(expect.pair("stderr"))
	if m.has("output") {
		run.Table = d.tableCheck(expect)
		return
	}
	for _, p := range expect.pairs {
		if p.key.Value == "golden" {
			run.Stdout = append(run.Stdout, TextCheck{Pos: p.key.pos(), Golden: d.path(p.value)})
		} else if slices.Contains(tableKeys, p.key.Value) {
			d.fail(p.key.pos(), "%s needs the step to name its output: %s", p.key.Value, diag.Either(record.Formats))
		}
	}
}

func (d *decoder) input(n node) Input {
	if !d.follow(n).isMap() {
		return Input{Text: d.text(n)}
	}
	m := d.pairs(n)
	switch chosen := d.oneOf(m, !d.allow(m, append([]string{"data", "file"}, sliceKeys...)...), "stdin", "data", "file"); {
	case !chosen.key.given():
		return Input{}
	case chosen.key.Value == "data":
		return Input{Slice: d.slice(chosen.value, m)}
	case slices.ContainsFunc(sliceKeys, m.has):
		d.fail(chosen.key.pos(), "a file is given whole; to choose records from it, name it under data")
		return Input{}
	default:
		return Input{File: d.existingFile(chosen.value)}
	}
}

func (d *decoder) sql(m mapping, step *Step) {
	sql := &SQL{On: d.database(m)}
	step.SQL = sql
	n := m.get("sql")
	text := d.text(n)
	if slices.ContainsFunc(text, func(p part) bool { return p.data }) {
		d.fail(n.pos(), "a reference cannot be part of SQL; write $1 in its place, and list it under args")
	}
	if sql.Text = text.Expand(Ref.String); text != nil && strings.TrimSpace(sql.Text) == "" {
		d.want(n, "SQL")
	}
	for _, arg := range d.list(m.get("args")) {
		sql.Args = append(sql.Args, d.value(arg))
	}
	expect := d.expect(m, append([]string{"error"}, tableKeys...)...)
	sql.Table, sql.Error = d.tableCheck(expect), d.textChecks(expect.pair("error"))
	if sql.Table != nil && sql.Error != nil {
		d.fail(sql.Table.Pos, "a statement gives rows or an error, not both")
	}
}

// database returns the service that a sql step acts on.
func (d *decoder) database(m mapping) string {
	names := keysOf(d.scope.services)
	switch at := m.pair("sql").key.pos(); {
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

// goldens returns the place and the path of each golden file that the step reads.
func (s *Step) goldens() (found []TextCheck) {
	var table *TableCheck
	if s.Run != nil {
		found, table = slices.Concat(s.Run.Stdout, s.Run.Stderr), s.Run.Table
	} else if s.SQL != nil {
		found, table = slices.Clone(s.SQL.Error), s.SQL.Table
	}
	if table != nil {
		found = append(found, TextCheck{Pos: table.Pos, Golden: table.Golden})
	}
	return slices.DeleteFunc(found, func(check TextCheck) bool { return check.Golden == "" })
}
