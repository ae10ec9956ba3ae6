package dedalus

import (
	"context"
	"iter"
	"slices"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// BruteForce gives the verdict of [Check] by running each set of faults in turn, with no solver.
// It tries smaller sets first, so that its counterexample is minimal too.
func BruteForce(ctx context.Context, program *lang.Program, bounds Bounds) (Result, error) {
	return judge(ctx, program, bounds, func(c *checker) error {
		checked := false
		for faults := range bounds.sets() {
			run, err := c.run(ctx, faults, false)
			if err != nil {
				return err
			} else if run.Violated != nil {
				c.Runs = []Run{run}
				return nil
			}
			checked = checked || run.checked
		}
		c.conclude(Certified, checked)
		return nil
	})
}

// faults returns each fault that the bounds allow, the crashes first.
func (b Bounds) faults() []Fault {
	var crashes, omissions []Fault
	for _, from := range b.Nodes {
		for tick := 1; tick < b.EOT; tick++ {
			if b.Crashes > 0 {
				crashes = append(crashes, Fault{From: from, Tick: tick})
			}
			for _, to := range b.Nodes {
				if to != from && tick < b.EFF {
					omissions = append(omissions, Fault{from, to, tick})
				}
			}
		}
	}
	return append(crashes, omissions...)
}

// sets yields each set of faults that the bounds allow, smaller ones first. It reuses the slice.
func (b Bounds) sets() iter.Seq[[]Fault] {
	return func(yield func([]Fault) bool) {
		var extend func(set, candidates []Fault, size int) bool
		extend = func(set, candidates []Fault, size int) bool {
			if len(set) == size {
				return yield(set)
			}
			for i := 0; i <= len(candidates)-(size-len(set)); i++ {
				// Crashes come first, so a set that is offered one holds nothing else.
				f := candidates[i]
				refused := f.IsCrash() && (len(set) == b.Crashes || slices.ContainsFunc(set, func(g Fault) bool { return g.From == f.From }))
				if !refused && !extend(append(set, f), candidates[i+1:], size) {
					return false
				}
			}
			return true
		}
		all := b.faults()
		for size := 0; size <= len(all) && extend(make([]Fault, 0, size), all, size); {
			size++
		}
	}
}
