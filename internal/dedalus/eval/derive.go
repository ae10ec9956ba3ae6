package eval

import (
	"slices"

	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// fire derives all that a rule gives at a tick.
func (j *join) fire(r *rule, tick int) {
	if r.aggregates == nil {
		j.start(r, tick, r.whole, (*join).conclude)
		return
	}
	j.bindings = &table{}
	j.start(r, tick, r.whole, (*join).conclude)
	j.aggregate()
}

// target returns the table that the head goes to.
func (j *join) target() *table {
	if j.rule.Timing == lang.Now {
		return j.table(j.rule.Head.Relation, j.tick)
	}
	return j.table(j.rule.Head.Relation, j.tick+1)
}

// route returns the node at which a binding fires, and that to which it sends. They are equal
// unless the rule sends a message. A binding that names something other than a node does not fire.
func (j *join) route() (from, to int, fires bool) {
	r := j.rule
	if r.location == nil {
		return 0, 0, true
	}
	value, _ := r.location.value(j.variables)
	if from = j.node(value, r.location.Type); from < 0 {
		j.stray(r, r.location, value, "this rule does not fire there")
		return 0, 0, false
	} else if r.Timing != lang.Async {
		return from, from, true
	}
	value, _ = r.head[0].value(j.variables)
	if to = j.node(value, r.head[0].Type); to < 0 {
		j.stray(r, r.head[0], value, "this message is not sent there")
	}
	return from, to, to >= 0
}

// conclude derives the head for a binding of the whole body.
func (j *join) conclude(when z.Lit) {
	from, to, fires := j.route()
	if !fires {
		return
	}
	if bad := j.head(); bad != nil {
		j.fail(bad, when)
		return
	}
	c := j.circuit
	arrives := c.T
	if from != to {
		arrives = c.And(j.down[from][j.tick].Not(), j.setting.Faults.Omission(from, to, j.tick).Not())
	}
	// A crashed node sends nothing, so there is nothing to draw.
	if j.setting.Trace && j.rule.Timing == lang.Async && (from == to || j.down[from][j.tick] == c.F) {
		j.tuples++
		j.Messages = append(j.Messages, Message{j.nodes[from], j.nodes[to], j.tick, j.Machine.tuple(j.rule.Head.Relation, j.tuple), arrives == c.F})
	}
	if when = c.And(when, arrives); j.rule.aggregates != nil {
		j.add(j.bindings, j.variables, when)
	} else {
		j.derive(j.target(), j.tuple, when)
	}
}

func (j *join) derive(t *table, tuple []int64, when z.Lit) {
	if len(j.needs) == 0 {
		j.add(t, tuple, when)
	} else if head := j.insert(t, tuple); head.when() != j.circuit.T {
		j.tuples++
		j.pending = append(j.pending, derivation{head, when, slices.Clone(j.needs)})
	}
}

// fail notes the runs in which an operation has no result. If that is all of them, it is an error.
func (j *join) fail(bad *mishap, when z.Lit) {
	if when == j.circuit.T && len(j.needs) == 0 && j.err == nil {
		j.err = bad.term.Pos.Errorf("%s at tick %d", bad.what, j.tick)
	}
	j.derive(&j.mishaps, nil, when)
}
