package depict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/dedalus/eval"
)

// look is how a kind of vertex is drawn.
type look struct {
	fill          string
	round, broken bool
}

var looks = [...]look{
	eval.Derived: {fill: "#ffffff"},
	eval.Stated:  {fill: "#e6f4ea"},
	eval.Absent:  {fill: "#fdecea", broken: true},
	eval.Fired:   {fill: "#eeeeee", round: true},
	eval.Sent:    {fill: "#d6e6ff", round: true},
	eval.Blocked: {fill: "#fdecea", round: true, broken: true},
}

// Graphviz reads entities, as well as backslashes, inside quotes.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

// LineageDOT writes a lineage for Graphviz. An arrow points from a vertex to what it rests on.
func LineageDOT(graph eval.Graph) string {
	var out strings.Builder
	fmt.Fprintf(&out, "digraph lineage {\n  label=\"%s\"; labelloc=t; fontname=monospace;\n  node [shape=box, fontname=monospace];\n", dotEscaper.Replace(graph.Title))
	for v, vertex := range graph.Vertices {
		look, style := looks[vertex.Kind], "filled"
		if look.round {
			style += ",rounded"
		}
		if look.broken {
			style += ",dashed"
		}
		fmt.Fprintf(&out, "  v%d [label=\"%s\", style=\"%s\", fillcolor=\"%s\"];\n", v, dotEscaper.Replace(vertex.Label), style, look.fill)
		for _, reason := range vertex.Reasons {
			fmt.Fprintf(&out, "  v%d -> v%d;\n", v, reason)
		}
	}
	return out.String() + "}\n"
}

// LineageSVG draws a lineage from the top down, with no help from Graphviz.
func LineageSVG(graph eval.Graph) string {
	const top, height, step = 44, 22, 60
	width := func(v int) int { return textWidth(graph.Vertices[v].Label) + 16 }
	layers := layer(graph)
	middle, y := spread(graph, layers, width), make([]int, len(graph.Vertices))
	for depth, vertices := range layers {
		for _, v := range vertices {
			y[v] = top + depth*step
		}
	}
	var c canvas
	c.text(margin, 20, "start", ink, graph.Title)
	for v, vertex := range graph.Vertices {
		for _, w := range vertex.Reasons {
			const bend = (step - height) / 2
			c.path(fmt.Sprintf("M%d %dC%[1]d %[3]d %d %d %[4]d %[6]d", middle[v], y[v]+height, y[v]+height+bend, middle[w], y[w]-bend, y[w]), grey, arrowhead)
		}
	}
	for v, vertex := range graph.Vertices {
		look, radius, style := looks[vertex.Kind], 0, ""
		if look.round {
			radius = height / 2
		}
		if look.broken {
			style = dashed
		}
		c.box(middle[v]-width(v)/2, y[v], width(v), height, radius, look.fill, style)
		c.text(middle[v], y[v]+height/2, "middle", ink, vertex.Label)
	}
	return c.document(graph.Title)
}

// layer puts each vertex below all that rest on it, but for edges that close a cycle.
func layer(graph eval.Graph) (layers [][]int) {
	finished := make([]int, len(graph.Vertices)) // counts from 1, in the order that visits end
	var order []int
	var visit func(v int)
	visit = func(v int) {
		if finished[v] != 0 {
			return
		}
		finished[v] = -1
		for _, w := range graph.Vertices[v].Reasons {
			visit(w)
		}
		order = append(order, v)
		finished[v] = len(order)
	}
	for v := range graph.Vertices {
		visit(v)
	}
	depth := make([]int, len(graph.Vertices))
	for _, v := range slices.Backward(order) {
		if depth[v] == len(layers) {
			layers = append(layers, nil)
		}
		layers[depth[v]] = append(layers[depth[v]], v)
		for _, w := range graph.Vertices[v].Reasons {
			if finished[w] < finished[v] {
				depth[w] = max(depth[w], depth[v]+1)
			}
		}
	}
	return layers
}

// spread returns the middle of each vertex, as nearly as there is room under those that rest on it.
func spread(graph eval.Graph, layers [][]int, width func(int) int) []int {
	const gap = 14
	middle, pull, pulls := make([]int, len(graph.Vertices)), make([]int, len(graph.Vertices)), make([]int, len(graph.Vertices))
	wish := func(v int) int { return pull[v] / max(pulls[v], 1) }
	leftmost := 0
	for _, vertices := range layers {
		slices.SortFunc(vertices, func(a, b int) int { return cmp.Or(wish(a)-wish(b), a-b) })
		edge, pushed := wish(vertices[0])-width(vertices[0]), 0
		for _, v := range vertices {
			middle[v] = max(wish(v), edge+width(v)/2)
			edge, pushed = middle[v]+width(v)/2+gap, pushed+middle[v]-wish(v)
		}
		for _, v := range vertices {
			middle[v] -= pushed / len(vertices)
			leftmost = min(leftmost, middle[v]-width(v)/2)
			for _, w := range graph.Vertices[v].Reasons {
				pull[w], pulls[w] = pull[w]+middle[v], pulls[w]+1
			}
		}
	}
	for v := range middle {
		middle[v] += margin - leftmost
	}
	return middle
}
