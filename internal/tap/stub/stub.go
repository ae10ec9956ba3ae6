// Package stub answers requests by rules that a user wrote.
//
// The first rule that fits a request answers it. A request that fits none is
// described beside the rule that it is nearest to.
package stub

import (
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// Rule is a stub whose references are filled in, but for those to the request.
type Rule struct {
	*spec.StubRule
	matcher *Matcher
	resolve spec.Resolver
}

// NewRule keeps the resolver, which must be safe for concurrent use.
func NewRule(r *spec.StubRule, resolve spec.Resolver) (*Rule, error) {
	matcher, err := NewMatcher(&r.Request, resolve)
	return &Rule{r, matcher, resolve}, err
}

// A Server is the rules of one service, and how far each has got in one test.
type Server struct {
	mu     sync.Mutex
	rules  []*Rule
	used   map[*Rule]int
	states map[string]string // by scenario
}

// NewServer starts each sequence and scenario afresh.
func NewServer(rules []*Rule) *Server {
	return &Server{rules: rules, used: map[*Rule]int{}, states: map[string]string{}}
}

// Add puts a rule before all others.
func (s *Server) Add(rule *Rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append([]*Rule{rule}, s.rules...)
}

// Respond implements [tap.Responder].
func (s *Server) Respond(w http.ResponseWriter, r *http.Request) *tap.Miss {
	body, err := message.ReadBody(r.Body)
	if err == message.ErrTooLarge {
		return &tap.Miss{Title: err.Error(), Aborts: true}
	} else if err != nil {
		panic(http.ErrAbortHandler)
	}
	request := NewRequest(message.Message{Method: r.Method, URL: r.RequestURI, Header: r.Header, Body: body})
	rule, response, miss := s.choose(request)
	if miss != nil {
		return miss
	}
	header, body, miss := rule.render(response, request)
	if miss != nil {
		return miss
	}
	if response.Delay > 0 {
		select {
		case <-time.After(response.Delay):
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}
	tap.WriteHead(w, response.Status, header)
	_, _ = io.WriteString(w, body)
	return nil
}

func (s *Server) state(rule *Rule) string { return cmp.Or(s.states[rule.Scenario], spec.FirstState) }

func (s *Server) choose(r *Request) (*Rule, *spec.Response, *tap.Miss) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.rules, func(rule *Rule) bool { return (rule.When == "" || rule.When == s.state(rule)) && rule.matcher.Fits(r) })
	if i < 0 {
		return nil, nil, s.explain(r)
	}
	rule := s.rules[i]
	response := &rule.Responses[min(s.used[rule], len(rule.Responses)-1)]
	if s.used[rule]++; rule.Then != "" {
		s.states[rule.Scenario] = rule.Then
	}
	return rule, response, nil
}

func (s *Server) explain(r *Request) *tap.Miss {
	const shown = 12
	miss, least := &tap.Miss{Detail: "The service has no stubs."}, 0
	for i, rule := range s.rules {
		found := rule.matcher.Differences(r)
		if rule.When != "" && rule.When != s.state(rule) {
			found = append(found, fmt.Sprintf("state: want %s, but it is %s", rule.When, s.state(rule)))
		}
		// Another path is further off than any number of other differences, and more so the less alike it is.
		distance := len(found)
		if m := rule.matcher; m.path != nil && !m.path.MatchString(r.path) {
			distance += 100 * levenshtein.ComputeDistance(m.line, r.path[:min(len(r.path), 500)])
		}
		if i == 0 || distance < least {
			miss, least = &tap.Miss{Pos: rule.Request.Pos, Note: "the nearest is " + rule.matcher.String(), Detail: strings.Join(found[:min(len(found), shown)], "\n")}, distance
		}
	}
	return miss
}

// render fills in a response. What it takes from the request is only ever data.
func (rule *Rule) render(response *spec.Response, r *Request) (header http.Header, body string, miss *tap.Miss) {
	resolve := func(ref spec.Ref) string {
		if ref.Scope != spec.Request {
			return rule.resolve(ref)
		}
		value, ok := rule.part(ref, r)
		if !ok {
			miss = &tap.Miss{Pos: rule.Request.Pos, Note: "this fits, but its response needs " + ref.String(), Detail: "The request has none."}
		}
		return value
	}
	header, contentType := http.Header{}, "text/plain; charset=utf-8"
	switch {
	case response.JSON != nil:
		body, contentType = response.JSON.Expand(resolve), "application/json"
	case response.File != "":
		content, err := os.ReadFile(response.File)
		if err != nil {
			return nil, "", &tap.Miss{Pos: rule.Request.Pos, Title: "cannot read " + diag.Rel(response.File), Aborts: true}
		}
		body, contentType = string(content), cmp.Or(mime.TypeByExtension(filepath.Ext(response.File)), "application/octet-stream")
	default:
		body = response.Body.Expand(resolve)
	}
	for _, h := range response.Headers {
		header.Add(h.Name, h.Value.Expand(resolve))
	}
	if body != "" {
		header.Set("Content-Length", strconv.Itoa(len(body)))
		header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), contentType))
	}
	return header, body, miss
}

func (rule *Rule) part(ref spec.Ref, r *Request) (value string, ok bool) {
	switch part, name, _ := strings.Cut(ref.Name, "."); {
	case part == "json":
		found := gjson.Parse(r.Body)
		if name != "" {
			found = found.Get(name)
		}
		if ok = found.Exists() && gjson.Valid(r.Body); ref.AsJSON || found.Type != gjson.String {
			return found.Raw, ok
		}
		return found.Str, ok
	case part == "path" && name != "":
		path := rule.matcher.path
		value, ok = path.FindStringSubmatch(r.path)[path.SubexpIndex(name)], true
	default:
		value, ok = r.Part(ref.Name)
	}
	if ref.AsJSON {
		value = table.QuoteJSON(value)
	}
	return value, ok
}
