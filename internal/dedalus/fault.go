package dedalus

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/dedalus/eval"
	"github.com/seatrial/seatrial/internal/minimal"
)

// Fault is the loss of all that one node sends to another at a tick or, with no To, the crash of a node.
type Fault struct {
	From, To string
	Tick     int
}

// IsCrash tells a crash from an omission.
func (f Fault) IsCrash() bool { return f.To == "" }

func (f Fault) nodes() []string {
	if f.IsCrash() {
		return []string{f.From}
	}
	return []string{f.From, f.To}
}

func (f Fault) String() string {
	if f.IsCrash() {
		return fmt.Sprintf("%s crashes at tick %d", f.From, f.Tick)
	}
	return fmt.Sprintf("%s -> %s is lost at tick %d", f.From, f.To, f.Tick)
}

func compareFaults(a, b Fault) int {
	return cmp.Or(a.Tick-b.Tick, cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
}

// signals gives the evaluator a signal for each fault within the bounds.
type signals struct {
	Bounds
	circuit *logic.C
	of      func(Fault) z.Lit
}

func (s signals) Omission(from, to, tick int) z.Lit {
	if tick >= s.EFF {
		return s.circuit.F
	}
	return s.of(Fault{s.Nodes[from], s.Nodes[to], tick})
}

func (s signals) Crash(node, tick int) z.Lit {
	if s.Crashes == 0 {
		return s.circuit.F
	}
	return s.of(Fault{From: s.Nodes[node], Tick: tick})
}

func (s signals) setting() eval.Setting {
	return eval.Setting{Circuit: s.circuit, Faults: s, EOT: s.EOT}
}

// certain returns the signals of the one run that has the given faults.
func certain(bounds Bounds, faults []Fault) signals {
	circuit := logic.NewCCap(2)
	return signals{bounds, circuit, func(f Fault) z.Lit {
		if slices.Contains(faults, f) {
			return circuit.T
		}
		return circuit.F
	}}
}

// unknowns is the signals of all runs. A fault becomes an input of the
// circuit when it is first asked for; the rest can change nothing.
type unknowns struct {
	signals
	faults []Fault
	inputs []z.Lit // in step with faults
	input  map[Fault]z.Lit
}

func newUnknowns(bounds Bounds) *unknowns {
	u := &unknowns{input: map[Fault]z.Lit{}}
	u.signals = signals{bounds, logic.NewC(), func(f Fault) z.Lit {
		if _, known := u.input[f]; !known {
			u.input[f] = u.circuit.Lit()
			u.faults, u.inputs = append(u.faults, f), append(u.inputs, u.input[f])
		}
		return u.input[f]
	}}
	return u
}

// search looks for the allowed sets of faults that make a signal true.
func (u *unknowns) search(goal z.Lit) *minimal.Search {
	var crashed []z.Lit
	for node := range u.Nodes {
		var ticks []z.Lit
		for tick := 1; tick < u.EOT; tick++ {
			ticks = append(ticks, u.Crash(node, tick))
		}
		over := minimal.MoreThan(u.circuit, ticks, 1)
		crashed, goal = append(crashed, over[0]), u.circuit.And(goal, over[1].Not())
	}
	tooMany := minimal.MoreThan(u.circuit, crashed, u.Crashes)[u.Crashes]
	return minimal.New(u.circuit, u.circuit.And(goal, tooMany.Not()), u.inputs)
}

// pick turns what a search found into faults.
func (u *unknowns) pick(set []int) (faults []Fault) {
	for _, i := range set {
		faults = append(faults, u.faults[i])
	}
	return faults
}

// values returns what each signal is in the run that has the given faults.
func (u *unknowns) values(faults []Fault) func(z.Lit) bool {
	values := make([]bool, u.circuit.Len())
	for _, f := range faults {
		if input, known := u.input[f]; known {
			values[input.Var()] = true
		}
	}
	u.circuit.Eval(values)
	return func(signal z.Lit) bool { return values[signal.Var()] == signal.IsPos() }
}
