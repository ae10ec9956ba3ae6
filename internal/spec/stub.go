package spec

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
)

// StubRule answers the requests that fit it, with each of its responses in turn, and then always the last.
type StubRule struct {
	Request   Pattern
	Responses []Response

	// It applies only while the scenario is in the state When, if that is set, and then moves it to Then.
	Scenario, When, Then string
}

// FirstState is where each scenario begins.
const FirstState = "Started"

// Pattern describes requests. They may have more than it names, unless it is exact.
type Pattern struct {
	Pos         diag.Pos
	Method      string // "" for any
	Path        Text   // with {name} and * for a segment, and ** for several
	PathMatches *regexp.Regexp

	Query, Headers, Form []HeaderCheck
	JSON                 JSON
	Body                 []TextCheck

	ExactQuery, ExactJSON bool

	NotHTTP []error // why it could fit only a call in another protocol, such as SET key
}

// Response is what a stub sends. At most one of JSON, Body and File is set.
type Response struct {
	Status  int
	Headers []Variable
	JSON    JSON
	Body    Text
	File    string
	Delay   time.Duration
}

// Request is the scope of the references in a response to the request that it answers.
const Request = "request"

var stubKeys = []string{"request", "response", "responses", "scenario", "when", "then"}

func (d *decoder) stubRule(m mapping) *StubRule {
	rule := &StubRule{Scenario: d.name(m.get("scenario")), When: d.name(m.get("when")), Then: d.name(m.get("then"))}
	misspelt := slices.ContainsFunc(m.pairs, func(p pair) bool { return !slices.Contains(append(stubKeys, "stub", "name"), p.key.Value) })
	rule.Request = d.pattern(d.oneOf(m, misspelt, "a stub", "request").value)
	d.faults = append(d.faults, rule.Request.NotHTTP...)
	responses := d.oneOf(m, misspelt, "a stub", "response", "responses").value
	if d.isEmptyList(responses) {
		d.want(responses, "at least one response")
	}
	d.answering = &rule.Request
	for _, item := range d.oneOrMore(responses) {
		rule.Responses = append(rule.Responses, d.stubResponse(item))
	}
	d.answering = nil
	return rule
}

// CheckStub returns the first fault, without its place, of a stub that refers to nothing.
func CheckStub(source string) error {
	file := newFile("", "", source)
	root, err := file.parse()
	if d := newDecoder(file); err == nil {
		if d.stubRule(d.object(root, stubKeys...)); d.faults != nil {
			err = d.faults[0]
		}
	}
	return errors.Unwrap(err)
}

func (r *StubRule) files() (paths []string) {
	for _, response := range r.Responses {
		paths = append(paths, response.File)
	}
	return paths
}

func (d *decoder) stubResponse(n node) Response {
	m := d.object(n, "status", "headers", "json", "body", "file", "delay")
	d.oneOf(m, true, "a response", "json", "body", "file")
	r := Response{Status: cmp.Or(d.int(m.get("status"), 200, 999), 200), Headers: d.fields(m.get("headers")),
		Body: d.text(m.get("body")), File: d.existingFile(m.get("file")), Delay: d.duration(m.get("delay"))}
	if m.has("json") {
		r.JSON = JSON(d.document(nil, m.get("json")))
	}
	return r
}

// pattern reads a method and a path, or a mapping that says more.
func (d *decoder) pattern(n node) (p Pattern) {
	if !n.given() {
		return p
	} else if p.Pos = n.pos(); !d.follow(n).isMap() {
		d.patternLine(&p, n)
		return p
	}
	m := d.object(n, "method", "path", "query", "headers", "json", "form", "body", "exact")
	if path := d.follow(m.get("path")); path.isMap() {
		var err error
		keys := d.pairs(path)
		matches := d.oneOf(keys, !d.allow(keys, "matches"), "path", "matches").value
		if p.PathMatches, err = regexp.Compile("^(?:" + d.name(matches) + ")$"); err != nil {
			d.fail(matches.pos(), "%w", err)
		}
	} else if path.given() {
		d.patternLine(&p, m.get("path"))
	}
	p.Method = cmp.Or(strings.ToUpper(d.name(m.get("method"))), p.Method)
	d.ifHTTP(&p, func() { d.checkMethod(m.get("method"), p.Method) })
	p.Query, p.Headers, p.Form = append(p.Query, d.namedChecks(m.get("query"))...), d.namedChecks(m.get("headers")), d.namedChecks(m.get("form"))
	if p.Body = d.textChecks(m.pair("body")); m.has("json") {
		p.JSON = JSON(d.document(nil, m.get("json")))
	}
	for _, item := range d.oneOrMore(m.get("exact")) {
		part := d.choice(item, "part of a request", "query", "json")
		p.ExactQuery, p.ExactJSON = p.ExactQuery || part == "query", p.ExactJSON || part == "json"
	}
	return p
}

