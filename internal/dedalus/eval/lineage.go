package eval

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/go-air/gini/z"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// maxVertices is the size past which a graph explains no more tuples.
const maxVertices = 400

// Graph is a lineage: why a tuple holds in one run, or why it does not.
type Graph struct {
	Title    string
	Vertices []Vertex
}

// Vertex is a statement about the run, and the vertices that it rests on.
type Vertex struct {
	Kind    Kind
	Label   string
	Reasons []int
}

// Kind is a sort of vertex.
type Kind uint8

// The kinds of vertex.
const (
	Derived Kind = iota // a tuple; any one reason is enough, unless it is an aggregate
	Stated              // a fact, or a crash
	Absent              // no such tuple; its reasons are each way that it could have held
	Fired               // a use of a rule; it needs all of its reasons
	Sent                // the same, with a message that faults could stop
	Blocked             // a use of a rule that other faults would have allowed
)

// explainer builds a graph, breadth first.
type explainer struct {
	history
	Graph
	holds    func(z.Lit) bool
	vertices map[ref]int
	absences map[string]int
	queue    []explained
}

// explained is the vertex of a tuple, which stands for it from its own tick to last.
type explained struct {
	event
	vertex, last int
	firings      []firing
}

// Explain returns the lineage of a violated tuple's post in the calm run, if it has one there.
// If not, it returns that of its pre, and of the lack of its post, in the faulty run.
func (w *World) Explain(violated Tuple, calm, faulty func(z.Lit) bool) (Graph, error) {
	x := explainer{history: history{w, map[[2]int]map[string][]firing{}}, holds: calm, vertices: map[ref]int{}, absences: map[string]int{}}
	eot, wanted := w.setting.EOT, Tuple{Relation: w.program.Post.Name, Cells: violated.Cells}
	post, possible := w.lookup(w.table(w.program.Post, eot), violated.values)
	x.Title = fmt.Sprintf("Why %s holds when there are no faults", wanted)
	if !possible || !calm(post.when()) {
		x.holds, x.Title = faulty, fmt.Sprintf("Why %s holds, and %s does not, in the counterexample", violated, wanted)
		pre, _ := w.lookup(w.table(w.program.Pre, eot), violated.values)
		x.tupleVertex(event{pre, w.program.Pre, eot})
	}
	if possible {
		x.tupleVertex(event{post, w.program.Post, eot})
	} else {
		x.vertex(Absent, fmt.Sprintf("no %s @%d", wanted, eot))
	}
	done := 0
	for ; done < len(x.queue) && len(x.Vertices) < maxVertices; done++ {
		e := x.queue[done]
		for _, f := range e.firings[:min(len(e.firings), maxVertices)] {
			x.link(e.vertex, x.firingVertex(f))
		}
	}
	if done < len(x.queue) {
		x.Title += fmt.Sprintf(" (only the nearest %d steps)", len(x.Vertices))
	}
	for _, e := range x.queue {
		x.Vertices[e.vertex].Label += e.ticks(w.program)
	}
	return x.Graph, w.err
}

func (e explained) ticks(program *lang.Program) string {
	switch {
	case e.relation == program.Crash:
		return ""
	case e.last > e.tick:
		return fmt.Sprintf(" @%d–%d", e.tick, e.last)
	}
	return fmt.Sprint(" @", e.tick)
}

func (x *explainer) vertex(kind Kind, label string) int {
	x.Vertices = append(x.Vertices, Vertex{Kind: kind, Label: label})
	return len(x.Vertices) - 1
}

func (x *explainer) link(vertex, reason int) {
	if v := &x.Vertices[vertex]; !slices.Contains(v.Reasons, reason) {
		v.Reasons = append(v.Reasons, reason)
	}
}

// tupleVertex returns the vertex of a tuple. One that was only carried forward shares that of its origin.
func (x *explainer) tupleVertex(e event) int {
	last := e.tick
	for {
		if at, seen := x.vertices[e.ref]; seen {
			x.queue[at].last = max(x.queue[at].last, last)
			return x.queue[at].vertex
		}
		kind, firings := x.account(e)
		if origin, carried := x.carried(e, firings); carried {
			e = origin
			continue
		}
		label := x.tuple(e.relation, e.values()).String()
		if kind == Absent {
			label = "no " + label
		}
		x.vertices[e.ref], x.queue = len(x.queue), append(x.queue, explained{e, x.vertex(kind, label), last, firings})
		return len(x.Vertices) - 1
	}
}

