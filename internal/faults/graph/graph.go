// Package graph makes seeded systems of services with fallbacks and retries, to hold the search for faults to brute force.
package graph

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
)

// Entry is the service that gets the test's request.
const Entry = "s0"

// A Need is met by the first of its choices that answers.
type Need struct {
	Choices  []string
	Tries    int // of each choice
	Optional bool
}

// Service answers if its needs are met, and stops at the first that is not.
type Service struct {
	Name  string
	Needs []Need
}

// Graph starts with its entry. A service calls only later ones.
type Graph []Service

// Random returns a graph with so many services beside the entry.
func Random(seed uint64, dependencies int) Graph {
	random := rand.New(rand.NewPCG(seed, uint64(dependencies)))
	g := Graph{{Name: Entry}}
	link := func(from int, to string) {
		needs := &g[from].Needs
		if len(*needs) > 0 && random.IntN(5) < 2 {
			need := &(*needs)[random.IntN(len(*needs))]
			need.Choices = append(need.Choices, to)
		} else {
			*needs = append(*needs, Need{Choices: []string{to}, Tries: 1 + random.IntN(4)/3, Optional: random.IntN(4) == 0})
		}
	}
	for i := 1; i <= dependencies; i++ {
		g = append(g, Service{Name: fmt.Sprint("s", i)})
		from := random.IntN(1 + random.IntN(i))
		link(from, g[i].Name)
		if second := random.IntN(i); second != from && random.IntN(5) == 0 {
			link(second, g[i].Name)
		}
	}
	return g
}

// Serve reports whether a service answers, given what becomes of each call: call may fail it, or pass it on to answer.
func (g Graph) Serve(name string, call func(from, to string, answer func() bool) bool) bool {
	for _, need := range g[slices.IndexFunc(g, func(s Service) bool { return s.Name == name })].Needs {
		met := false
		for _, to := range need.Choices {
			for try := 0; try < need.Tries && !met; try++ {
				met = call(name, to, func() bool { return g.Serve(to, call) })
			}
		}
		if !met && !need.Optional {
			return false
		}
	}
	return true
}

// Cuts returns, by brute force, the minimal sets of at most so many services that the entry cannot do without.
func (g Graph) Cuts(most int) (cuts []string) {
	var found []uint
	for set := uint(2); set < 1<<len(g); set += 2 {
		if bits.OnesCount(set) > most || slices.ContainsFunc(found, func(cut uint) bool { return set&cut == cut }) {
			continue
		}
		var down []string
		for i, s := range g {
			if set>>i&1 == 1 {
				down = append(down, s.Name)
			}
		}
		if !g.Serve(Entry, func(_, to string, answer func() bool) bool { return !slices.Contains(down, to) && answer() }) {
			found, cuts = append(found, set), append(cuts, strings.Join(slices.Sorted(slices.Values(down)), "+"))
		}
	}
	return slices.Sorted(slices.Values(cuts))
}

// Project returns a project file in which each service is the tests' own program, app.
func (g Graph) Project() string {
	var text strings.Builder
	text.WriteString("services:\n")
	for _, s := range g {
		fmt.Fprintf(&text, "  %s:\n    ready: {log: listening}\n    run: [app, node, '${%[1]s.addr}'", s.Name)
		for _, need := range s.Needs {
			fmt.Fprintf(&text, ", '%d %t ${%s.url}'", need.Tries, need.Optional, strings.Join(need.Choices, ".url} ${"))
		}
		text.WriteString("]\n")
	}
	return text.String()
}
