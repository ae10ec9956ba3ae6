package spec

import (
	"slices"
)

// flow returns the steps that a use key names, with the variables that its with key gives.
func (d *decoder) flow(m mapping) []*Step {
	d.allow(m, "use", "with", "name")
	name := d.choice(m.get("use"), "flow", keysOf(d.scope.flows)...)
	if slices.Contains(d.flows, name) {
		d.fail(m.get("use").pos(), "the flow %q uses itself", name)
		return nil
	} else if name == "" {
		return nil
	}
	outer, inner := d.scope, *d.scope
	given := d.pairs(m.get("with"))
	inner.vars = slices.Clone(outer.vars)
	for _, p := range given.pairs {
		if !namePattern.MatchString(p.key.Value) || slices.Contains(d.saved, p.key.Value) && p.value.Value != (Ref{Scope: Saved, Name: p.key.Value}).String() {
			d.want(p.key, "the name of a variable that no step has saved")
		}
		// The first definition of a name counts. With {user: "${vars.user}"}, it is the outer one.
		inner.vars = slices.Insert(inner.vars, 0, pair{p.key, d.follow(p.value)})
	}
	d.scope, d.flows = &inner, append(d.flows, name)
	definition := mapping{pairs: outer.flows}.get(name)
	d.use(definition)
	steps := d.steps(definition)
	if d.scope, d.flows = outer, d.flows[:len(d.flows)-1]; d.isEmptyList(definition) {
		d.fail(definition.pos(), "this flow has no steps")
	}
	return steps
}

// Switch stops a service, starts it, or does both.
type Switch struct {
	Service     string
	Stop, Start bool
}

func (d *decoder) switching(m mapping, step *Step) {
	n := d.oneOf(m, true, "a step", "stop", "start", "restart").value
	name := d.serviceOf(n, "process, Postgres or bus", func(s *Service) bool { return s.Kind == Process || s.Kind == Postgres || s.IsBroker() })
	step.Switch = &Switch{Service: name, Stop: !m.has("start"), Start: !m.has("stop")}
}
