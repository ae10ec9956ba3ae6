package report

import (
	"fmt"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
)

// Headline is a finished run in one line.
func (r *Run) Headline() string {
	switch {
	case r.Errors == nil:
		return r.String()
	case r.Total() == 0:
		return heading(r.Errors[0])
	}
	return r.String() + "; " + heading(r.Errors[0])
}

// Finding is a problem of a run, or a test that did not pass.
type Finding struct {
	Pos   diag.Pos
	Title string
	Text  string // as a terminal shows it, and cut short if it is long
}

// Findings lists what went wrong, with a cause that stopped many tests once.
func (r *Run) Findings() (findings []Finding) {
	const longest = 8 << 10
	add := func(pos diag.Pos, title, text string) {
		if len(text) > longest {
			text = strings.ToValidUTF8(text[:longest], "") + "…\n"
		}
		findings = append(findings, Finding{pos, title, text})
	}
	for _, problem := range r.Errors {
		add(problem.Pos, "seatrial", Errors([]event.Problem{problem}, false))
	}
	shared := map[string]bool{}
	for _, result := range r.Tests {
		if len(result.Problems) == 0 || shared[heading(result.Problems[0])] {
			continue
		}
		first := result.Problems[0]
		if shared[heading(first)] = first.Shared; first.Pos.File == "" {
			first.Pos = diag.Pos{File: result.File, Line: result.Line}
		}
		add(first.Pos, nameOf(result.Test), palette(false).failure(result))
	}
	return findings
}

// Digest is the first things that went wrong, and then the counts, in less than half a megabyte.
func (r *Run) Digest() string {
	const shown = 50
	var out strings.Builder
	findings := r.Findings()
	for _, f := range findings[:min(len(findings), shown)] {
		out.WriteString(f.Text + "\n")
	}
	if more := len(findings) - shown; more > 0 {
		fmt.Fprintf(&out, "… and %d more\n\n", more)
	}
	return out.String() + r.String() + " in " + duration(r.Seconds) + "\n"
}
