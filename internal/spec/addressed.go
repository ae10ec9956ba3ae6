package spec

import "slices"

// addressed fills in the addresses of services, which are the one kind of reference whose value depends on who is told it.
func (t Text) addressed(resolve Resolver) Text {
	t = slices.Clone(t)
	for i, p := range t {
		if p.ref != nil && p.ref.IsAddress() && p.ref.Scope != Saved {
			t[i] = part{text: p.text + resolve(*p.ref), data: true}
		}
	}
	return t
}

func addressedAll(variables []Variable, resolve Resolver) []Variable {
	variables = slices.Clone(variables)
	for i := range variables {
		variables[i].Value = variables[i].Value.addressed(resolve)
	}
	return variables
}

// Addressed returns the step with the addresses that its command is given. Those in its expectations are left.
func (r Run) Addressed(resolve Resolver) *Run {
	r.Args, r.Env, r.Stdin.Text = slices.Clone(r.Args), addressedAll(r.Env, resolve), r.Stdin.Text.addressed(resolve)
	for i, arg := range r.Args {
		r.Args[i] = arg.addressed(resolve)
	}
	return &r
}

// Addressed returns the step with the addresses in its payload.
func (h HTTP) Addressed(resolve Resolver) *HTTP {
	h.Query, h.Form, h.Body.Text = addressedAll(h.Query, resolve), addressedAll(h.Form, resolve), h.Body.Text.addressed(resolve)
	h.JSON = JSON(Text(h.JSON).addressed(func(ref Ref) string { return escapeJSON(resolve(ref)) }))
	return &h
}
