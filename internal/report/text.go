// Package report turns the events of a run into something to read. Each output is a file.
package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/seatrial/seatrial/internal/event"
)

// Printable escapes what a terminal would obey, or XML cannot hold: a program's output is only text.
func Printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r != '\n' && r != '\t' && unicode.IsControl(r), r == 0xFFFE, r == 0xFFFF, unicode.Is(unicode.Bidi_Control, r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func oneLine(text string) string { return strings.ReplaceAll(Printable(text), "\n", `\n`) }

// palette colours text, or leaves it alone.
type palette bool

const (
	red    = "31"
	green  = "32"
	yellow = "33"
	faint  = "2"
)

func (p palette) paint(colour, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d >= time.Second {
		return d.Round(10 * time.Millisecond).String()
	}
	return fmt.Sprintf("%dms", d.Round(time.Millisecond).Milliseconds())
}

func nameOf(test event.Test) string {
	if test.Repeat > 0 {
		return fmt.Sprintf("%s (run %d)", oneLine(test.Name), test.Repeat)
	}
	return oneLine(test.Name)
}

// heading is a problem in one line.
func heading(p event.Problem) string {
	if p.Pos.File == "" {
		return oneLine(p.Title)
	}
	return oneLine(p.Pos.String() + ": " + p.Title)
}

// body shows a problem's place and its detail.
func (p palette) body(problem event.Problem) string {
	var out strings.Builder
	if n := len(problem.Source); n > 0 {
		width := len(strconv.Itoa(problem.Source[n-1].Number))
		gutter := func(label string) string { return p.paint(faint, fmt.Sprintf("%*s |", max(width, 2), label)) }
		out.WriteString(gutter("") + "\n")
		var marker string
		for i, line := range problem.Source {
			if i > 0 && line.Number > problem.Source[i-1].Number+1 {
				out.WriteString(gutter(":") + "\n")
			}
			var text string
			text, marker = window(line.Text, problem.Pos.Column)
			out.WriteString(strings.TrimRight(gutter(strconv.Itoa(line.Number))+" "+text, " ") + "\n")
		}
		out.WriteString(gutter("") + " " + p.paint(red, strings.TrimRight(marker+" "+oneLine(problem.Note), " ")) + "\n")
	} else if problem.Note != "" {
		out.WriteString("  " + oneLine(problem.Note) + "\n")
	}
	if problem.Detail != "" {
		out.WriteString("\n")
	}
	for line := range strings.Lines(Printable(problem.Detail)) {
		switch line = strings.TrimRight(line, "\n"); {
		case line == "":
		case isRemoved(line):
			line = "  " + p.paint(red, line)
		case isAdded(line):
			line = "  " + p.paint(green, line)
		default:
			line = "  " + line
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

func isAdded(line string) bool { return strings.HasPrefix(line, "+ ") }
func isRemoved(line string) bool {
	return strings.HasPrefix(line, "- ") && !strings.HasPrefix(line, "- wanted")
}

// window returns the part of a line around a column, and the marks to go under the word there.
func window(line string, column int) (text, marker string) {
	x := excerptOf(line, column)
	return x.Before + x.Word + x.After, strings.Repeat(" ", uniseg.StringWidth(x.Before)) + strings.Repeat("^", max(uniseg.StringWidth(x.Word), 1))
}

// excerpt is the part of a line around a word, made printable.
type excerpt struct{ Before, Word, After string }

func excerptOf(line string, column int) excerpt {
	const wide = 120
	runes := []rune(strings.ReplaceAll(line, "\t", " "))
	at := min(max(column-1, 0), len(runes))
	start := 0
	if len(runes) > wide {
		start = max(at-wide*2/3, 0)
	}
	before, after := string(runes[start:at]), string(runes[at:min(start+wide, len(runes))])
	if start > 0 {
		before = "…" + before
	}
	word := after
	if end := strings.IndexAny(after, ":, ]"); end >= 0 {
		word = after[:end]
	}
	if start+wide < len(runes) {
		after += "…"
	}
	return excerpt{Printable(before), Printable(word), Printable(after[len(word):])}
}

// failure is the report on a test that did not pass: where, what differs, and what to type next.
func (p palette) failure(result *event.Result) string {
	var out strings.Builder
	for _, problem := range result.Problems {
		label, where := p.paint(red, "FAIL"), fmt.Sprintf(` in "%s"`, nameOf(result.Test))
		if problem.Aborts {
			label = p.paint(yellow, "ABORT")
		}
		if problem.Shared {
			where = ""
		} else if problem.Step != "" {
			where += fmt.Sprintf(`, step "%s"`, oneLine(problem.Step))
		}
		out.WriteString(label + " " + heading(problem) + where + "\n" + p.body(problem) + "\n")
	}
	hints := [][2]string{{"Not kept:", result.NotKept}, {"Inspect:", result.Inspect}, {"Rerun:", result.Rerun}}
	for i, log := range result.Logs {
		fmt.Fprintf(&out, "  %-9s %s\n", []string{"Logs:", ""}[min(i, 1)], oneLine(log))
	}
	for _, hint := range hints {
		if hint[1] != "" {
			fmt.Fprintf(&out, "  %-9s %s\n", hint[0], oneLine(hint[1]))
		}
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}

// Errors describes faults that kept a command from doing its work.
func Errors(problems []event.Problem, colour bool) string {
	const shown = 20
	var out strings.Builder
	p := palette(colour)
	for _, problem := range event.Clean(problems[:min(len(problems), shown)]) {
		if problem.Pos.File == "" {
			out.WriteString("seatrial: ")
		}
		out.WriteString(heading(problem) + "\n" + p.body(problem))
	}
	if more := len(problems) - shown; more > 0 {
		fmt.Fprintf(&out, "… and %d more\n", more)
	}
	return out.String()
}
