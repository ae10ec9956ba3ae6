package stub

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/jsonpath"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// A Matcher is a pattern with its references filled in.
type Matcher struct {
	*spec.Pattern
	line                 string
	path                 *regexp.Regexp
	query, headers, form []named
	json                 string
	body                 []condition
}

// named holds if some value of that name meets all its conditions or, with none, if there is no value.
type named struct {
	name       string
	conditions []condition
}

type condition struct {
	want  string // in words
	holds func(string) bool
}

// NewMatcher fails if a file that the pattern names cannot be read.
func NewMatcher(p *spec.Pattern, resolve spec.Resolver) (_ *Matcher, err error) {
	m := &Matcher{Pattern: p, path: p.PathPattern(resolve), line: p.Path.Expand(resolve), json: p.JSON.Expand(resolve)}
	if p.PathMatches != nil {
		m.line = p.PathMatches.String()
	}
	conditions := func(checks []spec.TextCheck) (all []condition) {
		for _, check := range checks {
			c, failed := newCondition(check, resolve)
			if all = append(all, c); failed != nil {
				err = check.Pos.Errorf("%w", failed)
			}
		}
		return all
	}
	byName := func(checks []spec.HeaderCheck) (all []named) {
		for _, check := range checks {
			all = append(all, named{check.Name, conditions(check.Checks)})
		}
		return all
	}
	m.query, m.headers, m.form, m.body = byName(p.Query), byName(p.Headers), byName(p.Form), conditions(p.Body)
	return m, err
}

func newCondition(check spec.TextCheck, resolve spec.Resolver) (condition, error) {
	switch want := check.Want.Expand(resolve); {
	case check.Golden != "":
		content, err := os.ReadFile(check.Golden)
		return condition{quote(string(content)), func(got string) bool { return got == string(content) }}, err
	case check.Match == spec.Contains:
		return condition{"text with " + quote(want), func(got string) bool { return strings.Contains(got, want) }}, nil
	case check.Match == spec.Matches:
		pattern, err := check.Pattern(resolve)
		return condition{"a match of " + quote(want), pattern.MatchString}, err
	default:
		return condition{quote(want), func(got string) bool { return got == want }}, nil
	}
}

func quote(text string) string {
	return strings.TrimPrefix(message.Field{Value: text}.String(), ": ")
}

func (m *Matcher) String() string { return strings.TrimSpace(m.Method + " " + m.line) }

// Fits is quick where the method or the path differs.
func (m *Matcher) Fits(r *Request) bool {
	return (m.Method == "" || m.Method == r.Method) && (m.path == nil || m.path.MatchString(r.path)) && m.Differences(r) == nil
}

// Differences lists how a request does not fit.
func (m *Matcher) Differences(r *Request) (found []string) {
	if m.Method != "" && m.Method != r.Method {
		found = append(found, fmt.Sprintf("method: want %s, got %s", m.Method, r.Method))
	}
	if m.path != nil && !m.path.MatchString(r.path) {
		found = append(found, fmt.Sprintf("path: want %s, got %s", m.line, r.path))
	}
	for _, n := range m.query {
		found = n.check(found, "query.", r.query()[n.name])
	}
	if m.ExactQuery {
		for _, name := range slices.Sorted(maps.Keys(r.query())) {
			if !slices.ContainsFunc(m.query, func(n named) bool { return n.name == name }) {
				found = named{name: name}.check(found, "query.", r.query()[name])
			}
		}
	}
	for _, n := range m.headers {
		found = n.check(found, "headers.", r.Header.Values(n.name))
	}
	for _, n := range m.form {
		found = n.check(found, "form.", r.form()[n.name])
	}
	if m.body != nil {
		found = named{"body", m.body}.check(found, "", []string{r.Body})
	}
	switch {
	case m.JSON == nil:
	case !gjson.Valid(r.Body):
		found = append(found, "body: want JSON, got "+quote(r.Body))
	case m.ExactJSON:
		found = slices.Concat(found, jsonpath.Differences(m.json, r.Body), jsonpath.Extras(m.json, r.Body))
	default:
		found = append(found, jsonpath.Differences(m.json, r.Body)...)
	}
	if len(found) == 0 {
		return nil
	}
	return found
}

func (n named) check(found []string, prefix string, values []string) []string {
	fits := func(value string) bool {
		return !slices.ContainsFunc(n.conditions, func(c condition) bool { return !c.holds(value) })
	}
	if n.conditions == nil && values == nil || n.conditions != nil && slices.ContainsFunc(values, fits) {
		return found
	}
	want, got := []string{"none"}, "none"
	if n.conditions != nil {
		want = nil
	}
	for _, c := range n.conditions {
		want = append(want, c.want)
	}
	if values != nil {
		got = quote(strings.Join(values, ", "))
	}
	return append(found, fmt.Sprintf("%s%s: want %s, got %s", prefix, n.name, strings.Join(want, " and "), got))
}

// Request is a request whose body is not compressed.
type Request struct {
	message.Message
	path string // unescaped

	parsedQuery, parsedForm url.Values
}

// NewRequest leaves as it is a body that it cannot decompress.
func NewRequest(m message.Message) *Request {
	r := &Request{Message: m, path: m.Path()}
	if unescaped, err := url.PathUnescape(r.path); err == nil {
		r.path = unescaped
	}
	if plain, err := message.Decompress(message.Encoding(m.Header), m.Body); err == nil {
		r.Body = plain
	}
	return r
}

func (r *Request) query() url.Values {
	if r.parsedQuery == nil {
		r.parsedQuery = fieldsUnder("query.", message.Message{URL: r.URL})
	}
	return r.parsedQuery
}

func (r *Request) form() url.Values {
	if r.parsedForm == nil {
		r.parsedForm = fieldsUnder("form.", message.Message{Header: r.Header, Body: r.Body})
	}
	return r.parsedForm
}

func fieldsUnder(prefix string, m message.Message) url.Values {
	values := url.Values{}
	for _, f := range m.Fields() {
		if name, ok := strings.CutPrefix(f.Path, prefix); ok {
			values.Add(name, f.Value)
		}
	}
	return values
}

// Part returns the method, url, path, query or body, or one of query.NAME, headers.NAME and form.NAME; and whether the request has it.
func (r *Request) Part(name string) (string, bool) {
	var values []string
	switch part, key, _ := strings.Cut(name, "."); {
	case part == "method":
		return r.Method, true
	case part == "url":
		return r.URL, true
	case part == "path":
		return r.path, true
	case part == "body":
		return r.Body, true
	case part == "query" && key == "":
		_, query, _ := strings.Cut(r.URL, "?")
		return query, true
	case part == "query":
		values = r.query()[key]
	case part == "headers":
		values = r.Header.Values(key)
	case part == "form":
		values = r.form()[key]
	}
	return strings.Join(values, ", "), values != nil
}
