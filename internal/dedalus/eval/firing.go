package eval

import (
	"fmt"
	"slices"

	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// firing is a binding of a rule's body that holds in some run.
type firing struct {
	rule      *rule
	tick      int
	variables []int64
	from, to  int
}

// event is a tuple at a tick.
type event struct {
	ref
	relation *lang.Relation
	tick     int
}

func (e event) values() []int64 { return e.table.row(e.row) }

// history finds again, on demand, the firings that the evaluation did not keep.
type history struct {
	*World
	byHead map[[2]int]map[string][]firing // by rule and tick, then by headKey
}

// headKey is the same for all the heads of one group.
func headKey(r *rule, head []int64) string {
	head = slices.Clone(head)
	for _, column := range r.aggregates {
		head[column] = 0
	}
	return fmt.Sprint(head)
}

// firings returns those that derive a tuple or, for an aggregate, those of its group.
func (h *history) firings(e event) (found []firing) {
	for _, r := range h.rules {
		tick := e.tick
		if r.Timing != lang.Now {
			tick--
		}
		if r.Head.Relation == e.relation && tick >= 1 {
			found = append(found, h.ofRule(r, tick)[headKey(r, e.values())]...)
		}
	}
	return found
}

func (h *history) ofRule(r *rule, tick int) map[string][]firing {
	if known, ok := h.byHead[[2]int{r.ID, tick}]; ok {
		return known
	}
	byHead, bindings := map[string][]firing{}, &table{}
	(&join{World: h.World}).start(r, tick, r.whole, func(j *join, _ z.Lit) {
		from, to, fires := j.route()
		if seen := bindings.len(); fires && j.head() == nil && j.insert(bindings, j.variables).row == seen {
			key := headKey(r, j.tuple)
			byHead[key] = append(byHead[key], firing{r, tick, slices.Clone(j.variables), from, to})
		}
	})
	h.byHead[[2]int{r.ID, tick}] = byHead
	return byHead
}

// matches returns every tuple that could match an atom of a firing.
func (h *history) matches(f firing, atom *lang.Atom) (events []event) {
	s := h.match(atom, slices.Repeat([]bool{true}, len(f.variables)))
	j := join{World: h.World, tick: f.tick, variables: f.variables}
	for rows := j.search(&s); rows.next(); {
		events = append(events, event{ref{rows.table, rows.at}, atom.Relation, f.reads(atom)})
	}
	slices.Reverse(events)
	return events
}

// reads returns the tick at which the firing reads an atom.
func (f firing) reads(atom *lang.Atom) int {
	if atom.Tick > 0 {
		return atom.Tick
	}
	return f.tick
}

// pattern writes an atom with the firing's values in place of its variables.
func (h *history) pattern(f firing, atom *lang.Atom) Tuple {
	pattern := Tuple{Relation: atom.Name}
	for _, arg := range atom.Args {
		cell := "_"
		if arg.Kind != lang.Wildcard {
			value, _ := h.expression(arg).value(f.variables)
			cell = h.format(value, arg.Type)
		}
		pattern.Cells = append(pattern.Cells, cell)
	}
	return pattern
}

// isFact reports whether the program states a tuple.
func (h *history) isFact(e event) bool {
	_, stated := h.lookup(h.stated(e.relation, e.tick), e.values())
	return stated
}
