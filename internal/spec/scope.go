package spec

import (
	"cmp"
	"regexp"
	"slices"
)

// scopeKeys may stand in a project, a file and a test. The innermost one counts.
var scopeKeys = []string{"vars", "data", "services", "setup", "flows", "drivers", "timeout", "max_output"}

// scope is the names that a value can refer to.
type scope struct {
	*definitions
	dir                string
	public             []string // the environment variables that hold no secret
	vars, flows        []pair
	drivers            []pair
	timeout, maxOutput node

	resolved *resolved
	reading  []string // the data being read
}

// definitions stay as nodes, because a test's variables may change what an inherited one means.
type definitions struct {
	data, services []pair
	setup          []node // from the outermost
	outer          *definitions
	constant       *resolved // their meaning, if they use no variable
}

// resolved is what a scope's definitions mean.
type resolved struct {
	data     []*Data
	services []*Service
	setup    Setup
	saved    []string // by the setup
	unmet    []error
	drawn    drawn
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
		public:      outer.public,
		vars:        d.override(outer.vars, m.get("vars")),
		flows:       d.override(outer.flows, m.get("flows")),
		drivers:     d.override(outer.drivers, m.get("drivers")),
		timeout:     cmp.Or(m.get("timeout"), outer.timeout),
		maxOutput:   cmp.Or(m.get("max_output"), outer.maxOutput),
	}
	if m.has("data") || m.has("services") || m.has("setup") || m.has("flows") || m.has("drivers") {
		inner.definitions = &definitions{outer: outer.definitions, data: d.override(outer.data, m.get("data")), services: d.override(outer.services, m.get("services"))}
		if inner.setup = outer.setup; m.has("setup") {
			inner.setup = append(slices.Clip(outer.setup), m.get("setup"))
		}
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

func (s *scope) known() *resolved { return cmp.Or(s.resolved, s.constant) }

// resolve reads the definitions in the current scope, once.
func (d *decoder) resolve() *resolved {
	s := d.scope
	if known := s.known(); known != nil {
		return known
	}
	r, unmet, used := &resolved{}, d.unmet, ""
	s.resolved, d.unmet, d.saved, d.used, d.drawn = r, nil, nil, &used, drawn{}
	for _, p := range s.data {
		r.data = append(r.data, d.data(p))
	}
	for _, p := range s.services {
		if service := d.service(p); service != nil {
			r.services = append(r.services, service)
		}
	}
	d.checkGraph(r.services)
	for _, n := range s.setup {
		r.setup.Steps = append(r.setup.Steps, d.steps(n)...)
	}
	for _, step := range r.setup.Steps {
		r.setup.Identity += step.Pos.String() + step.File.Digest()
	}
	if r.setup.Steps != nil {
		r.setup.Identity += used
		for _, p := range s.data {
			r.setup.Identity += " " + p.key.pos().String() + p.key.file.Digest()
		}
	}
	r.saved, r.unmet, d.unmet, d.used = slices.Clip(d.saved), d.unmet, unmet, nil
	if r.drawn = d.drawn; used == "" {
		s.constant = r
	}
	return r
}
