package eval

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// The limits of one evaluation.
const (
	maxTuples = 1_000_000
	maxWork   = 50_000_000
	maxGates  = 4_000_000
)

// ErrLimit is within the error for a program that derives too much.
var ErrLimit = errors.New("limit")

// Faults gives the signal of each fault. A node is its place in the list given to [Compile].
type Faults interface {
	Omission(from, to, tick int) z.Lit
	Crash(node, tick int) z.Lit
}

// Setting is what a program runs under.
type Setting struct {
	Circuit *logic.C
	Faults  Faults
	EOT     int

	// Sift, if given, sees the signals of the tuples that are handed to each tick.
	// It may make false any that no faults could make true.
	Sift func(signals []*z.Lit)

	// Trace keeps the messages. The faults must then be constants.
	Trace bool
}

// World is every tuple that can be derived, at every tick.
type World struct {
	*Machine
	Messages []Message

	ctx     context.Context
	setting Setting
	circuit *logic.C
	tables  []table           // by tick, then relation
	given   map[[2]int]*table // by relation and tick, as needed: only the facts
	crashes table
	mishaps table     // has one empty row if arithmetic can fail
	down    [][]z.Lit // by node, then tick: whether it has crashed by then
	pending []derivation
	strays  []error // by rule: why it could not fire somewhere

	tuples, work, checked int
	err                   error
}

// Message is a tuple that an @async rule sends.
type Message struct {
	From, To string
	Tick     int // when it is sent
	Tuple    Tuple
	Lost     bool
}

// Run evaluates every tick. It fails past a limit, when ctx ends, or if arithmetic fails whatever the faults.
func (m *Machine) Run(ctx context.Context, setting Setting) (*World, error) {
	w := &World{
		Machine: m, ctx: ctx, setting: setting, circuit: setting.Circuit, err: context.Cause(ctx),
		tables: make([]table, (setting.EOT+1)*len(m.program.Relations)), strays: make([]error, len(m.rules)),
		given: map[[2]int]*table{},
	}
	w.state()
	j := &join{World: w}
	for tick := 1; tick <= setting.EOT && w.err == nil; tick++ {
		if setting.Sift != nil {
			w.sift(tick)
		}
		for _, stratum := range m.program.Strata {
			j.saturate(stratum, tick)
		}
		for _, r := range m.rules {
			if r.Timing != lang.Now && tick < setting.EOT {
				j.fire(r, tick)
			}
		}
	}
	return w, w.err
}

func (w *World) sift(tick int) {
	var signals []*z.Lit
	for _, relation := range w.program.Relations {
		if t := w.table(relation, tick); relation != w.program.Crash {
			for n := range t.when {
				signals = append(signals, &t.when[n])
			}
		}
	}
	w.setting.Sift(signals)
}

// state adds the facts and the crashes.
func (w *World) state() {
	for i, fact := range w.program.Facts {
		if fact.Tick <= w.setting.EOT {
			w.add(w.table(fact.Relation, fact.Tick), w.facts[i], w.circuit.T)
		}
	}
	observed := slices.ContainsFunc(w.rules, func(r *rule) bool {
		return slices.ContainsFunc(r.Body, func(atom *lang.Atom) bool { return atom.Relation == w.program.Crash })
	})
	for node, name := range w.nodes {
		down := append(make([]z.Lit, 0, w.setting.EOT), w.circuit.F)
		for tick := 1; tick < w.setting.EOT; tick++ {
			crash := w.setting.Faults.Crash(node, tick)
			down = append(down, w.circuit.Or(down[tick-1], crash))
			if observed && crash != w.circuit.F {
				for _, observer := range w.nodes {
					w.add(&w.crashes, []int64{w.intern(observer), w.intern(name), int64(tick)}, crash)
				}
			}
		}
		w.down = append(w.down, down)
	}
}

