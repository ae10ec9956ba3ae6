// Package figure is the geometry of the report's drawings. It places things, and leaves their looks to the page.
package figure

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rivo/uniseg"
)

// Graph is boxes in columns, with arrows that point to the right unless they close a cycle.
type Graph struct {
	Width, Height int
	Nodes         []*Node
	Edges         []*Edge
}

// Node is a box, placed by its top left corner.
type Node struct {
	Name, Note          string
	X, Y, Width, Height int

	column int
	links  []*Node // in the columns on both sides
	pull   float64
}

// Edge is an arrow.
type Edge struct {
	From, To string
	Path     string // as SVG writes one

	route []*Node // from left to right, with a point in each column that it crosses
	back  bool
}

const margin, columnGap, rowGap = 12, 88, 14

// LayOut places the nodes, and any others that the edges name.
func LayOut(nodes []*Node, edges []*Edge) *Graph {
	g, named := &Graph{Nodes: nodes, Edges: edges}, map[string]*Node{}
	for _, n := range nodes {
		named[n.Name] = n
	}
	for _, e := range edges {
		for _, name := range []string{e.From, e.To} {
			if named[name] == nil {
				named[name] = &Node{Name: name}
				g.Nodes = append(g.Nodes, named[name])
			}
			e.route = append(e.route, named[name])
		}
	}
	for _, n := range g.Nodes {
		if n.Width, n.Height = max(uniseg.StringWidth(n.Name)*8, uniseg.StringWidth(n.Note)*7)+26, 30; n.Note != "" {
			n.Height = 42
		}
	}
	columns := g.columns()
	untangle(columns)
	g.place(columns)
	for _, e := range edges {
		e.trace()
	}
	return g
}

// columns puts each node to the right of all that point to it.
func (g *Graph) columns() (columns [][]*Node) {
	out, open, seen := map[*Node][]*Edge{}, map[*Node]bool{}, map[*Node]bool{}
	for _, e := range g.Edges {
		out[e.route[0]] = append(out[e.route[0]], e)
	}
	var finished []*Node
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n], open[n] = true, true
		for _, e := range out[n] {
			e.back = open[e.route[1]]
			visit(e.route[1])
		}
		open[n], finished = false, append(finished, n)
	}
	for _, n := range g.Nodes {
		visit(n)
	}
	for _, n := range slices.Backward(finished) {
		for _, e := range out[n] {
			if to := e.route[1]; !e.back {
				to.column = max(to.column, n.column+1)
			}
		}
	}
	add := func(n *Node) {
		columns = append(columns, make([][]*Node, max(n.column+1-len(columns), 0))...)
		columns[n.column] = append(columns[n.column], n)
	}
	for _, n := range g.Nodes {
		add(n)
	}
	for _, e := range g.Edges {
		if e.back {
			slices.Reverse(e.route)
		}
		for column := e.route[0].column + 1; column < e.route[len(e.route)-1].column; column++ {
			point := &Node{column: column}
			add(point)
			e.route = slices.Insert(e.route, len(e.route)-1, point)
		}
		for i, n := range e.route[1:] {
			n.links, e.route[i].links = append(n.links, e.route[i]), append(e.route[i].links, n)
		}
	}
	return columns
}

// untangle sweeps to and fro, moving each node towards those that it is linked to in the column just passed.
func untangle(columns [][]*Node) {
	const sweeps = 7
	stack := func(column []*Node) {
		for i, n := range column {
			n.pull = (float64(i) + 0.5) / float64(len(column))
		}
	}
	for _, column := range columns {
		stack(column)
	}
	for sweep := range sweeps {
		order, passed := slices.All(columns), -1
		if sweep%2 == 1 {
			order, passed = slices.Backward(columns), 1
		}
		for at, column := range order {
			for _, n := range column {
				count := 0.0
				for _, other := range n.links {
					if other.column == at+passed {
						n.pull, count = (n.pull*count+other.pull)/(count+1), count+1
					}
				}
			}
			slices.SortStableFunc(column, func(a, b *Node) int { return cmp.Compare(a.pull, b.pull) })
			stack(column)
		}
	}
}

func (g *Graph) place(columns [][]*Node) {
	heights := make([]int, len(columns))
	for i, column := range columns {
		for _, n := range column {
			heights[i] += n.Height + rowGap
		}
		g.Height = max(g.Height, heights[i]-rowGap+2*margin)
	}
	x := margin
	for i, column := range columns {
		y, width := (g.Height-heights[i]+rowGap)/2, 0
		for _, n := range column {
			width = max(width, n.Width)
		}
		for _, n := range column {
			n.X, n.Y, n.Width, y = x, y, width, y+n.Height+rowGap
		}
		x += width + columnGap
	}
	g.Width = max(x-columnGap+margin, 0)
}

func (e *Edge) trace() {
	if n := e.route[0]; n == e.route[1] {
		e.Path = fmt.Sprintf("M%d %dc0 -14 24 -14 24 0", n.X+8, n.Y)
		return
	}
	var points [][2]int
	for _, n := range e.route {
		points = append(points, [2]int{n.X, n.Y + n.Height/2}, [2]int{n.X + n.Width, n.Y + n.Height/2})
	}
	if points = points[1 : len(points)-1]; e.back {
		slices.Reverse(points)
		for i := range points {
			points[i][1] += 7 // clear of an arrow that goes the other way
		}
	}
	e.Path = fmt.Sprintf("M%d %d", points[0][0], points[0][1])
	for i, to := range points[1:] {
		from := points[i]
		e.Path += fmt.Sprintf("C%d %d %[1]d %[3]d %d %[3]d", (from[0]+to[0])/2, from[1], to[1], to[0])
	}
}
