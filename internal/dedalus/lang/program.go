// Package lang reads Dedalus.
//
// [Load] returns a program that is safe to evaluate: its arities and types
// agree, its variables are bound, and its rules are in strata. Every fault
// that it finds has a position.
package lang

import "github.com/seatrial/seatrial/internal/diag"

// Program is the clauses of some files, and of all that they include.
type Program struct {
	Relations []*Relation
	Facts     []*Atom
	Rules     []*Rule

	// Strata holds the plain rules, in an order in which they can run.
	Strata []Stratum

	Pre, Post, Crash *Relation

	// Strings holds every string constant, with repeats.
	Strings []string

	// Warnings are about what is allowed, but may be a slip.
	Warnings []error
}

// Stratum is some relations that must be derived together, and their rules.
type Stratum struct {
	Relations []*Relation
	Rules     []*Rule
}

// Type is what a column or a variable holds.
type Type uint8

// The types. Only a column that can never hold anything stays Unknown.
const (
	Unknown Type = iota
	String
	Integer
)

// Relation is a named set of tuples.
type Relation struct {
	ID      int // its place in Program.Relations
	Name    string
	Columns []Type
}

// Timing says when, and where, the head of a rule holds.
type Timing uint8

// The timings: a plain rule, @next and @async.
const (
	Now Timing = iota
	Next
	Async
)

// Rule derives its head wherever its body holds.
type Rule struct {
	ID          int // its place in Program.Rules
	Head        *Atom
	Timing      Timing
	Body        []*Atom
	Comparisons []*Term
	Variables   int // how many it has
}

// Location returns the term that says where the rule runs, or nil if it runs anywhere.
func (r *Rule) Location() *Term {
	if len(r.Body) == 0 || len(r.Body[0].Args) == 0 || r.Body[0].Args[0].Kind == Wildcard {
		return nil
	}
	return r.Body[0].Args[0]
}

// Aggregates returns the columns of the head that aggregate.
func (r *Rule) Aggregates() (columns []int) {
	for column, arg := range r.Head.Args {
		if arg.Kind == Aggregate {
			columns = append(columns, column)
		}
	}
	return columns
}

// Atom is a relation with arguments.
type Atom struct {
	Pos      diag.Pos
	Name     string
	Args     []*Term
	Negated  bool
	Tick     int // or 0 for the current one
	Relation *Relation
}

// Kind is a sort of term.
type Kind uint8

// The kinds of term.
const (
	Wildcard Kind = iota
	Variable
	Constant
	Operation // arithmetic, or a comparison
	Aggregate
)

// Term is an argument of an atom, or a comparison.
type Term struct {
	Pos  diag.Pos
	Kind Kind
	Type Type
	Text string // a variable's name, a string's value, an operator or a function
	Int  int64  // an integer's value
	Slot int    // a variable's number within its rule
	Args []*Term
}

// Variables calls visit for each use of a variable in the term.
func (t *Term) Variables(visit func(*Term)) {
	if t.Kind == Variable {
		visit(t)
	}
	for _, arg := range t.Args {
		arg.Variables(visit)
	}
}
