package spec

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/jsonpath"
)

// Calls reads the calls that a service has received.
type Calls struct {
	Service  string
	From     string
	Matching *Pattern
	Columns  []string

	Count    int
	CountPos diag.Pos // unset if there is no count to check
	Table    *TableCheck
}

// The callers that are not services.
const (
	RunStep  = "run step"
	HTTPStep = "http step"
)

var callColumns = []string{"from", "method", "path", "url", "query", "body", "status"}

func (d *decoder) calls(m mapping, step *Step) {
	c := &Calls{Service: d.callee(m.get("calls"))}
	if step.Calls = c; m.has("from") {
		c.From = d.choice(m.get("from"), "caller", append(keysOf(d.scope.services), RunStep, HTTPStep)...)
	}
	if m.has("matching") {
		c.Matching = new(d.pattern(m.get("matching")))
	}
	expect := d.expect(m, append([]string{"count"}, tableKeys...)...)
	if count := expect.pair("count"); count.key.given() {
		c.Count, c.CountPos = d.int(count.value, 0, 1_000_000_000), count.key.pos()
	}
	if c.Table = d.tableCheck(expect); !m.has("expect") && !m.has("save") {
		d.fail(step.Pos, "this checks nothing; expect a count, or rows")
	}
	if c.Table != nil {
		c.Columns = slices.Concat(c.Table.Options.Columns, c.Table.Rows(Ref.String).Names())
	}
	if len(c.Columns) == 0 {
		c.Columns = []string{"method", "path"}
	}
	for _, p := range d.pairs(m.get("save")).pairs {
		if c.Table == nil {
			c.Columns = append(c.Columns, p.value.Value)
		}
	}
	c.Columns = unique(c.Columns)
	for _, name := range c.Columns {
		part, _, named := strings.Cut(name, ".")
		if _, err := jsonpath.Parse(name); jsonpath.Is(name) && err != nil {
			d.fail(step.Pos, "%w", err)
		} else if !jsonpath.Is(name) && !slices.Contains(callColumns, name) && (!named || !slices.Contains([]string{"query", "headers", "form"}, part)) {
			d.fail(step.Pos, "a call has no column %q; %s", name, diag.Suggest(name, append(callColumns, "query.NAME", "headers.NAME", "form.NAME", "$.path")))
		}
	}
}

func unique(names []string) (once []string) {
	for _, name := range names {
		if !slices.Contains(once, name) {
			once = append(once, name)
		}
	}
	return once
}

// Watched returns the services whose callers the test needs to go through taps.
func (t *Test) Watched() []string {
	names, _ := t.Broken()
	for _, step := range slices.Concat(t.Setup.Steps, t.Steps) {
		c := step.Calls
		if c != nil && (c.From != "" || slices.Contains(c.Columns, "from") ||
			!slices.ContainsFunc(t.Services, func(s *Service) bool { return s.Name == c.Service && s.StandIn != nil })) {
			names = append(names, c.Service)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Named returns the services that the test's steps act on other than by calling them.
func (t *Test) Named() []string {
	names, _ := t.Broken()
	names = append(names, t.FilesOf...)
	for _, step := range t.Steps {
		switch {
		case step.SQL != nil:
			names = append(names, step.SQL.On)
		case step.Switch != nil:
			names = append(names, step.Switch.Service)
		case step.Calls != nil:
			names = append(names, step.Calls.Service)
		case step.Feed != nil:
			names = append(names, step.Feed.Bus, step.Feed.Database)
		case step.Publish != nil:
			names = append(names, step.Publish.On)
		case step.Messages != nil:
			names = append(names, step.Messages.On)
		}
		if step.oracle != nil {
			names = append(names, step.oracle.On)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
