package importer

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap/message"
	"github.com/seatrial/seatrial/internal/tap/recording"
)

const bodiesDir = "__files"

type mapping struct {
	gjson.Result
	path, place string
}

// stub is a stub as users write it.
type stub struct {
	Request struct {
		Method  string                 `yaml:"method,omitempty"`
		Path    *condition             `yaml:"path,omitempty"`
		Query   map[string][]condition `yaml:"query,omitempty"`
		Headers map[string][]condition `yaml:"headers,omitempty"`
		Form    map[string][]condition `yaml:"form,omitempty"`
		JSON    *yaml.Node             `yaml:"json,omitempty"`
		Body    *condition             `yaml:"body,omitempty"`
		Exact   []string               `yaml:"exact,omitempty,flow"`
	}
	Response struct {
		Status  int                  `yaml:"status"`
		Headers map[string][]literal `yaml:"headers,omitempty"`
		Body    literal              `yaml:"body,omitempty"`
		File    literal              `yaml:"file,omitempty"`
		Delay   string               `yaml:"delay,omitempty"`
	}
	Scenario literal `yaml:"scenario,omitempty"`
	When     literal `yaml:"when,omitempty"`
	Then     literal `yaml:"then,omitempty"`
}

// literal is text in which nothing is a reference.
type literal string

var referencePattern = regexp.MustCompile(`\$\{ *[\pL_][\pL\d_-]*\.[\pL\d_.-]* *\}`)

func (l literal) MarshalYAML() (any, error) {
	return referencePattern.ReplaceAllString(string(l), "$$$0"), nil
}

// condition is text that must be equal, contained or matched; with none of those, absent.
type condition struct {
	equals   *literal
	Contains literal `yaml:"contains,omitempty"`
	Matches  literal `yaml:"matches,omitempty"`
}

func equals(text string) condition { return condition{equals: new(literal(text))} }

func (c condition) MarshalYAML() (any, error) {
	type keys condition
	if c.Contains == "" && c.Matches == "" {
		return c.equals, nil
	}
	return keys(c), nil
}

// IsZero keeps a condition whose only field is not exported.
func (condition) IsZero() bool { return false }

// conversion is one mapping on its way to being a stub.
type conversion struct {
	*importer
	mapping
	stub
	unsupported []string
}

func (im *importer) writeStubs(out string) error {
	folder := strings.TrimSuffix(out, filepath.Ext(out)) + "-bodies"
	if err := cmp.Or(absent(out), absent(folder)); err != nil {
		return err
	}
	// WireMock tries the lowest priority first, and then the latest.
	slices.Reverse(im.mappings)
	slices.SortStableFunc(im.mappings, func(a, b mapping) int {
		const usual = 5
		return cmp.Or(cmp.Compare(cmp.Or(a.Get("priority").Int(), usual), cmp.Or(b.Get("priority").Int(), usual)), cmp.Compare(b.Get("insertionIndex").Int(), a.Get("insertionIndex").Int()))
	})
	var text []byte
	count := 0
	for _, m := range im.mappings {
		c := conversion{importer: im, mapping: m}
		c.Scenario, c.When, c.Then = literal(m.Get("scenarioName").Str), literal(m.Get("requiredScenarioState").Str), literal(m.Get("newScenarioState").Str)
		for _, key := range otherKeys(m.Result, "request", "response", "id", "uuid", "name", "persistent", "insertionIndex", "priority", "metadata", "scenarioName", "requiredScenarioState", "newScenarioState") {
			im.note("%s: imported without its %s", m.place, key)
		}
		// Without a part of its request, a stub would answer more than the mapping did.
		if c.request(m.Get("request")); c.unsupported == nil {
			c.response(m.Get("response"), folder)
		}
		if c.unsupported != nil {
			im.leaveOut(m.place, "cannot import "+strings.Join(c.unsupported, ", "))
		} else if err := c.check(); err != nil {
			im.leaveOut(m.place, "it makes no valid stub: "+err.Error())
		} else {
			// Dumped all at once, they would take a hundred times their size.
			item, err := yaml.Dump([]stub{c.stub}, yaml.WithIndent(2), yaml.WithLineWidth(-1))
			if err != nil {
				return err
			}
			text, count = append(text, item...), count+1
		}
	}
	if im.Outputs = []Output{{Path: out, Count: count}}; count == 0 {
		text = []byte("[]\n")
	}
	// Only the stubs name the bodies, and they come last. So no body needs a safe write of its own.
	for path, body := range im.bodies {
		if err := cmp.Or(os.MkdirAll(folder, 0o755), os.WriteFile(path, body, 0o644)); err != nil {
			return err
		}
	}
	return write(out, text)
}

