package spec

import (
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
)

// Step is one verb, and what it should give. Exactly one verb is set.
type Step struct {
	Pos     diag.Pos
	Name    string
	File    *File
	Timeout time.Duration // or 0, to leave it to the test's

	// The step is repeated until it passes, for up to Within; then it must keep passing for Holds.
	Within, Holds time.Duration
	Save          []Save
	Reads         []string // the saved variables that it refers to

	Faults []*Fault
	Always bool // it is an invariant, judged even after a failed action
	source []pair

	Run    *Run
	SQL    *SQL
	HTTP   *HTTP
	Switch *Switch
	Model  *Model
	Stub   *AddStub
	Calls  *Calls

	Feed     *Feed
	Publish  *Publish
	Messages *Messages

	oracle *Oracle
}

type verb struct {
	name string
	keys []string
	read func(*decoder, mapping, *Step)
}

// judgedKeys are for the verbs that have a result.
var judgedKeys = []string{"expect", "within", "holds", "save"}

var verbs = []verb{
	{"run", append([]string{"env", "stdin", "output"}, judgedKeys...), (*decoder).run},
	{"sql", append([]string{"args", "on"}, judgedKeys...), (*decoder).sql},
	{"http", append([]string{"headers", "query", "auth", "json", "body", "form", "files"}, judgedKeys...), (*decoder).http},
	{"feed", feedKeys, (*decoder).feed},
	{"publish", []string{"on", "key", "headers", "json", "body", "each"}, (*decoder).publish},
	{"messages", append([]string{"on"}, judgedKeys...), (*decoder).messages},
	{"stop", nil, (*decoder).switching},
	{"start", nil, (*decoder).switching},
	{"restart", nil, (*decoder).switching},
	{"stub", stubKeys, (*decoder).addStub},
	{"calls", append([]string{"from", "matching"}, judgedKeys...), (*decoder).calls},
	{"model", append([]string{"expect"}, modelKeys...), (*decoder).model},
}

// steps reads a list of steps, with those of each flow in the place of its use.
func (d *decoder) steps(n node) (steps []*Step) {
	for _, item := range d.list(n) {
		if m := d.pairs(item); m.has("use") {
			steps = append(steps, d.flow(m)...)
		} else if m.has("driver") {
			steps = append(steps, d.driverStep(m))
		} else {
			steps = append(steps, d.step(m))
		}
	}
	return steps
}

func (d *decoder) step(m mapping) *Step {
	step := &Step{Pos: m.pos(), File: m.file}
	d.reads = nil
	names, anyKey := []string{}, []string{"name", "timeout", "use", "faults", "always"}
	for _, v := range verbs {
		names, anyKey = append(names, v.name), append(anyKey, v.keys...)
	}
	for _, p := range m.pairs {
		if key := p.key.Value; key == "key" && (m.has("feed") || m.has("publish")) {
			continue // that of a message
		} else if slices.Contains(tableKeys, key) || slices.Contains([]string{"exit", "stdout", "stderr", "error", "status"}, key) {
			d.fail(p.key.pos(), "%s belongs under expect", key)
			return step
		}
	}
	known := slices.ContainsFunc(names, m.has) || d.allow(m, slices.Concat(names, slices.Compact(slices.Sorted(slices.Values(anyKey))))...)
	chosen := d.oneOf(m, !known, "a step", names...)
	if !chosen.key.given() {
		return step
	}
	v := verbs[slices.Index(names, chosen.key.Value)]
	d.allow(m, slices.Concat(names, []string{"name", "timeout", "faults", "always"}, v.keys)...)
	step.Pos, step.Name, step.Timeout = chosen.key.pos(), d.name(m.get("name")), d.duration(m.get("timeout"))
	step.Within, step.Holds = d.duration(m.get("within")), d.duration(m.get("holds"))
	step.Faults, step.Always, step.source = d.faultList(m.get("faults")), d.bool(m.get("always")), m.pairs
	v.read(d, m, step)
	step.oracle, d.lastOracle = d.lastOracle, nil
	step.Save = d.saves(m.get("save"), step)
	step.Reads = d.reads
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

// Slice returns the slice that the step reads, or nil.
func (s *Step) Slice() *feed.Slice {
	switch {
	case s.Run != nil:
		return s.Run.Stdin.Slice
	case s.HTTP != nil:
		return s.HTTP.Body.Slice
	case s.Feed != nil:
		return s.Feed.Slice
	}
	return nil
}

// goldens returns the place and the path of each golden file that the step reads.
func (s *Step) goldens() (found []TextCheck) {
	var table *TableCheck
	switch {
	case s.Run != nil:
		found, table = slices.Concat(s.Run.Stdout, s.Run.Stderr), s.Run.Table
	case s.SQL != nil:
		found, table = slices.Clone(s.SQL.Error), s.SQL.Table
	case s.HTTP != nil:
		found = slices.Clone(s.HTTP.WantBody)
	case s.Calls != nil:
		table = s.Calls.Table
	case s.Messages != nil:
		table = s.Messages.Table
	}
	if table != nil {
		found = append(found, TextCheck{Pos: table.Pos, Golden: table.Golden})
	}
	return slices.DeleteFunc(found, func(check TextCheck) bool { return check.Golden == "" })
}