// account returns the firings that decide whether a tuple holds.
func (x *explainer) account(e event) (Kind, []firing) {
	switch {
	case !x.holds(e.when()):
		return Absent, x.firings(e)
	case e.relation == x.program.Crash || x.isFact(e):
		return Stated, nil
	}
	return Derived, slices.DeleteFunc(x.firings(e), func(f firing) bool {
		return f.rule.aggregates == nil && (x.obstacle(f) != nil || x.undelivered(f) != "")
	})
}

// carried returns the same tuple a tick before, if a rule that only copies it is all there is to say.
func (x *explainer) carried(e event, firings []firing) (event, bool) {
	if len(firings) != 1 {
		return e, false
	}
	f := firings[0]
	if r := f.rule; r.Timing != lang.Next || r.aggregates != nil || len(r.Body) != 1 || r.Body[0].Negated || r.Body[0].Tick != 0 {
		return e, false
	}
	sources := x.matches(f, f.rule.Body[0])
	return sources[0], len(sources) == 1 && sources[0].relation == e.relation && slices.Equal(sources[0].values(), e.values())
}

// present returns the tuples that match an atom of a firing in this run.
func (x *explainer) present(f firing, atom *lang.Atom) []event {
	return slices.DeleteFunc(x.matches(f, atom), func(e event) bool { return !x.holds(e.when()) })
}

// obstacle returns the first atom of a firing that fails in this run, if any does.
func (x *explainer) obstacle(f firing) *lang.Atom {
	for _, atom := range f.rule.Body {
		if atom.Negated == (len(x.present(f, atom)) > 0) {
			return atom
		}
	}
	return nil
}

// undelivered says why a firing's message does not arrive in this run, if it does not.
func (x *explainer) undelivered(f firing) string {
	switch {
	case f.from == f.to:
		return ""
	case x.holds(x.down[f.from][f.tick]):
		return "not sent after a crash"
	case x.holds(x.setting.Faults.Omission(f.from, f.to, f.tick)):
		return "lost"
	}
	return ""
}

func (x *explainer) firingVertex(f firing) int {
	pos := f.rule.Head.Pos
	kind, label, atoms := Fired, fmt.Sprintf("%s:%d", filepath.Base(pos.File), pos.Line), f.rule.Body
	if f.from != f.to {
		kind, label = Sent, fmt.Sprintf("%s → %s @%d, %s", x.nodes[f.from], x.nodes[f.to], f.tick, label)
	}
	if obstacle := x.obstacle(f); obstacle != nil {
		kind, atoms = Blocked, []*lang.Atom{obstacle}
	} else if fate := x.undelivered(f); fate != "" {
		kind, label, atoms = Blocked, label+": "+fate, nil
	}
	vertex := x.vertex(kind, label)
	for _, atom := range atoms {
		present := x.present(f, atom)
		for _, e := range present {
			x.link(vertex, x.tupleVertex(e))
		}
		if len(present) == 0 {
			x.link(vertex, x.absenceVertex(f, atom))
		}
	}
	return vertex
}

// absenceVertex returns the vertex that says that nothing matches an atom.
func (x *explainer) absenceVertex(f firing, atom *lang.Atom) int {
	pattern := x.pattern(f, atom)
	label, candidates := "no "+pattern.String(), []event(nil)
	if atom.Relation != x.program.Crash {
		label, candidates = fmt.Sprint(label, " @", f.reads(atom)), x.matches(f, atom)
	}
	if len(candidates) == 1 && !slices.Contains(pattern.Cells, "_") {
		return x.tupleVertex(candidates[0])
	}
	vertex, seen := x.absences[label]
	if !seen {
		vertex = x.vertex(Absent, label)
		x.absences[label] = vertex
		for _, e := range candidates {
			x.link(vertex, x.tupleVertex(e))
		}
	}
	return vertex
}
