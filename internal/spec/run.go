package spec

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
)

// Run runs a command to its end.
type Run struct {
	Command
	Stdin Input

	Output record.Format // of its table, if it gives one
	File   Text          // the file or the folder of parts that it writes that to; nil for standard output
	Names  []string      // of the columns, if no line has them

	Exit           *ExitCheck
	Stdout, Stderr []TextCheck
	Table          *TableCheck
	Oracle         *Oracle // of standard output as text
	Comparer       *Comparer
}

// Input is a command's standard input. At most one field is set.
type Input struct {
	Text  Text
	File  string
	Slice *feed.Slice
	Flat  bool // the slice is not paced, even under stress
}

func runExpectKeys() []string {
	return append([]string{"exit", "stdout", "stderr", "compare"}, tableKeys...)
}

func (d *decoder) run(m mapping, step *Step) {
	d.runExpecting(m, d.expect(m, runExpectKeys()...), step)
}

func (d *decoder) runExpecting(m, expect mapping, step *Step) {
	run := &Run{Command: d.command(m), Stdin: d.input(m.get("stdin"))}
	step.Run = run
	d.output(run, m.get("output"))
	if exit := expect.pair("exit"); exit.key.given() {
		run.Exit = &ExitCheck{exit.key.pos(), d.int(exit.value, 0, 255)}
	}
	run.Stdout, run.Stderr = d.textChecks(expect.pair("stdout")), d.textChecks(expect.pair("stderr"))
	if expect.has("compare") {
		run.Comparer = d.comparer(expect, run)
		return
	} else if m.has("output") {
		run.Table = d.tableCheckOf(expect, run)
		return
	}
	for _, p := range expect.pairs {
		if p.key.Value == "oracle" {
			run.Oracle = d.oracle(p, run)
		}
		switch {
		case p.key.Value == "golden":
			run.Stdout = append(run.Stdout, TextCheck{Pos: p.key.pos(), Golden: d.atHome(p.value, d.path)})
		case p.key.Value == "oracle" && run.Oracle.SQL == "":
		case slices.Contains(tableKeys, p.key.Value):
			d.fail(p.key.pos(), "%s needs the step to name its output: %s", p.key.Value, diag.Either(record.Formats))
		}
	}
}

// output reads a format, or a mapping that also says where the table is.
func (d *decoder) output(run *Run, n node) {
	if !d.follow(n).isMap() {
		run.Output = d.format(n)
		return
	}
	m := d.object(n, "format", "file", "names")
	run.File, run.Names = d.text(m.get("file")), d.names(m.get("names"))
	if run.Output = cmp.Or(d.format(m.get("format")), record.FormatOf(run.File.Expand(Ref.String))); run.Output == "" && !m.has("format") {
		d.fail(m.pos(), "output needs a format: %s", diag.Either(record.Formats))
	} else if run.Output == record.JSONL && run.Names != nil {
		d.fail(m.pair("names").key.pos(), "JSON Lines name their own columns")
	}
}

func (d *decoder) input(n node) Input {
	if !d.follow(n).isMap() {
		return Input{Text: d.text(n)}
	}
	m := d.pairs(n)
	switch chosen := d.oneOf(m, !d.allow(m, append([]string{"data", "file", "speed"}, sliceKeys...)...), "stdin", "data", "file"); {
	case !chosen.key.given():
		return Input{}
	case chosen.key.Value == "data":
		return d.pacedSlice(chosen.value, m)
	case slices.ContainsFunc(sliceKeys, m.has) || m.has("speed"):
		d.fail(chosen.key.pos(), "a file is given whole; to choose records from it, name it under data")
		return Input{}
	default:
		return Input{File: d.atHome(chosen.value, d.existingFile)}
	}
}
