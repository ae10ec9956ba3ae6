package spec

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/jsonpath"
)

// HTTP sends one request. At most one of JSON, Body and the form is set.
type HTTP struct {
	Method         string
	Headers, Query []Variable
	User, Password Text

	JSON  JSON
	Body  Input
	Form  []Variable
	Files []Upload

	Status      *StatusCheck
	WantHeaders []HeaderCheck
	WantJSON    *JSONCheck
	WantBody    []TextCheck

	url Text
}

// Upload is a file in a form.
type Upload struct{ Field, Path string }

// StatusCheck holds for any of its codes, in which an x is any digit.
type StatusCheck struct {
	Pos   diag.Pos
	Codes []string
}

// HeaderCheck checks a header or a parameter. With no checks, it must be absent.
type HeaderCheck struct {
	Pos    diag.Pos
	Name   string
	Checks []TextCheck
}

// JSONCheck is the part of a document that must be there.
type JSONCheck struct {
	Pos  diag.Pos
	Want JSON
}

// URL fills in the references. One in the path or the query is escaped, so it cannot change what is asked for.
func (h *HTTP) URL(resolve Resolver) string {
	text := ""
	for i, p := range h.url {
		value := h.url[i : i+1].Expand(resolve)
		_, rest, _ := strings.Cut(text, "://")
		switch {
		case !p.data:
		case strings.Contains(rest, "?"):
			value = url.QueryEscape(value)
		case strings.Contains(rest, "/"):
			value = url.PathEscape(value)
		}
		text += value
	}
	return text
}

var (
	methods       = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
	methodPattern = regexp.MustCompile(`^([A-Za-z]+) +`)
	statusPattern = regexp.MustCompile(`^[1-5](\d\d|xx)$`)
)

func (d *decoder) http(m mapping, step *Step) {
	h := &HTTP{Headers: d.fields(m.get("headers")), Query: d.fields(m.get("query")), Form: d.fields(m.get("form"))}
	step.HTTP = h
	d.requestLine(h, m.get("http"))
	if auth := d.object(m.get("auth"), "user", "password"); auth.given() {
		h.User, h.Password = append(Text{}, d.text(auth.get("user"))...), d.text(auth.get("password"))
	}
	d.oneOf(m, true, "a request", "json", "body", "form")
	d.oneOf(m, true, "a request", "json", "body", "files")
	if h.Body = d.input(m.get("body")); m.has("json") {
		h.JSON = JSON(d.document(nil, m.get("json")))
	}
	for _, p := range d.pairs(m.get("files")).pairs {
		for _, item := range d.oneOrMore(p.value) {
			h.Files = append(h.Files, Upload{p.key.Value, d.existingFile(item)})
		}
	}
	d.response(h, d.expect(m, "status", "headers", "json", "body"))
}

func (d *decoder) requestLine(h *HTTP, n node) {
	if h.Method, h.url = "GET", d.text(n); h.url == nil {
		return
	}
	if m := methodPattern.FindStringSubmatch(h.url[0].text); m != nil && !h.url[0].data {
		h.Method, h.url[0].text = strings.ToUpper(m[1]), h.url[0].text[len(m[0]):]
		d.checkMethod(n, h.Method)
	}
	if text := h.url.Expand(Ref.String); !strings.HasPrefix(text, "${") && !strings.HasPrefix(text, "http://") && !strings.HasPrefix(text, "https://") && len(d.unmet) == 0 {
		d.want(n, "a method and a URL, such as GET ${api.url}/orders")
	}
}

func (d *decoder) checkMethod(n node, method string) {
	if nearest, near := diag.Nearest(method, methods); near && n.given() && !slices.Contains(append(methods, "COPY", "MOVE", "RPC"), method) {
		d.fail(n.pos(), "unknown method %q; did you mean %q?", method, nearest)
	}
}

// namedChecks reads what headers or parameters must be. One that is null must be absent.
func (d *decoder) namedChecks(n node) (checks []HeaderCheck) {
	for _, p := range d.pairs(n).pairs {
		for _, item := range d.oneOrMore(p.value) {
			check := HeaderCheck{Pos: p.key.pos(), Name: p.key.Value}
			if !item.isNull() {
				check.Checks = d.textChecks(pair{p.key, item})
			}
			checks = append(checks, check)
		}
	}
	return checks
}

// fields reads names and their values. A list repeats its name.
func (d *decoder) fields(n node) (fields []Variable) {
	for _, p := range d.pairs(n).pairs {
		for _, item := range d.oneOrMore(p.value) {
			fields = append(fields, Variable{p.key.Value, d.text(item)})
		}
	}
	return fields
}

func (d *decoder) response(h *HTTP, expect mapping) {
	if status := expect.pair("status"); status.key.given() {
		h.Status = &StatusCheck{Pos: status.key.pos()}
		for _, item := range d.oneOrMore(status.value) {
			if code, ok := d.fixed(item); statusPattern.MatchString(code) {
				h.Status.Codes = append(h.Status.Codes, code)
			} else if ok {
				d.want(item, "a status such as 201 or 4xx")
			}
		}
	}
	h.WantHeaders = d.namedChecks(expect.get("headers"))
	h.WantBody = d.textChecks(expect.pair("body"))
	json := expect.pair("json")
	if !json.key.given() {
		return
	}
	h.WantJSON = &JSONCheck{json.key.pos(), JSON(d.document(nil, json.value))}
	if d.follow(json.value).isMap() {
		for _, p := range d.pairs(json.value).pairs {
			if _, err := jsonpath.Parse(p.key.Value); err != nil && jsonpath.Is(p.key.Value) {
				d.fail(p.key.pos(), "%w", err)
			}
		}
	}
}
