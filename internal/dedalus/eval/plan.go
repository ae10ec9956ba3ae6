package eval

import (
	"slices"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// rule is a rule with the plans for its body.
type rule struct {
	*lang.Rule
	head       []*expression
	location   *expression // or nil
	aggregates []int

	whole []step   // finds every binding
	fresh [][]step // between them, find each binding that uses a row of the last round
}

// window is the rows of a growing table that a step reads.
type window uint8

const (
	allRows window = iota
	settledRows
	freshRows
)

// step is a comparison, or a search for the rows that match an atom.
type step struct {
	comparison *expression

	atom    *lang.Atom
	window  window
	columns []int // those whose value is known by now
	key     []*expression
	binds   []binding // variables that are new
	repeats []binding // later uses of those in the same atom
}

type binding struct{ column, slot int }

func (m *Machine) compile(source *lang.Rule) *rule {
	r := &rule{Rule: source, aggregates: source.Aggregates(), whole: m.plan(source, make([]window, len(source.Body)))}
	for _, arg := range source.Head.Args {
		r.head = append(r.head, m.expression(arg))
	}
	if location := source.Location(); location != nil {
		r.location = m.expression(location)
	}
	return r
}

// planRecursion adds a plan for each atom that reads the rule's own stratum.
func (m *Machine) planRecursion(r *rule, stratum []*lang.Relation) {
	windows := make([]window, len(r.Body))
	for i, atom := range r.Body {
		if slices.Contains(stratum, atom.Relation) {
			windows[i] = freshRows
			r.fresh = append(r.fresh, m.plan(r.Rule, windows))
			windows[i] = settledRows
		}
	}
}

// plan orders a body: each test as soon as its variables are bound, and between
// them the atom that promises the fewest rows.
func (m *Machine) plan(source *lang.Rule, windows []window) (steps []step) {
	bound := make([]bool, source.Variables)
	unbound := func(terms ...*lang.Term) (count int) {
		for _, term := range terms {
			term.Variables(func(v *lang.Term) {
				if !bound[v.Slot] {
					count++
				}
			})
		}
		return count
	}
	comparisons, placed := slices.Clone(source.Comparisons), make([]bool, len(source.Body))
	for {
		comparisons = slices.DeleteFunc(comparisons, func(comparison *lang.Term) bool {
			if unbound(comparison) > 0 {
				return false
			}
			steps = append(steps, step{comparison: m.expression(comparison)})
			return true
		})
		best, bestScore := -1, -1
		for i, atom := range source.Body {
			score := 0
			switch free := unbound(atom.Args...); {
			case placed[i] || atom.Negated && free > 0:
				continue
			case windows[i] == freshRows:
				score = 3
			case free == 0:
				score = 2
			case slices.ContainsFunc(atom.Args, func(arg *lang.Term) bool { return known(arg, bound) }):
				score = 1
			}
			if score > bestScore {
				best, bestScore = i, score
			}
		}
		if best < 0 {
			return steps
		}
		s := m.match(source.Body[best], bound)
		s.window, placed[best] = windows[best], true
		for _, b := range s.binds {
			bound[b.slot] = true
		}
		steps = append(steps, s)
	}
}

func known(arg *lang.Term, bound []bool) bool {
	return arg.Kind == lang.Constant || arg.Kind == lang.Variable && bound[arg.Slot]
}

// match returns the step for an atom, given the variables that are bound before it.
func (m *Machine) match(atom *lang.Atom, bound []bool) step {
	s := step{atom: atom}
	for column, arg := range atom.Args {
		switch {
		case arg.Kind == lang.Wildcard:
		case known(arg, bound):
			s.columns, s.key = append(s.columns, column), append(s.key, m.expression(arg))
		case slices.ContainsFunc(s.binds, func(b binding) bool { return b.slot == arg.Slot }):
			s.repeats = append(s.repeats, binding{column, arg.Slot})
		default:
			s.binds = append(s.binds, binding{column, arg.Slot})
		}
	}
	return s
}
