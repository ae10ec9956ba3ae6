package recording

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// A Tape is a recording, indexed. Any number of players may share it.
type Tape struct {
	*File
	rules Rules

	entries  []*entry
	byKey    map[key]*bucket
	verbatim map[verbatim]*bucket
	duplex   map[string][]*entry // all the calls to each method that has a duplex one
}

// verbatim is a request as it was recorded, which saves taking it apart.
type verbatim struct{ method, url, body string }

// bucket is the exchanges whose requests differ at most in their headers.
type bucket struct{ queues []*queue }

// queue is the answers to one request in one section, in their order.
type queue struct {
	section *Section
	headers []message.Field
	entries []*entry
}

type entry struct {
	*Exchange
	section *Section

	preparing sync.Once
	prepared  *Exchange
}

// NewTape indexes a file.
func NewTape(file *File, rules Rules) *Tape {
	t := &Tape{File: file, rules: rules, byKey: map[key]*bucket{}, verbatim: map[verbatim]*bucket{}, duplex: map[string][]*entry{}}
	for _, s := range file.Sections {
		for _, e := range s.Exchanges {
			if t.entries = append(t.entries, &entry{Exchange: e, section: s}); e.Duplex {
				t.duplex[e.Request.URL] = nil
			}
		}
	}
	keys, headers := make([]key, len(t.entries)), make([][]message.Field, len(t.entries))
	var work sync.WaitGroup
	for first, cores := 0, runtime.GOMAXPROCS(0); first < min(cores, len(t.entries)); first++ {
		work.Go(func() {
			for i := first; i < len(t.entries); i += cores {
				v := t.view(t.entries[i].Request)
				keys[i], headers[i] = v.key(), v.headers
			}
		})
	}
	work.Wait()
	for i, e := range t.entries {
		t.add(e, keys[i], headers[i])
	}
	return t
}

func (t *Tape) view(recorded message.Message) view { return (&redactor{Rules: t.rules}).view(recorded) }

func (t *Tape) add(e *entry, k key, headers []message.Field) {
	if calls, duplex := t.duplex[e.Request.URL]; duplex {
		t.duplex[e.Request.URL] = append(calls, e)
		return
	}
	b := t.byKey[k]
	if b == nil {
		b = &bucket{}
		t.byKey[k] = b
	}
	t.verbatim[verbatim{e.Request.Method, e.Request.URL, e.Request.Body}] = b
	for _, q := range slices.Backward(b.queues) {
		if q.section != e.section {
			break
		} else if slices.Equal(q.headers, headers) {
			q.entries = append(q.entries, e)
			return
		}
	}
	b.queues = append(b.queues, &queue{e.section, headers, []*entry{e}})
}

// Opening is the same for two tapes only if they answer the same before a test begins.
func (t *Tape) Opening() string {
	var text []byte
	for _, e := range t.entries {
		if e.section.Boot {
			v := t.view(e.Request)
			text = fmt.Appendf(text, "%x %x", digest(v.method, append(v.content, v.headers...)), digest(strconv.Itoa(e.Response.Status), t.rules.stableFields(e.Response)))
		}
	}
	return fmt.Sprintf("%x", digest(string(text), nil))
}

// response returns the exchange with its variables restored.
func (t *Tape) response(e *entry) *Exchange {
	e.preparing.Do(func() { e.prepared = ready(e.withResponse(t.rules.restore), e.Request.Method) })
	return e.prepared
}

// ready gives a response that is sent in one piece its length.
func ready(e *Exchange, method string) *Exchange {
	if e.Pauses == nil && !e.Open && e.Response.Trailer == nil && e.Response.Body != "" && method != http.MethodHead {
		if e.Response.Header = e.Response.Header.Clone(); e.Response.Header == nil {
			e.Response.Header = http.Header{}
		}
		e.Response.Header.Set("Content-Length", strconv.Itoa(len(e.Response.Body)))
	}
	return e
}

// explain describes a request that matches nothing, beside the one that it is most like.
func (t *Tape) explain(request message.Message, got view, usable func(*Section) bool) *tap.Miss {
	const shown = 12
	var nearest *entry
	var found []string
	varies := true
	for _, e := range t.likely(request, usable) {
		var lines []string
		if e.Request.Method != request.Method {
			lines = []string{fmt.Sprintf("method: recorded %s, got %s", e.Request.Method, request.Method)}
		}
		differences := t.view(e.Request).differences(got)
		for _, d := range differences {
			lines = append(lines, d.Describe("recorded", "got"))
		}
		if nearest == nil || len(lines) < len(found) {
			nearest, found, varies = e, lines, len(lines) == len(differences) && onlyValues(differences)
		}
	}
	if nearest == nil {
		return &tap.Miss{Detail: "Nothing is recorded for this test in " + diag.Rel(t.Path) + ". To record it, add --record."}
	}
	detail := strings.Join(found[:min(len(found), shown)], "\n")
	if varies {
		detail += "\n\nIf that differs in every run, add its path to the recording's mask. If it is meant to, add --record."
	}
	return &tap.Miss{Pos: diag.At(t.Path, nearest.Line), Note: "the nearest is " + nearest.Request.Method + " " + nearest.Request.Path(), Detail: detail}
}

func onlyValues(differences []message.Difference) bool {
	return !slices.ContainsFunc(differences, func(d message.Difference) bool { return d.Want == nil || d.Got == nil })
}

// likely returns a few entries whose URLs are most like the request's.
func (t *Tape) likely(request message.Message, usable func(*Section) bool) (best []*entry) {
	const most = 200
	path, top := request.Path(), 0
	for _, e := range t.entries {
		// Among a few, each is worth a look.
		score := 0
		if len(t.entries) > most {
			for score < min(len(e.Request.URL), len(request.URL)) && e.Request.URL[score] == request.URL[score] {
				score++
			}
			score = min(score, len(path)+1)
		}
		if !usable(e.section) {
			continue
		} else if score > top {
			top, best = score, nil
		}
		if score == top && len(best) < most {
			best = append(best, e)
		}
	}
	return best
}
