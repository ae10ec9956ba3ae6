package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
)

var (
	//go:embed html/*.html
	templates embed.FS
	//go:embed html/page.css
	style string
	//go:embed html/page.js
	script string
)

// IsHTML reports whether text is a page that [Run.HTML] wrote.
func IsHTML(text []byte) bool {
	return bytes.Contains(text[:min(len(text), 200)], []byte(`<meta name="generator" content="Seatrial">`))
}

// HTML writes the run as one page, which loads nothing else. Its script only filters: all can be read without it.
func (r *Run) HTML(w io.Writer) error {
	t, err := template.New("page.html").Funcs(template.FuncMap{
		"text": Printable, "line": oneLine, "name": nameOf, "duration": duration, "latency": latency, "speed": speed,
		"count": diag.Count, "either": diag.Either, "comma": humanize.Comma, "excerpt": excerptOf, "diff": diffLines, "image": image, "recorded": recordedText,
		"list": func(items []string) string { return oneLine(strings.Join(items, ", ")) },
		"add":  func(a, b int) int { return a + b },
		"rate": func(perSecond float64) string {
			return strings.ReplaceAll(humanize.SIWithDigits(perSecond, 1, ""), " ", "")
		},
		"boot":    bootViewOf,
		"stress":  stressViewOf,
		"search":  searchViewOf,
		"assumed": assumptions,
		"traffic": traceViewOf,
	}).ParseFS(templates, "html/*.html")
	if err != nil {
		return err
	}
	return t.Execute(w, r.page())
}

// page is a run in the order in which it is read.
type page struct {
	*Run
	Style      template.CSS
	Script     template.JS
	ScriptHash string

	Tallies        []tally
	Groups         [2][]entry // what went wrong, and the rest
	Kept, External []string
}

type tally struct {
	Verdict event.Verdict
	Count   int
}

type entry struct {
	*event.Result
	Open   bool
	SameAs *event.Result // the first test that its cause stopped
}

// HasBody reports whether there is more to say than fits in the test's row.
func (e entry) HasBody() bool {
	return e.Problems != nil || e.hasFigures() || e.Masked != nil || e.LeftOut != nil || e.Whole
}

func (e entry) hasFigures() bool { return e.Stress != nil || e.Search != nil || e.Trace != nil }

func (r *Run) page() *page {
	const opened = 10 // in each group
	hash := sha256.Sum256([]byte(script))
	p := &page{Run: r, Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Tallies: []tally{{event.Failed, r.Failed}, {event.Aborted, r.Aborted}, {event.Passed, r.Passed}, {event.Skipped, r.Skipped}}}
	p.Tallies = slices.DeleteFunc(p.Tallies, func(t tally) bool { return t.Count == 0 })
	causes := map[string]*event.Result{}
	for _, result := range slices.SortedStableFunc(slices.Values(r.Tests), func(a, b *event.Result) int { return urgency(a) - urgency(b) }) {
		e, group := entry{Result: result}, &p.Groups[1]
		if result.Verdict == event.Failed || result.Verdict == event.Aborted {
			group = &p.Groups[0]
		}
		if len(result.Problems) > 0 && result.Problems[0].Shared {
			cause := heading(result.Problems[0])
			e.SameAs, causes[cause] = causes[cause], cmp.Or(causes[cause], result)
		}
		e.Open = len(*group) < opened && e.SameAs == nil && (e.Problems != nil || e.hasFigures() || len(r.Tests) == 1)
		*group, p.Kept, p.External = append(*group, e), union(p.Kept, result.Kept), union(p.External, result.External)
	}
	return p
}

func urgency(r *event.Result) int {
	rank := 2 * slices.Index([]event.Verdict{event.Failed, event.Aborted, event.Skipped, event.Passed}, r.Verdict)
	if r.NotRun {
		rank++
	}
	return rank
}

// Outcome is the verdict whose colour the whole run has.
func (p *page) Outcome() event.Verdict {
	return cmp.Or(map[int]event.Verdict{event.ExitPassed: event.Passed, event.ExitFailed: event.Failed}[p.Exit], event.Aborted)
}

// Title is the counts, the worst first.
func (p *page) Title() string {
	var parts []string
	for _, t := range p.Tallies {
		parts = append(parts, fmt.Sprint(humanize.Comma(int64(t.Count)), " ", t.Verdict))
	}
	if p.Errors != nil {
		parts = slices.Insert(parts, 0, diag.Count(len(p.Errors), "error"))
	}
	return cmp.Or(strings.Join(parts, ", "), "No test ran")
}

// stretch is some lines of a detail that have the same sign.
type stretch struct {
	Added, Removed bool
	Text           string
}

// diffLines leaves out what the problem's pictures show.
func diffLines(p event.Problem) (stretches []stretch) {
	for _, picture := range p.Pictures {
		p.Detail = strings.Replace(p.Detail, picture.Text, "", 1)
	}
	for line := range strings.Lines(Printable(strings.TrimRight(p.Detail, "\n"))) {
		stretches = append(stretches, stretch{isAdded(line), isRemoved(line), line})
	}
	return stretches
}

// image keeps a picture from acting on the page, as it may come from a file that merge was given.
func image(svg string) template.URL {
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(svg)))
}
