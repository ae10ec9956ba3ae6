package spec

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/secret"
)

// node is a YAML value, and the file that it is in. An absent value has no Node.
type node struct {
	*yaml.Node
	file *File
}

func (n node) pos() diag.Pos { return n.file.pos(n.Line, n.Column) }

func (n node) given() bool    { return n.Node != nil }
func (n node) isScalar() bool { return n.given() && n.Kind == yaml.ScalarNode }
func (n node) isList() bool   { return n.given() && n.Kind == yaml.SequenceNode }
func (n node) isMap() bool    { return n.given() && n.Kind == yaml.MappingNode }
func (n node) isNull() bool   { return n.isScalar() && n.ShortTag() == "!!null" }

func (n node) isQuoted() bool {
	return n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle|yaml.LiteralStyle|yaml.FoldedStyle) != 0 ||
		n.Style&yaml.TaggedStyle != 0 && n.ShortTag() == "!!str"
}

// describe says what a user wrote, for a message about what they should have.
func (n node) describe() string {
	switch {
	case n.isList():
		return "a list"
	case n.isMap():
		return "a mapping"
	case n.isNull():
		return "nothing"
	}
	const shown = 40
	if text := []rune(n.Value); len(text) > shown {
		return `"` + string(text[:shown]) + `…"`
	}
	return `"` + n.Value + `"`
}

// decoder turns nodes into values. It notes each fault and goes on, so that
// one run reports them all; its results mean nothing once it has any.
type decoder struct {
	faults []error
	unmet  []error
	scope  *scope

	budget    int      // nodes left to visit; aliases and variables can multiply them
	floor     int      // how far the test being read may bring the budget down
	expanding []string // the variables being filled in
	depth     int
	own       *Service // the service being read
	saved     []string // the variables that earlier steps save
	reads     []string // those of them that the step being read refers to
	flows     []string // the flows being read
	answering *Pattern // of the stub whose response is being read
	drawn     drawn
	used      *string // if set, gathers the places of the variables that are used

	lastOracle *Oracle // of the step being read
}

// drawn is what the values that have been read draw on.
type drawn struct {
	secrets  []secret.Value
	services []string       // whose files they name
	sets     []*dataset.Set // whose files must be made for the test
}

func (d *decoder) fail(pos diag.Pos, format string, args ...any) {
	d.faults = append(d.faults, pos.Errorf(format, args...))
}

func (d *decoder) want(n node, what string) { d.fail(n.pos(), "want %s, got %s", what, n.describe()) }

// spend charges for visiting a node, and reports whether that is still allowed.
func (d *decoder) spend(n node, cost int) bool {
	const maxDepth = 200
	if d.budget >= 0 && (d.budget-cost < d.floor || d.depth > maxDepth) {
		d.fail(n.pos(), "aliases and variables here expand to too much, or without end")
		d.budget = -1
	}
	d.budget -= cost
	return d.budget >= 0
}

// ration keeps one test from using the budget that its file has for thousands, and the memory that goes with it.
func (d *decoder) ration(files ...*File) {
	share := 500_000
	for _, file := range files {
		if file != nil {
			share += 2 * len(file.source)
		}
	}
	d.floor = max(d.budget-share, 0)
}

// child returns an element of a list or a mapping, past any alias.
func (d *decoder) child(parent node, index int) node {
	n := node{parent.Content[index], parent.file}
	if n.Kind == yaml.AliasNode {
		n.Node = n.Alias
	}
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!null", "!!bool", "!!map", "!!seq"}, n.ShortTag()) {
		d.fail(n.pos(), "%s is a YAML tag; put text that starts with ! in quotes", n.Tag)
	}
	return n
}

// list returns the items of a list.
func (d *decoder) list(n node) []node {
	if n = d.follow(n); !n.isList() {
		if n.given() {
			d.want(n, "a list")
		}
		return nil
	}
	if !d.spend(n, len(n.Content)) {
		return nil
	}
	items := make([]node, len(n.Content))
	for i := range items {
		items[i] = d.child(n, i)
	}
	return items
}

