package eval

import (
	"slices"

	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/dedalus/scc"
)

// derivation is a use of a recursive rule: head holds where when and all of needs do.
type derivation struct {
	head  ref
	when  z.Lit
	needs []ref
}

// saturate runs a stratum to its fixpoint. Each round joins only with the rows of the one before.
func (j *join) saturate(stratum lang.Stratum, tick int) {
	j.nextRound(stratum, tick)
	for _, source := range stratum.Rules {
		j.fire(j.rules[source.ID], tick)
	}
	for j.nextRound(stratum, tick) && j.err == nil {
		for _, source := range stratum.Rules {
			for _, steps := range j.rules[source.ID].fresh {
				j.start(j.rules[source.ID], tick, steps, (*join).conclude)
			}
		}
	}
	for _, relation := range stratum.Relations {
		j.table(relation, tick).growing = false
	}
	if len(j.pending) > 0 && j.err == nil {
		j.resolve()
	}
}

// nextRound reports whether the last round added a row.
func (w *World) nextRound(stratum lang.Stratum, tick int) (grew bool) {
	for _, relation := range stratum.Relations {
		t := w.table(relation, tick)
		t.growing, t.settled, t.frontier = true, t.frontier, t.len()
		grew = grew || t.settled < t.frontier
	}
	return grew
}

// resolve finds the signals of the rows that recursion derived. Rows that need each other are
// unrolled once for each of them, which is as long as a proof can be. So none holds just because it holds.
func (j *join) resolve() {
	vertices := map[ref]int{}
	var proofs [][]derivation
	for _, d := range j.pending {
		if _, seen := vertices[d.head]; !seen {
			vertices[d.head], proofs = len(proofs), append(proofs, nil)
		}
		if !slices.Contains(d.needs, d.head) {
			proofs[vertices[d.head]] = append(proofs[vertices[d.head]], d)
		}
	}
	edges := make([][]int, len(proofs))
	for v := range proofs {
		for _, d := range proofs[v] {
			for _, need := range d.needs {
				if w, derived := vertices[need]; derived {
					edges[v] = append(edges[v], w)
				}
			}
		}
	}
	for _, component := range scc.Find(edges) {
		for round, changed := 0, true; round < len(component) && changed; round++ {
			changed = false
			for _, v := range component {
				changed = j.prove(proofs[v]) || changed
			}
		}
	}
	j.tuples, j.pending = j.tuples-len(j.pending), j.pending[:0]
}

// prove widens the signal of a row by its derivations, and reports whether that changed it.
func (j *join) prove(derivations []derivation) (changed bool) {
	for _, d := range derivations {
		if !j.spend(j.rule) {
			return false
		}
		when := d.when
		for _, need := range d.needs {
			when = j.circuit.And(when, need.when())
		}
		when = j.circuit.Or(d.head.when(), when)
		changed, d.head.table.when[d.head.row] = changed || when != d.head.when(), when
	}
	return changed
}
