package prune

import (
	"cmp"
	"slices"

	"github.com/seatrial/seatrial/internal/event"
)

// Savings describes what pruning does for the observed tests.
func (suite Suite) Savings(all []Observation) *event.Pruning {
	report := &event.Pruning{}
	for _, o := range all {
		group := event.PrunedGroup{LeftOut: o.LeftOut(suite)}
		for _, s := range o.Test.Services {
			if !slices.Contains(group.LeftOut, s.Name) {
				group.Booted = append(group.Booted, s.Name)
			}
			if never := (event.NeverPruned{Service: s.Name, Why: suite.Never[s.Identity()]}); never.Why != "" && !slices.Contains(report.Never, never) {
				report.Never = append(report.Never, never)
			}
		}
		i := slices.IndexFunc(report.Groups, func(g event.PrunedGroup) bool {
			return slices.Equal(g.Booted, group.Booted) && slices.Equal(g.LeftOut, group.LeftOut)
		})
		if i < 0 {
			group.Whole, group.Pruned = cost(o.Boot, nil), cost(o.Boot, group.LeftOut)
			i, report.Groups = len(report.Groups), append(report.Groups, group)
		}
		report.Groups[i].Tests++
	}
	return report
}

// cost takes each service to start as fast as it did among all the others.
func cost(timeline []event.ServiceBoot, leftOut []string) (c event.BootCost) {
	ready := map[string]float64{}
	byReadiness := slices.SortedFunc(slices.Values(timeline), func(a, b event.ServiceBoot) int { return cmp.Compare(a.Ready, b.Ready) })
	for _, s := range byReadiness {
		if slices.Contains(leftOut, s.Name) {
			continue
		}
		for _, other := range s.After {
			ready[s.Name] = max(ready[s.Name], ready[other])
		}
		ready[s.Name] += s.Ready - s.Began
		c.Wait, c.Sum = max(c.Wait, ready[s.Name]), c.Sum+s.Ready-s.Began
	}
	return c
}