func (d *decoder) isEmptyList(n node) bool {
	n = d.follow(n)
	return n.isList() && len(n.Content) == 0
}

// oneOrMore takes a single value for a list of one.
func (d *decoder) oneOrMore(n node) []node {
	if followed := d.follow(n); followed.given() && !followed.isList() {
		return []node{n}
	}
	return d.list(n)
}

type pair struct{ key, value node }

// mapping is the pairs of a YAML mapping, in order.
type mapping struct {
	node
	pairs []pair
}

func (m mapping) pair(key string) pair {
	for _, p := range m.pairs {
		if p.key.Value == key {
			return p
		}
	}
	return pair{}
}

func (m mapping) get(key string) node { return m.pair(key).value }
func (m mapping) has(key string) bool { return m.get(key).given() }

// pairs reads a mapping whose keys are the user's to choose.
func (d *decoder) pairs(n node) mapping {
	m := mapping{node: d.follow(n)}
	if !m.isMap() {
		if m.given() && !m.isNull() {
			d.want(m.node, "keys and values")
		}
		return m
	}
	d.depth++
	defer func() { d.depth-- }()
	if !d.spend(m.node, len(m.Content)) {
		return m
	}
	var merged []pair
	lines := make(map[string]int, len(m.Content)/2)
	for i := 0; i < len(m.Content); i += 2 {
		p := pair{d.child(m.node, i), d.child(m.node, i+1)}
		if line, repeated := lines[p.key.Value]; repeated {
			d.fail(p.key.pos(), "the key %q is repeated; it is first on line %d", p.key.Value, line)
			continue
		}
		lines[p.key.Value] = p.key.Line
		switch {
		case !p.key.isScalar():
			d.want(p.key, "a key")
		case p.key.ShortTag() == "!!merge":
			for _, source := range d.oneOrMore(p.value) {
				merged = append(merged, d.pairs(source).pairs...)
			}
		default:
			m.pairs = append(m.pairs, p)
		}
	}
	for _, p := range merged {
		if _, overridden := lines[p.key.Value]; !overridden {
			lines[p.key.Value], m.pairs = p.key.Line, append(m.pairs, p)
		}
	}
	return m
}

// object reads a mapping that may have only the given keys.
func (d *decoder) object(n node, keys ...string) mapping {
	m := d.pairs(n)
	d.allow(m, keys...)
	return m
}

// onOffer lets a test hold the schema to the keys and the choices that each value is offered.
var onOffer func(node, []string)

func (n node) offer(names []string) {
	if onOffer != nil && n.given() {
		onOffer(n, names)
	}
}

// allow reports whether the mapping has only the given keys.
func (d *decoder) allow(m mapping, keys ...string) bool {
	m.offer(keys)
	known := true
	for _, p := range m.pairs {
		if !slices.Contains(keys, p.key.Value) {
			d.fail(p.key.pos(), "unknown key %q; %s", p.key.Value, diag.Suggest(p.key.Value, keys))
			known = false
		}
	}
	return known
}

// oneOf returns the only pair with one of the given keys. If there is none,
// the unknown key that was meant for one has been reported already, or else this does.
func (d *decoder) oneOf(m mapping, quiet bool, what string, keys ...string) (chosen pair) {
	for _, p := range m.pairs {
		if !slices.Contains(keys, p.key.Value) {
			continue
		}
		if chosen.key.given() {
			d.fail(p.key.pos(), "%s takes %s or %s, not both", what, chosen.key.Value, p.key.Value)
			break
		}
		chosen = p
	}
	if !chosen.key.given() && !quiet && (m.isMap() || m.isNull()) {
		d.fail(m.pos(), "%s needs %s", what, diag.Either(keys))
	}
	return chosen
}
