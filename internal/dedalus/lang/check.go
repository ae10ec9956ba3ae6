package lang

import (
	"errors"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
)

// checker notes each fault and goes on, so that one run reports them all.
type checker struct {
	*Program
	byName map[string]*declaration
	typed  []typedTerm
	faults []error
}

// declaration is what the uses of a relation say about it.
type declaration struct {
	*Relation
	first   diag.Pos // none for crash, which is built in
	columns []*class
	defined bool
}

// check completes a parsed program. What is missing from it is reported at start.
func check(program *Program, start diag.Pos) error {
	c := checker{Program: program, byName: map[string]*declaration{}}
	crash := c.declare("crash", 3, diag.Pos{})
	crash.columns, crash.defined, c.Crash = []*class{{typ: String}, {typ: String}, {typ: Integer}}, true, crash.Relation
	for _, fact := range c.Facts {
		c.define(fact, nil)
	}
	for _, rule := range c.Rules {
		c.rule(rule)
	}
	c.invariant(start)
	if len(c.faults) == 0 {
		c.settleTypes()
		c.stratify()
		c.warnOfUndefined()
	}
	slices.SortStableFunc(c.faults, diag.ByPlace)
	const most = 20
	return errors.Join(c.faults[:min(len(c.faults), most)]...)
}

func (c *checker) fail(pos diag.Pos, format string, args ...any) {
	c.faults = append(c.faults, pos.Errorf(format, args...))
}

func (c *checker) declare(name string, arity int, pos diag.Pos) *declaration {
	d := c.byName[name]
	if d == nil {
		d = &declaration{Relation: &Relation{ID: len(c.Relations), Name: name}, first: pos}
		for range arity {
			d.columns = append(d.columns, &class{})
		}
		c.byName[name], c.Relations = d, append(c.Relations, d.Relation)
	}
	return d
}

// use ties an atom to its relation.
func (c *checker) use(atom *Atom, variables []*class) *declaration {
	d := c.declare(atom.Name, len(atom.Args), atom.Pos)
	atom.Relation = d.Relation
	if len(atom.Args) != len(d.columns) {
		c.fail(atom.Pos, "%s has %s here, but %d %s", atom.Name, diag.Count(len(atom.Args), "column"), len(d.columns), where(d.first))
		return d
	}
	for i, arg := range atom.Args {
		if clash := d.columns[i].merge(c.infer(arg, variables)); clash != "" {
			c.fail(arg.Pos, "column %d of %s holds %s", i+1, atom.Name, clash)
		}
	}
	return d
}

func where(pos diag.Pos) string {
	if pos.File == "" {
		return "by definition"
	}
	return "at " + pos.String()
}

func (c *checker) define(head *Atom, variables []*class) {
	if c.use(head, variables).defined = true; head.Relation == c.Crash {
		c.fail(head.Pos, "crash is built in: it can be read, but not derived")
	}
}

func (c *checker) rule(rule *Rule) {
	if !c.bind(rule) {
		c.declare(rule.Head.Name, len(rule.Head.Args), rule.Head.Pos).defined = true
		return
	}
	variables := make([]*class, rule.Variables)
	for slot := range variables {
		variables[slot] = &class{}
	}
	for _, atom := range rule.Body {
		c.use(atom, variables)
	}
	for _, comparison := range rule.Comparisons {
		c.infer(comparison, variables)
	}
	if c.define(rule.Head, variables); rule.Timing == Async {
		c.message(rule, variables)
	}
}

// bind numbers the variables of a rule, and reports whether positive atoms bind them all.
func (c *checker) bind(rule *Rule) bool {
	var names []string
	uses := slices.Concat(rule.Head.Args, rule.Comparisons)
	for _, atom := range rule.Body {
		uses = append(uses, atom.Args...)
		for _, arg := range atom.Args {
			if arg.Kind == Variable && !atom.Negated && !slices.Contains(names, arg.Text) {
				names = append(names, arg.Text)
			}
		}
	}
	rule.Variables = len(names)
	for _, term := range uses {
		term.Variables(func(v *Term) {
			if v.Slot = slices.Index(names, v.Text); v.Slot < 0 {
				c.fail(v.Pos, "the variable %s is unbound: no positive atom of the body has it", v.Text)
				names = append(names, v.Text)
			}
		})
	}
	return len(names) == rule.Variables
}

// message checks that an @async rule has a sender and a receiver.
func (c *checker) message(rule *Rule, variables []*class) {
	head := rule.Head
	switch {
	case rule.Location() == nil:
		c.fail(head.Pos, "this message has no sender: the first argument of the first atom of the body must name a node")
	case len(head.Args) == 0 || head.Args[0].Kind == Aggregate:
		c.fail(head.Pos, "this message has no receiver: the first argument of the head must name a node")
	default:
		for _, end := range []*Term{rule.Location(), head.Args[0]} {
			if (&class{typ: String, since: end.Pos}).merge(c.infer(end, variables)) != "" {
				c.fail(end.Pos, "a message goes from node to node, but this is an integer")
			}
		}
	}
}

// invariant checks that pre and post exist, and can be compared.
func (c *checker) invariant(start diag.Pos) {
	var found []*declaration
	for _, name := range []string{"pre", "post"} {
		if d := c.byName[name]; d != nil && d.defined {
			found = append(found, d)
		} else {
			c.fail(start, "the program has no rule for %s; the invariant is that each tuple of pre is also in post", name)
		}
	}
	if len(found) < 2 {
		return
	}
	pre, post := found[0], found[1]
	if c.Pre, c.Post = pre.Relation, post.Relation; len(pre.columns) != len(post.columns) {
		c.fail(post.first, "post has %s, but pre has %d %s", diag.Count(len(post.columns), "column"), len(pre.columns), where(pre.first))
		return
	}
	for i, column := range pre.columns {
		if clash := column.merge(post.columns[i]); clash != "" {
			c.fail(post.first, "post must match pre, whose column %d holds %s", i+1, clash)
		}
	}
}

// warnOfUndefined points at relations that are always empty: under notin, a mistyped name makes a rule fire too often.
func (c *checker) warnOfUndefined() {
	for _, relation := range c.Relations {
		if d := c.byName[relation.Name]; !d.defined {
			c.Warnings = append(c.Warnings, d.first.Errorf("%s has no fact and no rule, so it is always empty", d.Name))
		}
	}
}
