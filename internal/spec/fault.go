package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/tap"
)

// Fault breaks some of the calls to a service.
type Fault struct {
	Pos  diag.Pos // unset for one that a search has chosen
	To   string
	Kind tap.FaultKind

	// Each of these that is set narrows it.
	From     string
	Route    string
	Calls    []int // from 1, among the calls that fit the rest
	Headers  []Variable
	Customer Text

	Delay   time.Duration
	Status  int
	Lasting bool // through the later steps too, but for those that are always judged
}

// DefaultDelay is that of a fault that names none.
const DefaultDelay = time.Second

// Follows reports whether the fault is of some requests only, wherever they lead.
func (f *Fault) Follows() bool { return f.Headers != nil || f.Customer != nil }

// String writes a fault that a search has chosen as a user would.
func (f *Fault) String() string {
	text := "{to: " + f.To
	if f.From != "" {
		text += ", from: " + f.From
	}
	if f.Route != "" {
		text += ", route: " + strings.ReplaceAll(strconv.Quote(f.Route), "${", "$${")
	}
	if f.Calls != nil {
		text += ", calls: " + strings.ReplaceAll(fmt.Sprint(f.Calls), " ", ", ")
	}
	if text += ", kind: " + string(f.Kind); f.Lasting {
		text += ", lasts: test"
	}
	return text + "}"
}

// FaultSearch is what a test says to seatrial faults.
type FaultSearch struct {
	Accept  [][]*Fault // one with no kind stands for any fault of its service that breaks no invariant
	Include []string   // external services that may be broken
}

func (d *decoder) fault(n node) *Fault {
	m := d.pairs(n)
	known := d.allow(m, "to", "kind", "from", "route", "calls", "headers", "customer", "delay", "status", "lasts")
	f := &Fault{Pos: m.pos(), Route: d.name(m.get("route")), Headers: d.fields(m.get("headers")), Customer: d.text(m.get("customer")),
		Delay: cmp.Or(d.duration(m.get("delay")), DefaultDelay), Status: d.int(m.get("status"), 200, 599), Lasting: d.choice(m.get("lasts"), "span", "step", "test") == "test"}
	f.To = d.callee(d.oneOf(m, !known, "a fault", "to").value)
	f.From = d.choice(m.get("from"), "caller", append(keysOf(d.scope.services), RunStep)...)
	f.Kind = tap.FaultKind(d.choice(d.oneOf(m, !known, "a fault", "kind").value, "kind of fault", tap.FaultKinds...))
	for _, item := range d.oneOrMore(m.get("calls")) {
		f.Calls = append(f.Calls, d.int(item, 1, 1_000_000_000))
	}
	switch {
	case m.has("calls") && f.Calls == nil:
		d.want(m.get("calls"), "the number of at least one call")
	case m.has("delay") && f.Kind != tap.Delay && f.Kind != "":
		d.fail(m.pair("delay").key.pos(), "delay is for a fault of the kind delay")
	case m.has("status") && f.Kind != tap.Error && f.Kind != "":
		d.fail(m.pair("status").key.pos(), "status is for a fault of the kind error")
	}
	return f
}

func (d *decoder) callee(n node) string {
	return d.serviceOf(n, "service with a port", func(s *Service) bool { return s.Port != 0 })
}

func (d *decoder) faultList(n node) (faults []*Fault) {
	for _, item := range d.oneOrMore(n) {
		faults = append(faults, d.fault(item))
	}
	return faults
}

// faultSearch adds to what is known.
func (d *decoder) faultSearch(search FaultSearch, n node) FaultSearch {
	if d.follow(n).isList() {
		d.fail(n.pos(), "faults that always apply go on a step; here, faults takes accept and include")
		return search
	}
	m := d.object(n, "accept", "include")
	for _, item := range d.oneOrMore(m.get("include")) {
		search.Include = append(search.Include, d.callee(item))
	}
	for _, set := range d.list(m.get("accept")) {
		var faults []*Fault
		for _, item := range d.oneOrMore(set) {
			if d.follow(item).isMap() {
				faults = append(faults, d.fault(item))
			} else {
				faults = append(faults, &Fault{Pos: item.pos(), To: d.callee(item)})
			}
		}
		search.Accept = append(search.Accept, faults)
	}
	return search
}

// ParseFault reads a fault that is given on the command line, for the services of a test.
func (t *Test) ParseFault(flag, text string) (*Fault, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = "{" + text + "}"
	}
	file := newFile(flag, flag, text)
	root, err := file.parse()
	if err != nil {
		return nil, err
	}
	d := newDecoder(file)
	d.scope = t.scope
	f := d.fault(root)
	return f, JoinFaults(slices.Concat(d.faults, d.unmet))
}

// Broken returns the services that the test's own faults name, and whether any of them follows requests.
func (t *Test) Broken() (names []string, follows bool) {
	for _, step := range slices.Concat(t.Setup.Steps, t.Steps) {
		for _, f := range step.Faults {
			names, follows = append(names, f.To), follows || f.Follows()
		}
	}
	return names, follows
}

// OnlyReplaysRequests reports whether the test ends with a feed to HTTP, its only one, and then judges only invariants.
func (t *Test) OnlyReplaysRequests() bool {
	i := slices.IndexFunc(t.Steps, func(s *Step) bool { return s.Feed != nil })
	return i >= 0 && t.Steps[i].Feed.HTTP != nil && !t.Steps[i].Feed.Background && !t.Steps[i].Always &&
		!slices.ContainsFunc(t.Steps[i+1:], func(s *Step) bool { return !s.Always || s.Feed != nil }) &&
		!slices.ContainsFunc(t.Steps, func(s *Step) bool { return s.Faults != nil })
}

// Checks is the same for two tests only if they judge a run in the same way.
func (t *Test) Checks() string {
	var text strings.Builder
	var write func(n *yaml.Node)
	write = func(n *yaml.Node) {
		if n == nil {
			return
		}
		// A variable may have another value in each test.
		if fmt.Fprintf(&text, "(%q", n.Value); strings.Contains(n.Value, "${"+Saved) {
			text.WriteString(t.Pos.String())
		}
		if n.Kind == yaml.AliasNode {
			fmt.Fprint(&text, n.Alias.Line, t.File.Path)
		}
		for _, child := range n.Content {
			write(child)
		}
		text.WriteString(")")
	}
	write(t.faults.Node)
	for _, step := range t.Steps {
		fmt.Fprint(&text, step.File.Dir(), step.Always, step.Within, step.Holds, step.Timeout, t.Timeout)
		// What a request or a command is given is input. All else is, or may be, a check.
		for _, p := range step.source {
			if text.WriteString(p.key.Value); p.key.Value == "expect" || p.key.Value == "faults" || p.key.Value == "run" || step.Always ||
				p.key.Value != "name" && step.HTTP == nil && step.Run == nil {
				write(p.value.Node)
			}
		}
	}
	return text.String()
}