// check keeps one odd mapping from spoiling the file of all the others.
func (s stub) check() error {
	s.Response.File = "" // which is yet to be written
	text, err := yaml.Dump(s)
	if err != nil {
		return err
	}
	return spec.CheckStub(string(text))
}

func otherKeys(object gjson.Result, known ...string) (others []string) {
	for key := range object.ForEach {
		if !slices.Contains(known, key.Str) {
			others = append(others, key.Str)
		}
	}
	return others
}

func (c *conversion) request(r gjson.Result) {
	c.unsupported = otherKeys(r, "method", "url", "urlPath", "urlPathTemplate", "urlPattern", "urlPathPattern", "queryParameters", "headers", "formParameters", "bodyPatterns", "basicAuthCredentials")
	request := &c.Request
	if method := r.Get("method").Str; method != "ANY" {
		request.Method = method
	}
	request.Query, request.Headers, request.Form = c.conditions(r.Get("queryParameters")), c.conditions(r.Get("headers")), c.conditions(r.Get("formParameters"))
	path, query, _ := strings.Cut(cmp.Or(r.Get("url").Str, r.Get("urlPath").Str), "?")
	switch pattern := cmp.Or(r.Get("urlPathPattern").Str, r.Get("urlPattern").Str); {
	case strings.ContainsAny(path, "*{"): // which a stub's path would take for any text
		unescaped, _ := url.PathUnescape(path)
		request.Path = &condition{Matches: literal(regexp.QuoteMeta(unescaped))}
	case path != "":
		request.Path = new(equals(path))
	case r.Get("urlPathTemplate").Exists():
		request.Path = new(equals(r.Get("urlPathTemplate").Str))
	case strings.Contains(pattern, `\?`) || strings.Contains(pattern, `[?]`):
		c.unsupported = append(c.unsupported, "a urlPattern with a query")
	case pattern != "":
		request.Path = &condition{Matches: c.pattern(pattern)}
	}
	if r.Get("url").Exists() {
		request.Exact = append(request.Exact, "query")
		values, _ := url.ParseQuery(query)
		for name := range values {
			for _, value := range values[name] {
				request.Query[name] = append(request.Query[name], c.unlessSecret(name, equals(value)))
			}
		}
	}
	if r.Get("basicAuthCredentials").Exists() {
		request.Headers["Authorization"] = []condition{c.unlessSecret("Authorization", equals(""))}
	}
	for _, pattern := range r.Get("bodyPatterns").Array() {
		switch {
		case pattern.Get("equalToJson").Exists() && request.JSON == nil:
			c.json(pattern)
		case request.Body == nil:
			request.Body = new(c.condition(pattern))
		default:
			c.unsupported = append(c.unsupported, "several bodyPatterns")
		}
	}
}

func (c *conversion) conditions(object gjson.Result) map[string][]condition {
	all := map[string][]condition{}
	for name, pattern := range object.ForEach {
		all[name.Str] = []condition{c.unlessSecret(name.Str, c.condition(pattern))}
	}
	return all
}

func (c *conversion) unlessSecret(name string, wanted condition) condition {
	if wanted.equals == nil || !secret.IsName(name) {
		return wanted
	}
	c.note("%s: %s is a secret, so any value will match", c.place, name)
	return condition{Matches: ".+"}
}

func (c *conversion) condition(pattern gjson.Result) condition {
	c.unsupported = append(c.unsupported, otherKeys(pattern, "equalTo", "caseInsensitive", "contains", "matches", "absent")...)
	switch equal := pattern.Get("equalTo"); {
	case pattern.Get("absent").Bool():
		return condition{}
	case pattern.Get("caseInsensitive").Bool() && equal.Exists():
		return condition{Matches: literal(`(?i)\A` + regexp.QuoteMeta(equal.String()) + `\z`)}
	case equal.Exists():
		return equals(equal.String())
	case pattern.Get("matches").Exists():
		return condition{Matches: `(?s)\A(?:` + c.pattern(pattern.Get("matches").Str) + `)\z`}
	case pattern.Get("contains").Str == "":
		return condition{Matches: `\A`} // any value
	}
	return condition{Contains: literal(pattern.Get("contains").Str)}
}

func (c *conversion) pattern(text string) literal {
	if _, err := regexp.Compile(text); err != nil {
		c.unsupported = append(c.unsupported, "the regular expression "+strconv.Quote(text))
	}
	return literal(text)
}

