// Package depict turns the result of a protocol check into text and pictures.
package depict

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/shell"
)

// Headline is the verdict in one line.
func Headline(result dedalus.Result) string {
	switch result.Verdict {
	case dedalus.Certified:
		return "certified: no counterexample in " + combinations(result.Bounds.Combinations())
	case dedalus.Holds:
		return "holds: this one run keeps the invariant"
	case dedalus.Counterexample:
		if faults := len(result.Runs[0].Faults); faults > 0 {
			return "counterexample: the invariant is broken by " + diag.Count(faults, "fault")
		}
		return "counterexample: the invariant is broken with no fault at all"
	}
	return fmt.Sprintf("%s: %v", result.Verdict, result.Reason)
}

func combinations(count *big.Int) string {
	const exact = 15
	digits := count.String()
	switch {
	case digits == "1":
		return "1 combination of faults, the empty one"
	case len(digits) <= exact:
		return humanize.BigComma(count) + " combinations of faults"
	}
	return fmt.Sprintf("about %s.%se%d combinations of faults", digits[:1], digits[1:3], len(digits)-1)
}

// Evidence is what follows the headline: the bounds, and the story of the first run.
func Evidence(result dedalus.Result) string {
	var out strings.Builder
	fmt.Fprintf(&out, "Bounds:   %s\n", result.Bounds)
	if result.Verdict == dedalus.Certified && result.Reason != nil {
		fmt.Fprintf(&out, "Beyond:   %v\n", result.Reason)
	}
	if len(result.Runs) == 0 {
		return out.String()
	}
	run := result.Runs[0]
	list(&out, "Faults:", run.Faults, "")
	list(&out, "Violated:", run.Violated, " is not in post")
	if diagram := MessagesText(result.Bounds, run); diagram != "" {
		out.WriteString("\n" + diagram)
	}
	return out.String()
}

func list[T fmt.Stringer](out *strings.Builder, label string, items []T, suffix string) {
	const shown = 50
	for _, item := range items[:min(len(items), shown)] {
		fmt.Fprintf(out, "%-9s %s%s\n", label, item, suffix)
		label = ""
	}
	if len(items) > shown {
		fmt.Fprintf(out, "%-9s and %d more\n", "", len(items)-shown)
	}
}

// All lists each counterexample of a result, as the flags that replay it.
func All(result dedalus.Result) string {
	var out strings.Builder
	fmt.Fprint(&out, diag.Count(len(result.Runs), "minimal counterexample"))
	if result.Reason != nil {
		fmt.Fprintf(&out, " so far, and there may be more (%v)", result.Reason)
	}
	out.WriteString(":\n")
	for _, run := range result.Runs {
		faults := "no faults"
		if len(run.Faults) > 0 {
			faults = shell.Join(faultFlags(run.Faults)...)
		}
		fmt.Fprintf(&out, "  %s    breaks %s", faults, run.Violated[0])
		if more := len(run.Violated) - 1; more > 0 {
			fmt.Fprintf(&out, " and %d more", more)
		}
		out.WriteString("\n")
	}
	return out.String()
}

// Replay returns the command that repeats the first run of a result.
func Replay(files []string, result dedalus.Result) string {
	args, b := []string{"seatrial", "model"}, result.Bounds
	for _, file := range files {
		if file = diag.Rel(file); strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		args = append(args, file)
	}
	bounds := []string{"--nodes", strings.Join(b.Nodes, ","), "--eot", strconv.Itoa(b.EOT), "--eff", strconv.Itoa(b.EFF), "--crashes", strconv.Itoa(b.Crashes)}
	return shell.Join(slices.Concat(args, bounds, faultFlags(result.Runs[0].Faults))...)
}

func faultFlags(faults []dedalus.Fault) (args []string) {
	for _, f := range faults {
		if f.IsCrash() {
			args = append(args, "--crash", fmt.Sprintf("%s,%d", f.From, f.Tick))
		} else {
			args = append(args, "--omit", fmt.Sprintf("%s,%s,%d", f.From, f.To, f.Tick))
		}
	}
	return args
}
