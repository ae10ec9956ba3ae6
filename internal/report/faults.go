package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
)

// Searches adds up what `faults` made of each test.
type Searches struct {
	Experiments int           `json:"experiments"`
	Found       []TestFinding `json:"findings"`
}

// TestFinding is a finding, with its test.
type TestFinding struct {
	File string `json:"file"`
	Test string `json:"test"`
	event.Finding
}

func searchesOf(tests []*event.Result) (all *Searches) {
	for _, test := range tests {
		if test.Search == nil {
			continue
		} else if all == nil {
			all = &Searches{Found: []TestFinding{}}
		}
		all.Experiments += test.Search.Experiments
		for _, finding := range test.Search.Findings {
			all.Found = append(all.Found, TestFinding{test.File, test.Name, finding})
		}
	}
	return all
}

// searchText says how far the search of a test went.
func searchText(s *event.Search) string {
	var lines, accepted []string
	if s.SameAs != "" {
		lines = append(lines, "the same calls and checks as "+s.SameAs)
	} else if s.Experiments > 0 {
		lines = append(lines, fmt.Sprintf("%s in %s: up to %s at once, by %s", diag.Count(s.Experiments, "experiment"), diag.Count(s.Runs, "run"),
			diag.Count(s.MaxFaults, "fault"), diag.Either(s.Kinds)))
	}
	if s.Requests > 0 {
		lines = append(lines, fmt.Sprintf("%d of %s tried: one for each call graph", s.Classes, diag.Count(s.Requests, "request")))
	}
	for _, finding := range s.Findings {
		if finding.Accepted && !slices.Contains(accepted, finding.Where()) {
			accepted = append(accepted, finding.Where())
		}
	}
	if accepted != nil {
		lines = append(lines, "accepted: "+strings.Join(accepted, "; "))
	}
	if s.Unreached != nil {
		lines = append(lines, "no fault reached: "+strings.Join(s.Unreached, ", "))
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("     " + oneLine(line) + "\n")
	}
	return text.String()
}

func assumptions(s *event.Search) string {
	if s.Exhaustive {
		return "assumed: the same faults have the same effect each time; routes and calls were broken singly\n"
	}
	return "assumed: the same faults have the same effect each time, and in a combination more faults never help;\n" +
		"         combinations were of whole services and mostly of one kind (--exhaustive tries them all)\n"
}