func (c *conversion) json(pattern gjson.Result) {
	document := pattern.Get("equalToJson").String()
	c.unsupported = append(c.unsupported, otherKeys(pattern, "equalToJson", "ignoreArrayOrder", "ignoreExtraElements")...)
	if strings.Contains(document, "${json-unit.") || !gjson.Valid(document) {
		c.unsupported = append(c.unsupported, "an equalToJson that has placeholders or is not JSON")
		return
	}
	if c.Request.JSON = c.node(gjson.Parse(document), pattern); !pattern.Get("ignoreExtraElements").Bool() {
		c.Request.Exact = append(c.Request.Exact, "json")
	}
}

func (c *conversion) node(value, pattern gjson.Result) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	switch {
	case value.Type == gjson.String:
		n.Value, n.Style = referencePattern.ReplaceAllString(value.Str, "$$$0"), yaml.DoubleQuotedStyle
	case value.IsArray():
		n.Kind, n.Value = yaml.SequenceNode, ""
		if pattern.Get("ignoreArrayOrder").Bool() || pattern.Get("ignoreExtraElements").Bool() {
			c.note("%s: imported without ignoreArrayOrder and ignoreExtraElements for lists, which must be just as they are written", c.place)
		}
	case value.IsObject():
		n.Kind, n.Value = yaml.MappingNode, ""
	}
	for key, member := range value.ForEach {
		if value.IsObject() {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key.Str})
		}
		if value.Type == gjson.JSON {
			n.Content = append(n.Content, c.node(member, pattern))
		}
	}
	return n
}

func (c *conversion) response(r gjson.Result, folder string) {
	m := message.Message{Status: cmp.Or(int(r.Get("status").Int()), http.StatusOK), Header: http.Header{}, Body: c.body(r)}
	for _, key := range otherKeys(r, "status", "headers", "body", "jsonBody", "base64Body", "bodyFileName", "fixedDelayMilliseconds") {
		if key == "fault" || key == "proxyBaseUrl" || key == "transformers" && (strings.Contains(m.Body+r.Raw, "{{") || r.Get(key+"|@ugly").Raw != `["response-template"]`) {
			c.unsupported = append(c.unsupported, key)
		} else {
			c.note("%s: imported without its %s", c.place, key)
		}
	}
	if c.unsupported != nil {
		return
	}
	for name, values := range r.Get("headers").ForEach {
		for _, value := range values.Array() {
			m.Header.Add(name.Str, value.String())
		}
	}
	if r.Get("jsonBody").Exists() && m.Header["Content-Type"] == nil {
		m.Header.Set("Content-Type", "application/json")
	}
	section := &recording.Section{Exchanges: []*recording.Exchange{{Response: m}}}
	recording.Rules{}.Redact(section)
	m = section.Exchanges[0].Response
	c.Response.Status, c.Response.Headers = m.Status, map[string][]literal{}
	for name, values := range recording.SavedResponseHeaders(m.Header, "") {
		for _, value := range values {
			c.Response.Headers[name] = append(c.Response.Headers[name], literal(value))
		}
	}
	if delay := r.Get("fixedDelayMilliseconds").Int(); delay > 0 {
		c.Response.Delay = fmt.Sprint(delay, "ms")
	}
	const inline = 200
	if len(m.Body) <= inline && message.IsText(m.Body) && !strings.Contains(m.Body, "${") {
		c.Response.Body = literal(m.Body)
		return
	}
	name := fmt.Sprint(len(c.bodies)+1, "-", filepath.Base(cmp.Or(r.Get("bodyFileName").Str, "body")))
	c.bodies[filepath.Join(folder, name)], c.Response.File = []byte(m.Body), literal(filepath.Base(folder)+"/"+name)
}

func (c *conversion) body(r gjson.Result) string {
	var content []byte
	var err error
	if name := r.Get("bodyFileName").Str; name != "" {
		err = os.ErrNotExist
		absolute, _ := filepath.Abs(c.path)
		for dir := filepath.Dir(absolute); err != nil && dir != filepath.Dir(dir) && filepath.IsLocal(name); dir = filepath.Dir(dir) {
			content, err = os.ReadFile(filepath.Join(dir, bodiesDir, name))
		}
	} else if content, err = base64.StdEncoding.DecodeString(r.Get("base64Body").Str); len(content) == 0 && err == nil {
		return cmp.Or(r.Get("body").Str, r.Get("jsonBody|@ugly").Raw)
	}
	if err != nil {
		c.unsupported = append(c.unsupported, "its body: "+strings.TrimSpace(r.Get("bodyFileName").Str+" "+err.Error()))
	}
	return string(content)
}
