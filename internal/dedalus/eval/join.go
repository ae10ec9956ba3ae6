package eval

import (
	"slices"

	"github.com/go-air/gini/z"
)

// join finds the bindings of one rule's body at one tick.
type join struct {
	*World
	rule      *rule
	tick      int
	found     func(j *join, when z.Lit)
	variables []int64
	keys      []int64 // a stack, with the key of each search under way
	tuple     []int64 // room for a head

	// What the binding so far rests on, besides its signal.
	needs  []ref   // rows whose own signal is not final yet
	mishap *mishap // a comparison with no result; it counts only if all else holds

	bindings *table // of a rule that aggregates
}

func (j *join) start(r *rule, tick int, steps []step, found func(*join, z.Lit)) {
	j.rule, j.tick, j.found = r, tick, found
	j.variables = slices.Grow(j.variables[:0], r.Variables)[:r.Variables]
	j.follow(steps, j.circuit.T)
}

// follow takes the remaining steps, for a binding that so far holds in the runs of when.
func (j *join) follow(steps []step, when z.Lit) {
	switch {
	case when == j.circuit.F || !j.spend(j.rule):
	case len(steps) == 0:
		j.found(j, when)
	case steps[0].comparison == nil:
		depth := len(j.keys)
		j.match(&steps[0], steps[1:], when)
		j.keys = j.keys[:depth]
	default:
		before := j.mishap
		holds, bad := steps[0].comparison.value(j.variables)
		if bad != nil {
			j.mishap = bad
		}
		if holds != 0 || bad != nil {
			j.follow(steps[1:], when)
		}
		j.mishap = before
	}
}

// search returns the rows that match a step. It leaves their key on the stack.
func (j *join) search(s *step) cursor {
	t := j.read(s.atom, j.tick)
	from, to := 0, t.len()
	switch {
	case s.window == freshRows && !t.growing:
		to = 0 // an atom with @N, at another tick
	case s.window == freshRows:
		from, to = t.settled, t.frontier
	case t.growing && s.window == settledRows:
		to = t.settled
	case t.growing:
		to = t.frontier
	}
	depth := len(j.keys)
	for _, e := range s.key {
		value, _ := e.value(j.variables)
		j.keys = append(j.keys, value)
	}
	return t.search(s.columns, j.keys[depth:], from, to)
}

func (j *join) match(s *step, rest []step, when z.Lit) {
	rows, c := j.search(s), j.circuit
	t := rows.table
	if len(s.binds) == 0 && !t.growing {
		exists := c.F
		for exists != c.T && rows.next() {
			exists = c.Or(exists, t.when[rows.at])
			j.work++
		}
		if s.atom.Negated {
			exists = exists.Not()
		}
		j.follow(rest, c.And(when, exists))
		return
	}
	for rows.next() && j.spend(j.rule) {
		switch row := (ref{t, rows.at}); {
		case !j.bind(s, t.row(rows.at)):
		case t.growing && row.when() != c.T:
			j.needs = append(j.needs, row)
			j.follow(rest, when)
			j.needs = j.needs[:len(j.needs)-1]
		default:
			j.follow(rest, c.And(when, row.when()))
		}
	}
}

// bind reads variables from a row, and reports whether their repeats agree.
func (j *join) bind(s *step, row []int64) bool {
	for _, b := range s.binds {
		j.variables[b.slot] = row[b.column]
	}
	for _, b := range s.repeats {
		if j.variables[b.slot] != row[b.column] {
			return false
		}
	}
	return true
}

// head computes the rule's head into j.tuple.
func (j *join) head() *mishap {
	j.tuple = j.tuple[:0]
	for _, e := range j.rule.head {
		value, bad := e.value(j.variables)
		if bad != nil {
			return bad
		}
		j.tuple = append(j.tuple, value)
	}
	return j.mishap
}
