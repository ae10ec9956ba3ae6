package spec

import (
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"
)

var (
	driverCommandKeys = []string{"run", "env", "stdin", "output"}
	expectationKeys   = []string{"rows", "golden", "oracle"}
)

// driven spells out a test that has a driver, its own or its group's, as one step. It returns a group's driver instead.
func (d *decoder) driven(m mapping, inherited pair) (_ mapping, driver pair) {
	if driver = m.pair("driver"); m.has("tests") {
		m.pairs = slices.DeleteFunc(m.pairs, func(p pair) bool { return p == driver })
		return m, driver
	}
	if !driver.key.given() {
		driver = inherited
	}
	if !driver.key.given() || m.has("steps") || !m.isMap() {
		return m, pair{}
	}
	test, step := mapping{node: m.node}, &yaml.Node{Kind: yaml.MappingNode, Line: m.Line, Column: m.Column}
	for _, p := range m.pairs {
		if slices.Contains(testKeys, p.key.Value) {
			test.pairs = append(test.pairs, p)
		} else if p != driver {
			step.Content = append(step.Content, p.key.Node, p.value.Node)
		}
	}
	if step.Content != nil {
		step.Line, step.Column = step.Content[0].Line, step.Content[0].Column
	}
	step.Content = append(step.Content, driver.key.Node, driver.value.Node)
	steps := &yaml.Node{Kind: yaml.SequenceNode, Line: step.Line, Column: step.Column, Content: []*yaml.Node{step}}
	test.pairs = append(test.pairs, pair{driver.key.renamed("steps"), node{steps, m.file}})
	return test, pair{}
}

// driverStep reads a step that names a driver. Its keys replace the driver's, or are the variables that the driver refers to.
func (d *decoder) driverStep(m mapping) *Step {
	step := &Step{Pos: m.pos(), File: m.file, Name: d.name(m.get("name")), Timeout: d.duration(m.get("timeout"))}
	name := d.choice(m.get("driver"), "driver", keysOf(d.scope.drivers)...)
	if name == "" {
		return step
	}
	definition, keys := mapping{pairs: d.scope.drivers}.pair(name), slices.Concat(driverCommandKeys, runExpectKeys())
	d.use(definition.value)
	own := d.pairs(definition.value)
	if !d.oneOf(own, !d.allow(own, keys...), "a driver", "run").key.given() {
		return step
	}
	merged, variables := mapping{node: m.node}, []string(nil)
	for _, p := range own.pairs {
		replaced := p.key.Value != "run" && m.has(p.key.Value) || slices.Contains(expectationKeys, p.key.Value) && slices.ContainsFunc(expectationKeys, m.has)
		if !replaced {
			// A failure is shown at the test, which is what differs from the others.
			p.key = node{new(*p.key.Node), m.file}
			p.key.Line, p.key.Column = m.Line, m.Column
			merged.pairs, variables = append(merged.pairs, p), appendVariables(variables, p.value.Node, 0)
		}
	}
	outer, inner := d.scope, *d.scope
	inner.vars = slices.Clone(outer.vars)
	known := d.allow(m, slices.Concat([]string{"driver", "name", "timeout"}, variables, keys[1:])...)
	for _, p := range m.pairs {
		if slices.Contains(variables, p.key.Value) {
			inner.vars = slices.Insert(inner.vars, 0, pair{p.key, d.script(p)})
		} else if slices.Contains(keys, p.key.Value) {
			merged.pairs = append(merged.pairs, p)
		}
	}
	for _, variable := range variables {
		if !slices.Contains(keysOf(inner.vars), variable) && !slices.Contains(d.saved, variable) {
			if known {
				d.fail(m.pos(), "the driver %s needs %s", name, variable)
			}
			return step
		}
	}
	expect := merged
	expect.pairs = slices.DeleteFunc(slices.Clone(merged.pairs), func(p pair) bool { return slices.Contains(driverCommandKeys, p.key.Value) })
	d.scope = &inner
	d.runExpecting(merged, expect, step)
	d.scope, step.oracle, d.lastOracle = outer, d.lastOracle, nil
	return step
}

// appendVariables appends the names of the variables that a value refers to.
func appendVariables(names []string, n *yaml.Node, depth int) []string {
	const deepest = 8
	for _, m := range refPattern.FindAllStringSubmatch(n.Value, -1) {
		if m[1] == Saved && m[0][1] != '$' && !slices.Contains(names, m[2]) {
			names = append(names, m[2])
		}
	}
	if n.Alias != nil {
		n = n.Alias
	}
	for i := 0; i < len(n.Content) && depth < deepest; i++ {
		names = appendVariables(names, n.Content[i], depth+1)
	}
	return names
}

// script gives a script that is a file beside the test its whole path, as a driver runs in a folder of its own.
func (d *decoder) script(p pair) node {
	n := d.follow(p.value)
	if p.key.Value != "script" || !n.isScalar() {
		return n
	}
	for _, dir := range []string{n.file.Dir(), filepath.Dir(n.file.home())} {
		if info, err := os.Stat(filepath.Join(dir, n.Value)); err == nil && info.Mode().IsRegular() {
			n.file.Needs.Paths = append(n.file.Needs.Paths, filepath.Join(dir, n.Value))
			return n.renamed(escapeRefs(filepath.Join(dir, n.Value)))
		}
	}
	return n
}
