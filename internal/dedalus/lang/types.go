package lang

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
)

// class is a set of columns and terms that must have one type.
type class struct {
	parent *class
	typ    Type
	since  diag.Pos // what gave it that type
}

type typedTerm struct {
	term  *Term
	class *class
}

func (c *class) root() *class {
	for c.parent != nil {
		if c.parent.parent != nil {
			c.parent = c.parent.parent
		}
		c = c.parent
	}
	return c
}

// merge makes two classes one. If their types differ, it says how instead.
func (c *class) merge(other *class) (clash string) {
	switch a, b := c.root(), other.root(); {
	case a == b:
	case a.typ == Unknown:
		a.parent = b
	case b.typ == Unknown || a.typ == b.typ:
		b.parent = a
	default:
		return fmt.Sprintf("%s, not %s", a, b)
	}
	return ""
}

func (c *class) String() string {
	name := "a string"
	if c.typ == Integer {
		name = "an integer"
	}
	return fmt.Sprintf("%s (%s)", name, where(c.since))
}

// infer returns the class of a term, in a rule whose variables have the given classes.
func (c *checker) infer(term *Term, variables []*class) *class {
	switch {
	case term.Kind == Wildcard || term.Kind == Constant:
		return &class{typ: term.Type, since: term.Pos}
	case term.Kind == Variable:
		c.typed = append(c.typed, typedTerm{term, variables[term.Slot]})
		return variables[term.Slot]
	case term.Text == "min" || term.Text == "max":
		return c.infer(term.Args[0], variables)
	case slices.Contains(comparators, term.Text):
		if clash := c.infer(term.Args[0], variables).merge(c.infer(term.Args[1], variables)); clash != "" {
			c.fail(term.Pos, "the right of %s must be like its left: %s", term.Text, clash)
		}
		return &class{}
	case term.Text != "count":
		for _, arg := range term.Args {
			operand := c.infer(arg, variables)
			if (&class{typ: Integer, since: term.Pos}).merge(operand) != "" {
				c.fail(arg.Pos, "%s takes integers, but this is %s", term.Text, operand.root())
			}
		}
	}
	return &class{typ: Integer, since: term.Pos}
}

func (c *checker) settleTypes() {
	for _, typed := range c.typed {
		typed.term.Type = typed.class.root().typ
	}
	for _, d := range c.byName {
		for _, column := range d.columns {
			d.Columns = append(d.Columns, column.root().typ)
		}
	}
}
