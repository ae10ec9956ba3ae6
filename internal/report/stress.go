package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/seatrial/seatrial/internal/event"
)

// progress is the latest word from a long run.
type progress struct {
	text   string
	logged time.Time
}

// advance shows progress: on a terminal in its line, and anywhere else now and then.
func (c *Console) advance(p *event.Progress) {
	const every = 10 * time.Second
	if c.progress.text = p.Label; p.Messages > 0 {
		c.progress.text += fmt.Sprintf(": sent %d of %d, %s left", p.Sent, p.Messages, time.Duration(p.Left)*time.Second)
	}
	if !c.live && time.Since(c.start) > every && time.Since(c.progress.logged) > every {
		_, _ = io.WriteString(c.errs, c.progress.text+"\n")
		c.progress.logged = time.Now()
	}
}

func speed(s float64) string { return strconv.FormatFloat(s, 'f', -1, 64) + "x" }

func latency(seconds float64) string {
	switch {
	case seconds >= 1:
		return fmt.Sprintf("%.2fs", seconds)
	case seconds >= 0.01:
		return fmt.Sprintf("%.0fms", seconds*1000)
	}
	return fmt.Sprintf("%.1fms", seconds*1000)
}

// stressTable has a row for each run, and then how each went over time.
func stressTable(r *event.Result) string {
	if r.Stress == nil || len(r.Stress.Runs) == 0 {
		return ""
	}
	timed := slices.ContainsFunc(r.Stress.Runs, func(run event.StressRun) bool { return run.Latency != nil })
	rows := []string{"speed\treached\tsent\tresults\tmissing\textra\tchanged\t"}
	if timed {
		rows[0] += "late\tunanswered\tp50\tp99\tmax\t"
	}
	var rates, notes []string
	for _, run := range r.Stress.Runs {
		row, verdict := fmt.Sprintf("%s\t%.2fx\t%d\t%d\t", speed(run.Speed), run.Reached, run.Sent, run.Results), string(run.Verdict)
		if run.Verdict == event.Aborted {
			verdict = "undecided"
		}
		if run.Baseline {
			row, verdict = row+"\t\t\t", verdict+" (baseline)"
		} else {
			row += fmt.Sprintf("%d\t%d\t%d\t", run.Missing, run.Extra, run.Changed)
			rates = append(rates, overTime(run))
		}
		if l := run.Latency; l != nil {
			row += fmt.Sprintf("%d\t%d\t%s\t%s\t%s\t", run.Late, run.Unanswered, latency(l.P50), latency(l.P99), latency(l.Max))
		} else if timed {
			row += "\t\t\t\t\t"
		}
		if rows = append(rows, row+verdict); run.Unstable > 0 {
			notes = []string{fmt.Sprint("Results that differ between the two runs at 1x, and were not judged: ", run.Unstable)}
		}
	}
	if r.Stress.Noise != nil {
		notes = append(notes, "Fields that differ between the two runs at 1x, and were not compared: "+oneLine(strings.Join(r.Stress.Noise, ", ")))
	}
	if r.Stress.Limit > 0 {
		notes = append(notes, "The highest speed that passed is "+speed(r.Stress.Limit)+".")
	}
	var out strings.Builder
	out.WriteString(oneLine(r.File) + ": " + nameOf(r.Test) + "\n")
	for _, part := range [][]string{rows, rates, notes} {
		if len(part) > 0 {
			columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
			_, _ = io.WriteString(columns, "\n  "+strings.Join(part, "\n  ")+"\n")
			_ = columns.Flush()
		}
	}
	return out.String() + "\n"
}

func overTime(run event.StressRun) string {
	var sent, results, latencies []float64
	for _, i := range run.Intervals {
		sent, results, latencies = append(sent, i.Sent), append(results, i.Results), append(latencies, i.Latency)
	}
	peak := func(values []float64) float64 { return slices.Max(append(values, 0)) }
	line := fmt.Sprintf("%s\tsent %s\tto %.0f/s\tresults %s\tto %.0f/s", speed(run.Speed), bars(sent, peak(sent)), peak(sent), bars(results, peak(results)), peak(results))
	if run.Latency != nil {
		line += "\tlatency " + bars(latencies, peak(latencies))
	}
	return line
}

func bars(values []float64, peak float64) string {
	heights := []rune("▁▂▃▄▅▆▇█")
	var out strings.Builder
	for _, value := range values {
		if value == 0 {
			out.WriteByte('.')
		} else {
			out.WriteRune(heights[int(value/peak*float64(len(heights)-1)+0.5)])
		}
	}
	return out.String()
}
