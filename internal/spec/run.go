package spec

import (
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
)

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
	Flat  bool // the slice is not paced, even under stress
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
	switch chosen := d.oneOf(m, !d.allow(m, append([]string{"data", "file", "speed"}, sliceKeys...)...), "stdin", "data", "file"); {
	case !chosen.key.given():
		return Input{}
	case chosen.key.Value == "data":
		return d.pacedSlice(chosen.value, m)
	case slices.ContainsFunc(sliceKeys, m.has) || m.has("speed"):
		d.fail(chosen.key.pos(), "a file is given whole; to choose records from it, name it under data")
		return Input{}
	default:
		return Input{File: d.existingFile(chosen.value)}
	}
}
