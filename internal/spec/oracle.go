package spec

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
)

// Oracle computes what a step should give. It has SQL, a Run, or is the Base.
type Oracle struct {
	Pos diag.Pos

	SQL  string
	Args []Value
	On   string // a database of the test, or "" for the embedded SQLite
	Sets []*dataset.Set

	Run    *Run
	Inputs []string // all that it reads; without them, its result is not cached

	// Base is the same step on a git revision, or with another binary. With neither, --base names one.
	Base             bool
	Revision, Binary string
}

// Comparer is a program that judges a step's output. It has an oracle or a golden file.
type Comparer struct {
	Command
	Oracle *Oracle
	Golden string
}

var oracleKeys = map[string][]string{"sql": {"args", "on"}, "run": {"env", "output", "inputs"}, "base": nil, "binary": nil}

// oracle reads the oracle of a step, which is a run step if run is set.
func (d *decoder) oracle(p pair, run *Run) *Oracle {
	o, n := &Oracle{Pos: p.key.pos()}, d.follow(p.value)
	if d.lastOracle = o; !n.isMap() {
		if o.Base = true; !n.isScalar() || n.Value != "base" {
			d.want(n, "base, {sql: …} or {run: …}")
		}
		return o
	}
	m, kinds := d.pairs(n), []string{"sql", "run", "base", "binary"}
	chosen := d.oneOf(m, !slices.ContainsFunc(kinds, m.has) && !d.allow(m, kinds...), "an oracle", kinds...)
	if !chosen.key.given() {
		return o
	}
	switch d.allow(m, slices.Concat(kinds, oracleKeys[chosen.key.Value])...); chosen.key.Value {
	case "sql":
		d.sqlOracle(o, m)
	case "run":
		d.runOracle(o, m, run)
	case "base":
		o.Base, o.Revision = true, d.name(chosen.value)
	default:
		if o.Base, o.Binary = true, d.atHome(chosen.value, d.existingFile); run == nil || run.IsShell() {
			d.fail(chosen.key.pos(), "%s", NeedsProgram)
		}
	}
	return o
}

// NeedsProgram explains what a binary cannot be the base of.
const NeedsProgram = "a binary takes the place of the step's program, so the step must be a run whose command is a list"

// IsShell reports whether the command was written as a string.
func (c Command) IsShell() bool {
	return len(c.Args) > 0 && c.Program != c.Args[0].Expand(Ref.String)
}

var sqlFilePattern = regexp.MustCompile(`^\S+\.sql$`)

func (d *decoder) sqlOracle(o *Oracle, m mapping) {
	n := d.follow(m.get("sql"))
	if o.SQL, o.Args = d.statement(n), d.args(m); sqlFilePattern.MatchString(o.SQL) {
		text, _ := os.ReadFile(d.atHome(n, d.existingFile))
		o.SQL = strings.TrimPrefix(string(text), byteOrderMark)
	}
	if m.has("on") {
		o.On = d.database(m)
	}
	for _, data := range d.scope.known().data {
		for _, set := range data.Sets {
			if set.Format == "" || !o.Mentions(set.Table) {
				continue
			} else if i := slices.IndexFunc(o.Sets, func(other *dataset.Set) bool { return other.Table == set.Table }); i >= 0 {
				d.fail(n.pos(), "%s and %s are both the table %s; give one a data name of its own", diag.Rel(o.Sets[i].Source()), diag.Rel(set.Source()), set.Table)
			} else {
				o.Sets = append(o.Sets, set)
			}
		}
	}
}

var sqlAsides = regexp.MustCompile(`'[^']*'|--[^\n]*|(?s:/\*.*?\*/)|"[^"]*"`)

// Mentions reports whether the SQL has the name of a table or a column.
func (o *Oracle) Mentions(word string) bool {
	if !strings.Contains(strings.ToLower(o.SQL), strings.ToLower(word)) {
		return false
	}
	code := sqlAsides.ReplaceAllStringFunc(o.SQL, func(aside string) string {
		if aside[0] == '"' {
			return aside
		}
		return " "
	})
	return regexp.MustCompile(`(?i)(^|[^\pL\d_])` + regexp.QuoteMeta(word) + `($|[^\pL\d_])`).MatchString(code)
}

func (d *decoder) runOracle(o *Oracle, m mapping, of *Run) {
	o.Run, o.Inputs = &Run{Command: d.command(m)}, d.inputs(m)
	if m.has("inputs") && o.Inputs == nil {
		o.Inputs = []string{}
	}
	switch d.output(o.Run, m.get("output")); {
	case of == nil && o.Run.Output == "":
		o.Run.Output = record.CSV
	case of == nil:
	case of.Output == "" && o.Run.Output != "":
		d.fail(m.pair("output").key.pos(), "the oracle gives a table, so the step must name its output too")
	case o.Run.File != nil && o.Run.File.Expand(Ref.String) == of.File.Expand(Ref.String):
		d.fail(m.pair("output").key.pos(), "the oracle would overwrite the step's output; give it a path of its own")
	case o.Run.Output == "":
		o.Run.Output, o.Run.Names = of.Output, of.Names
	}
	if of != nil {
		o.Run.Stdin = of.Stdin
	}
}

func (d *decoder) comparer(expect mapping, run *Run) *Comparer {
	at := expect.pair("compare")
	command, _ := d.commandOrKeys(at.value, "compare")
	c := &Comparer{Command: *command}
	c.Pos = at.key.pos()
	for _, p := range expect.pairs {
		if key := p.key.Value; slices.Contains(tableKeys, key) && key != "oracle" && key != "golden" {
			d.fail(p.key.pos(), "compare judges the output alone, so %s would do nothing", key)
		}
	}
	switch chosen := d.oneOf(expect, false, "compare", "oracle", "golden"); {
	case !chosen.key.given():
	case chosen.key.Value == "golden":
		c.Golden = d.atHome(chosen.value, d.existingPath)
	default:
		c.Oracle = d.oracle(chosen, run)
	}
	return c
}

// Oracle returns the step's oracle, or nil.
func (s *Step) Oracle() *Oracle { return s.oracle }

// Oracles returns those of the test's steps, and of its setup.
func (t *Test) Oracles() (oracles []*Oracle) {
	for _, step := range slices.Concat(t.Setup.Steps, t.Steps) {
		if step.oracle != nil {
			oracles = append(oracles, step.oracle)
		}
	}
	return oracles
}

// OracleFiles returns what the test's oracles declare that they read or run.
func (t *Test) OracleFiles() (paths []string) {
	for _, o := range t.Oracles() {
		if paths = append(paths, o.Inputs...); o.Binary != "" {
			paths = append(paths, o.Binary)
		}
	}
	return paths
}

// WithBinary returns the test up to one of its steps, with a binary in the place of that step's program.
func (t *Test) WithBinary(last int, binary string) *Test {
	test, program := *t, t.Steps[last].Run.Program
	test.Steps = slices.Clone(t.Steps[:last+1])
	for i, step := range test.Steps {
		if step.Run != nil && step.Run.Program == program {
			run := *step.Run
			run.Args, run.Program = append([]Text{{{text: binary}}}, run.Args[1:]...), diag.Rel(binary)
			test.Steps[i] = new(*step)
			test.Steps[i].Run = &run
		}
	}
	return &test
}
