package lang

import (
	"slices"

	"github.com/seatrial/seatrial/internal/dedalus/scc"
)

// stratify orders the plain rules so that a relation is complete before it is negated or aggregated.
// An atom with @N counts like any other, since at tick N it reads the current one.
func (c *checker) stratify() {
	plain := slices.DeleteFunc(slices.Clone(c.Rules), func(rule *Rule) bool { return rule.Timing != Now })
	reads := make([][]int, len(c.Relations))
	for _, rule := range plain {
		for _, atom := range rule.Body {
			reads[rule.Head.Relation.ID] = append(reads[rule.Head.Relation.ID], atom.Relation.ID)
		}
	}
	components := scc.Find(reads)
	strata, stratumOf := make([]Stratum, len(components)), make([]int, len(c.Relations))
	for i, component := range components {
		for _, id := range component {
			stratumOf[id], strata[i].Relations = i, append(strata[i].Relations, c.Relations[id])
		}
	}
	for _, rule := range plain {
		own := stratumOf[rule.Head.Relation.ID]
		strata[own].Rules = append(strata[own].Rules, rule)
		for _, atom := range rule.Body {
			const cycle = "%s through recursion: %s depends on %s within one tick; @next on a rule of the cycle would break it"
			switch {
			case stratumOf[atom.Relation.ID] != own:
			case atom.Negated:
				c.fail(atom.Pos, cycle, "negation", atom.Name, rule.Head.Name)
			case rule.Aggregates() != nil:
				c.fail(atom.Pos, cycle, "aggregation", atom.Name, rule.Head.Name)
			}
		}
	}
	c.Strata = slices.DeleteFunc(strata, func(s Stratum) bool { return len(s.Rules) == 0 })
}