func (w *World) table(relation *lang.Relation, tick int) *table {
	switch {
	case tick > w.setting.EOT:
		tick = 0 // which stays empty
	case relation == w.program.Crash:
		return &w.crashes
	}
	return &w.tables[tick*len(w.program.Relations)+relation.ID]
}

// read returns the table that an atom of a body reads at a tick. Of a tick to come, only the facts are known.
func (w *World) read(atom *lang.Atom, tick int) *table {
	if tick < atom.Tick && atom.Tick <= w.setting.EOT && atom.Relation != w.program.Crash {
		return w.stated(atom.Relation, atom.Tick)
	}
	return w.table(atom.Relation, cmp.Or(atom.Tick, tick))
}

// stated returns the facts of a relation at a tick.
func (w *World) stated(relation *lang.Relation, tick int) *table {
	key := [2]int{relation.ID, tick}
	if w.given[key] == nil {
		w.given[key] = &table{}
		for i, fact := range w.program.Facts {
			if fact.Relation == relation && fact.Tick == tick {
				w.add(w.given[key], w.facts[i], w.circuit.T)
			}
		}
	}
	return w.given[key]
}

// spend counts one step of a rule's work, and reports whether to go on.
func (w *World) spend(r *rule) bool {
	if w.work++; w.work >= w.checked {
		w.checkLimits(r)
	}
	return w.err == nil
}

func (w *World) checkLimits(r *rule) {
	const stride = 1024
	past := func(limit int, what string) {
		w.err = r.Head.Pos.Errorf("deriving %s passed the %w of %d %s; does it derive without end?", r.Head.Name, ErrLimit, limit, what)
	}
	switch w.checked = w.work + stride; {
	case w.err != nil:
	case w.tuples > maxTuples:
		past(maxTuples, "tuples")
	case w.work > maxWork:
		past(maxWork, "join steps")
	case w.circuit.Len() > maxGates:
		past(maxGates, "gates of lineage")
	default:
		w.err = context.Cause(w.ctx)
	}
}

// Outcome is the signals that judge a run.
type Outcome struct {
	Checked  z.Lit // pre has a tuple at the last tick
	Violated z.Lit // post lacks one of them
	Mishap   z.Lit // some arithmetic has no result
}

// Outcome judges all the runs of the world.
func (w *World) Outcome() Outcome {
	c, pre := w.circuit, w.table(w.program.Pre, w.setting.EOT)
	outcome := Outcome{Checked: c.Ors(pre.when...), Violated: c.F, Mishap: c.Ors(w.mishaps.when...)}
	for n := range pre.len() {
		outcome.Violated = c.Or(outcome.Violated, w.violated(ref{pre, n}))
	}
	return outcome
}

func (w *World) violated(pre ref) z.Lit {
	if post, found := w.lookup(w.table(w.program.Post, w.setting.EOT), pre.table.row(pre.row)); found {
		return w.circuit.And(pre.when(), post.when().Not())
	}
	return pre.when()
}

// Violations returns, in order, the tuples that are in pre and not in post whatever the faults.
func (w *World) Violations() (tuples []Tuple) {
	pre := w.table(w.program.Pre, w.setting.EOT)
	for n := range pre.len() {
		if w.violated(ref{pre, n}) == w.circuit.T {
			tuples = append(tuples, w.tuple(w.program.Pre, pre.row(n)))
		}
	}
	slices.SortFunc(tuples, func(a, b Tuple) int { return slices.Compare(a.values, b.values) })
	return tuples
}

// Warnings names the rules that were held back because a sender or a receiver is not a node.
func (w *World) Warnings() []error {
	return slices.DeleteFunc(slices.Clone(w.strays), func(err error) bool { return err == nil })
}

func (w *World) stray(r *rule, end *expression, value int64, consequence string) {
	if w.strays[r.ID] == nil {
		w.strays[r.ID] = end.Pos.Errorf("%s is not one of the nodes, so %s", w.format(value, end.Type), consequence)
	}
}
