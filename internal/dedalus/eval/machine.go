// Package eval runs a Dedalus program under many sets of faults at once.
//
// Each fault is a signal of a Boolean circuit, and so is each tuple: it is true
// for just those sets of faults under which the tuple is derived. That signal
// is the tuple's whole lineage, through negation, aggregates and recursion, and
// there is one for every tuple that any run could derive. When the faults are
// constants the circuit folds away, and what is left is an ordinary indexed,
// semi-naive evaluation of one run.
//
// Choosing the faults is left to the caller.
package eval

import (
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// Machine is a program that is ready to run on some nodes.
type Machine struct {
	program *lang.Program
	nodes   []string
	rules   []*rule   // as in the program
	facts   [][]int64 // likewise

	// A string is held as its place in this sorted list, so every value is an integer and compares as one.
	strings []string
	nodeOf  []int // for each string, its place in nodes, or -1

	columns []int // 0, 1, 2 and so on, for the widest tuple
}

// Compile plans the joins of a program.
func Compile(program *lang.Program, nodes []string) *Machine {
	m := &Machine{program: program, nodes: nodes, strings: slices.Concat(program.Strings, nodes)}
	slices.Sort(m.strings)
	m.strings = slices.Compact(m.strings)
	for _, s := range m.strings {
		m.nodeOf = append(m.nodeOf, slices.Index(nodes, s))
	}
	for _, fact := range program.Facts {
		tuple := make([]int64, len(fact.Args))
		for column, arg := range fact.Args {
			tuple[column] = m.expression(arg).constant
		}
		m.facts = append(m.facts, tuple)
	}
	widest := 0
	for _, relation := range program.Relations {
		widest = max(widest, len(relation.Columns))
	}
	for _, source := range program.Rules {
		m.rules, widest = append(m.rules, m.compile(source)), max(widest, source.Variables)
	}
	for column := range widest {
		m.columns = append(m.columns, column)
	}
	for _, stratum := range program.Strata {
		for _, source := range stratum.Rules {
			m.planRecursion(m.rules[source.ID], stratum.Relations)
		}
	}
	return m
}

func (m *Machine) intern(s string) int64 {
	at, _ := slices.BinarySearch(m.strings, s)
	return int64(at)
}

// node returns the place among the nodes of the one that a value names, or -1.
func (m *Machine) node(value int64, typ lang.Type) int {
	if typ != lang.String {
		return -1
	}
	return m.nodeOf[value]
}

func (m *Machine) format(value int64, typ lang.Type) string {
	if typ == lang.String {
		return strconv.Quote(m.strings[value])
	}
	return strconv.FormatInt(value, 10)
}

// Tuple is a row of a relation. Its cells are written as in a program.
type Tuple struct {
	Relation string
	Cells    []string

	values []int64
}

func (t Tuple) String() string { return t.Relation + "(" + strings.Join(t.Cells, ", ") + ")" }

func (m *Machine) tuple(relation *lang.Relation, values []int64) Tuple {
	tuple := Tuple{Relation: relation.Name, values: slices.Clone(values)}
	for column, value := range values {
		tuple.Cells = append(tuple.Cells, m.format(value, relation.Columns[column]))
	}
	return tuple
}
