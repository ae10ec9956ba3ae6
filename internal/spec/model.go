package spec

import (
	"slices"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/diag"
)

// Model checks the design of a protocol.
type Model struct {
	Files   []string
	Program *lang.Program
	Bounds  dedalus.Bounds

	Want    dedalus.Verdict
	WantPos diag.Pos
}

var modelKeys = []string{"nodes", "eot", "eff", "crashes"}

func (d *decoder) model(m mapping, step *Step) {
	problems := len(d.faults) + len(d.unmet)
	model := &Model{Want: dedalus.Certified, WantPos: step.Pos, Bounds: dedalus.Bounds{
		Nodes:   d.names(m.get("nodes")),
		EOT:     d.int(m.get("eot"), 1, dedalus.MaxEOT),
		EFF:     d.int(m.get("eff"), 0, dedalus.MaxEOT),
		Crashes: d.int(m.get("crashes"), 0, dedalus.MaxNodes),
	}}
	step.Model = model
	if missing := slices.IndexFunc(modelKeys, func(key string) bool { return key != "crashes" && !m.has(key) }); missing >= 0 {
		d.fail(step.Pos, "a model step needs %s", modelKeys[missing])
	}
	if verdict := d.expect(m, "verdict").pair("verdict"); verdict.key.given() {
		model.Want = dedalus.Verdict(d.choice(verdict.value, "verdict", string(dedalus.Certified), string(dedalus.Counterexample)))
		model.WantPos = verdict.key.pos()
	}
	for _, file := range d.oneOrMore(m.get("model")) {
		model.Files = append(model.Files, d.existingFile(file))
	}
	if len(d.faults)+len(d.unmet) > problems {
		return
	}
	var err error
	if len(model.Files) == 0 {
		d.want(m.get("model"), "at least one file")
	} else if err = model.Bounds.Validate(); err != nil {
		d.fail(step.Pos, "%w", err)
	} else if model.Program, err = lang.Load(model.Files...); err != nil {
		d.faults = append(d.faults, err)
	}
}
