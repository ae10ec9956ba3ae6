package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
)

// columns lines up rows of cells.
func columns(rows [][]string) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, "  "+strings.Join(row, "\t"))
	}
	_ = table.Flush()
	return out.String()
}

func traceText(trace *event.Trace) string {
	const widest = 140
	var rows [][]string
	for _, call := range trace.Calls {
		request, outcome := []rune(oneLine(call.Request)), oneLine(cmp.Or(call.Outcome, "open"))
		if len(request) > widest {
			request = append(request[:widest], '…')
		}
		if call.Fault != "" {
			outcome += " (" + call.Fault + ")"
		}
		rows = append(rows, []string{duration(call.At), oneLine(cmp.Or(call.From, "?") + " -> " + call.To), call.Protocol, outcome, duration(call.Seconds), string(request)})
	}
	text := columns(rows)
	if trace.Before > 0 {
		text = "  (" + diag.Count(trace.Before, "call") + " before the test began)\n" + text
	}
	if trace.Partial {
		text += "  (there were more calls than are kept)\n"
	}
	return cmp.Or(text, "  (no calls)\n")
}

func recordedText(r event.Recorded) string {
	const shown = 30
	verb := "recorded "
	if !r.Written {
		verb = "unchanged "
	}
	text := verb + oneLine(r.File) + " (" + diag.Count(r.Exchanges, "exchange") + ")\n"
	if r.Drift != nil {
		text += "  It has drifted:\n"
	}
	for _, line := range r.Drift[:min(len(r.Drift), shown)] {
		text += "    " + oneLine(line) + "\n"
	}
	if more := len(r.Drift) - shown; more > 0 {
		text += fmt.Sprintf("    … and %d more\n", more)
	}
	if r.Varying != nil {
		var quoted []string
		for _, path := range r.Varying {
			quoted = append(quoted, strconv.Quote(path))
		}
		text += "  Its requests differ from the last time. If they do in every run, give the recording\n    mask: [" + strings.Join(quoted, ", ") + "]\n"
	}
	return text
}

func pruningText(p *event.Pruning) string {
	rows, saved := [][]string{{"tests", "boot", "whole", "pruned", "services"}}, 0.0
	for _, g := range p.Groups {
		rows = append(rows, []string{strconv.Itoa(g.Tests), fmt.Sprintf("%d of %d", len(g.Booted), len(g.Booted)+len(g.LeftOut)),
			duration(g.Whole.Wait), duration(g.Pruned.Wait), oneLine(strings.Join(g.Booted, ", "))})
		saved += float64(g.Tests) * (g.Whole.Sum - g.Pruned.Sum)
	}
	text := "\n" + columns(rows) + "\n"
	for _, never := range p.Never {
		text += oneLine(never.Service) + " is never left out: " + never.Why + ".\n"
	}
	if !slices.ContainsFunc(p.Groups, func(g event.PrunedGroup) bool { return len(g.LeftOut) > 0 }) {
		return text + "No service can be left out.\n\n"
	}
	return text + "Later runs leave the others out. Each run then spends " + duration(saved) + " less on starting services.\n\n"
}
