// Package scc finds the strongly connected components of a directed graph.
package scc

import "slices"

// Find returns the components of the graph in which vertex v points at edges[v].
// Each component comes after all those that it points at.
func Find(edges [][]int) (components [][]int) {
	const unseen = 0
	done := len(edges) + 1
	low := make([]int, len(edges)) // the lowest place on the stack that a vertex reaches, counting from 1
	var stack []int
	var visit func(v int)
	visit = func(v int) {
		stack = append(stack, v)
		place := len(stack)
		low[v] = place
		for _, w := range edges[v] {
			if low[w] == unseen {
				visit(w)
			}
			low[v] = min(low[v], low[w])
		}
		if low[v] == place {
			component := slices.Clone(stack[place-1:])
			for _, w := range component {
				low[w] = done
			}
			components, stack = append(components, component), stack[:place-1]
		}
	}
	for v := range edges {
		if low[v] == unseen {
			visit(v)
		}
	}
	return components
}
