package faults

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/event"
)

// In a graph with more edges, only the ways to the broken ones are drawn.
const mostDrawn = 24

// draw shows the call graph as trees, and marks the broken edges.
func draw(graph []event.CallEdge, faults []event.Fault) string {
	if len(graph) > mostDrawn {
		graph = waysTo(graph, faults)
	}
	var lines []string
	drawn := map[string]bool{}
	var below func(caller, indent string)
	below = func(caller, indent string) {
		drawn[caller] = true
		edges := slices.DeleteFunc(slices.Clone(graph), func(e event.CallEdge) bool { return e.From != caller })
		for i, edge := range edges {
			branch, stem := "├─ ", "│  "
			if i == len(edges)-1 {
				branch, stem = "└─ ", "   "
			}
			line := indent + branch + edge.To
			if edge.Fallback {
				line += " (fallback)"
			}
			if at := slices.IndexFunc(faults, func(f event.Fault) bool { return f.Breaks(edge) }); at >= 0 {
				line += "  ✗ " + faults[at].Kind
			}
			if lines = append(lines, line); !drawn[edge.To] {
				below(edge.To, indent+stem)
			}
		}
	}
	// A caller is seen before any service that it calls, so the roots come first.
	for _, edge := range graph {
		if !drawn[edge.From] {
			lines = append(lines, cmp.Or(edge.From, "some program"))
			below(edge.From, "")
		}
	}
	return strings.Join(lines, "\n")
}

func waysTo(graph []event.CallEdge, faults []event.Fault) []event.CallEdge {
	leads := map[string]bool{}
	wanted := func(e event.CallEdge) bool {
		return leads[e.To] || slices.ContainsFunc(faults, func(f event.Fault) bool { return f.Breaks(e) })
	}
	for known := -1; known < len(leads); {
		known = len(leads)
		for _, edge := range graph {
			if wanted(edge) {
				leads[edge.From] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(graph), func(e event.CallEdge) bool { return !wanted(e) })
}