// ifHTTP sets aside the faults that a check finds, until the protocol is known.
func (d *decoder) ifHTTP(p *Pattern, check func()) {
	p.NotHTTP, d.faults = d.faults, p.NotHTTP
	check()
	p.NotHTTP, d.faults = d.faults, p.NotHTTP
}

func (d *decoder) patternLine(p *Pattern, n node) {
	if p.Path = d.text(n); p.Path == nil {
		return
	}
	if m := methodPattern.FindStringSubmatch(p.Path[0].text); m != nil {
		p.Method, p.Path[0].text = strings.ToUpper(m[1]), p.Path[0].text[len(m[0]):]
		d.ifHTTP(p, func() { d.checkMethod(n, p.Method) })
	}
	if !strings.HasPrefix(p.Path.Expand(Ref.String), "/") {
		d.ifHTTP(p, func() { d.want(n, "a method and a path, such as GET /orders/{id}") })
	}
	i := slices.IndexFunc(p.Path, func(p part) bool { return !p.data && strings.Contains(p.text, "?") })
	if i < 0 {
		return
	}
	var query string
	p.Path[i].text, query, _ = strings.Cut(p.Path[i].text, "?")
	if i < len(p.Path)-1 {
		d.fail(n.pos(), "a query that holds a reference goes under its own key, as in {path: /x, query: {a: b}}")
	}
	for pair := range strings.SplitSeq(query, "&") {
		values, err := url.ParseQuery(pair)
		if err != nil {
			d.fail(n.pos(), "%w", err)
		}
		for name := range values {
			p.Query = append(p.Query, HeaderCheck{n.pos(), name, []TextCheck{{Pos: n.pos(), Want: Text{{text: values.Get(name)}}}}})
		}
	}
}

// pathPattern has a group for each {name}.
func (t Text) pathPattern(resolve Resolver) string {
	pattern := ""
	for i, p := range t {
		text := regexp.QuoteMeta(t[i : i+1].Expand(resolve))
		if unescaped, err := url.PathUnescape(p.text); err == nil && !p.data {
			text = wildcards.Replace(segmentName.ReplaceAllString(regexp.QuoteMeta(unescaped), `(?P<$1>[^/]+)`))
		}
		pattern += text
	}
	return "(?s)^" + pattern + "$"
}

var (
	segmentName = regexp.MustCompile(`\\\{(\w+)\\\}`)
	wildcards   = strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^/]+`)
)

// PathPattern matches the paths that fit, once they are unescaped. It is nil if any does.
func (p *Pattern) PathPattern(resolve Resolver) *regexp.Regexp {
	if p.Path == nil {
		return p.PathMatches
	}
	return regexp.MustCompile(strings.ToValidUTF8(p.Path.pathPattern(resolve), "."))
}

// checkRequest checks a reference in a response to its request.
func (d *decoder) checkRequest(at node, ref Ref) {
	part, name, named := strings.Cut(ref.Name, ".")
	switch parts := []string{"method", "url", "path", "query", "headers", "form", "json", "body"}; {
	case !slices.Contains(parts, part):
		d.fail(refPos(at, ref), "unknown reference %s; %s", ref, diag.Suggest(part, parts))
	case part == "path" && named:
		var names []string
		if pattern := d.answering.PathPattern(Ref.String); pattern != nil {
			names = slices.DeleteFunc(slices.Clone(pattern.SubexpNames()), func(name string) bool { return name == "" })
		}
		if !slices.Contains(names, name) {
			d.fail(refPos(at, ref), "the path has no {%s}; %s", name, diag.Suggest(name, names))
		}
	case named && (part == "method" || part == "url" || part == "body"):
		d.fail(refPos(at, ref), "unknown reference %s; did you mean ${request.%s}?", ref, part)
	case !named && (part == "headers" || part == "form"):
		d.fail(refPos(at, ref), "name one, as in ${request.%s.NAME}", part)
	}
}

// AddStub puts a rule before those of a stub service, until the test ends.
type AddStub struct {
	Service string
	Rule    *StubRule
}

func (d *decoder) addStub(m mapping, step *Step) {
	step.Stub = &AddStub{d.serviceOf(m.get("stub"), "stub service", func(s *Service) bool { return s.Kind == Stub }), d.stubRule(m)}
}

func (d *decoder) serviceOf(n node, what string, fits func(*Service) bool) string {
	var names []string
	for _, s := range d.scope.known().services {
		if fits(s) {
			names = append(names, s.Name)
		}
	}
	return d.choice(n, what, names...)
}
