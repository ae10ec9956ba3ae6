package spec

import (
	"cmp"
	"regexp"
	"slices"
)

// scopeKeys may stand in a project, a file and a test. The innermost one counts.
var scopeKeys = []string{"vars", "data", "services", "timeout", "max_output"}

// scope is the names that a value can refer to.
type scope struct {
	*definitions
	dir                string
	vars               []pair
	timeout, maxOutput node

	resolved *resolved
	reading  []string // the data being read
}

// definitions stay as nodes, because a test's variables may change what an inherited one means.
type definitions struct {
	data, services []pair
	constant       *resolved // their meaning, if they use no variable
}

// resolved is what a scope's definitions mean.
type resolved struct {
	data     []*Data
	services []*Service
	unmet    []error
}

func newScope(dir string) *scope { return &scope{definitions: &definitions{}, dir: dir} }

var namePattern = regexp.MustCompile(`^[\pL_][\pL\d_]*(-[\pL\d_]+)*$`)

// extend returns the scope inside m, which is the outer one if m defines nothing.
func (d *decoder) extend(outer *scope, m mapping) *scope {
	if !slices.ContainsFunc(scopeKeys, m.has) {
		return outer
	}
	inner := &scope{
		definitions: outer.definitions,
		dir:         outer.dir,
		vars:        d.override(outer.vars, m.get("vars")),
		timeout:     cmp.Or(m.get("timeout"), outer.timeout),
		maxOutput:   cmp.Or(m.get("max_output"), outer.maxOutput),
	}
	if m.has("data") || m.has("services") {
		inner.definitions = &definitions{data: d.override(outer.data, m.get("data")), services: d.override(outer.services, m.get("services"))}
	}
	return inner
}

func (d *decoder) override(outer []pair, n node) []pair {
	if !n.given() {
		return outer
	}
	pairs := slices.Clone(outer)
	for _, p := range d.pairs(n).pairs {
		if !namePattern.MatchString(p.key.Value) {
			d.want(p.key, "a name of letters, digits, _ and -")
		} else if i := slices.Index(keysOf(outer), p.key.Value); i >= 0 {
			pairs[i] = p
		} else {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

// resolve reads the definitions in the current scope, once.
func (d *decoder) resolve() *resolved {
	s := d.scope
	if known := cmp.Or(s.resolved, s.constant); known != nil {
		return known
	}
	r, unmet := &resolved{}, d.unmet
	d.unmet, d.usedVariable = nil, false
	for _, p := range s.data {
		r.data = append(r.data, d.data(p))
	}
	for _, p := range s.services {
		if service := d.service(p); service != nil {
			r.services = append(r.services, service)
		}
	}
	r.unmet, d.unmet, s.resolved = d.unmet, unmet, r
	if !d.usedVariable {
		s.constant = r
	}
	return r
}
