package eval

import (
	"slices"

	"github.com/go-air/gini/z"
)

// aggregate derives a rule's head from its distinct bindings.
func (j *join) aggregate() {
	var keys table
	var groups [][]int
	for n := range j.bindings.len() {
		j.load(n)
		for _, column := range j.rule.aggregates {
			j.tuple[column] = 0
		}
		group := j.insert(&keys, j.tuple).row
		if group == len(groups) {
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], n)
	}
	for _, members := range groups {
		results := j.fold(members)
		for n := range results.len() {
			j.add(j.target(), results.row(n), results.when[n])
		}
	}
}

// load puts in j.tuple the head that a binding would give if it were alone in its group.
func (j *join) load(binding int) {
	copy(j.variables, j.bindings.row(binding))
	j.head()
	for _, column := range j.rule.aggregates {
		if j.rule.head[column].Text == "count" {
			j.tuple[column] = 1
		}
	}
}

// fold returns each head that a group can give. Member by member, every
// result so far either takes the member in, in the runs where it holds, or stays.
func (j *join) fold(members []int) *table {
	c := j.circuit
	results, next, empty := &table{}, &table{}, c.T
	for _, member := range members {
		j.load(member)
		holds := j.bindings.when[member]
		j.add(next, j.tuple, c.And(empty, holds))
		for n := 0; n < results.len() && j.spend(j.rule); n++ {
			j.add(next, results.row(n), c.And(results.when[n], holds.Not()))
			j.combine(next, results.row(n), c.And(results.when[n], holds))
		}
		j.tuples -= results.len()
		*results = table{cells: results.cells[:0], when: results.when[:0]}
		results, next, empty = next, results, c.And(empty, holds.Not())
	}
	return results
}

// combine adds to a table what a result becomes when it takes in j.tuple.
func (j *join) combine(into *table, result []int64, when z.Lit) {
	result = slices.Clone(result)
	for _, column := range j.rule.aggregates {
		var bad *mishap
		if result[column], bad = apply(j.rule.head[column].Term, result[column], j.tuple[column]); bad != nil {
			j.fail(bad, when)
			return
		}
	}
	j.add(into, result, when)
}
