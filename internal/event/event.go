// Package event is the one stream that a run emits. Every report reads it, and nothing else.
package event

import (
	"fmt"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
)

// Format is the version of the JSON that holds these types.
const Format = 1

// Event is one thing that happened. Exactly one field but Time is set.
type Event struct {
	Time         time.Time     `json:"time"`
	Phase        string        `json:"phase,omitempty"` // what the run does before its first test
	Note         string        `json:"note,omitempty"`  // a line for whoever is watching
	RunStarted   *Start        `json:"run_started,omitempty"`
	Booted       []ServiceBoot `json:"booted,omitempty"` // the first environment of a pool
	TestStarted  *Test         `json:"test_started,omitempty"`
	Progress     *Progress     `json:"progress,omitempty"`
	TestFinished *Result       `json:"test_finished,omitempty"`
	RunFinished  *Summary      `json:"run_finished,omitempty"` // always the last
}

// A Sink takes the events of a run, one at a time.
type Sink func(Event)

// Start describes a run whose tests are known.
type Start struct {
	Format   int    `json:"format"`
	Command  string `json:"command,omitempty"` // the question that it asks, such as "diff --base main"
	Tests    int    `json:"tests"`
	Unsealed string `json:"unsealed,omitempty"` // why, if it is
}

// ServiceBoot is when a service began to start and when it was ready, in seconds from the start of its sandbox.
type ServiceBoot struct {
	Name  string   `json:"name"`
	Kind  string   `json:"kind,omitempty"`
	After []string `json:"after,omitempty"`
	Began float64  `json:"began"`
	Ready float64  `json:"ready"`
}

// Test names one run of a test.
type Test struct {
	Index  int      `json:"index"` // in the order of the files
	File   string   `json:"file" clean:"no"`
	Line   int      `json:"line"`
	Name   string   `json:"name"`
	Tags   []string `json:"tags,omitempty"`
	Repeat int      `json:"repeat,omitempty"` // from 1, under --repeat
}

// Verdict is what became of a test.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "passed"
	Failed  Verdict = "failed"  // the program was wrong
	Aborted Verdict = "aborted" // it could not be judged
	Skipped Verdict = "skipped"
)

// Result is a finished test.
type Result struct {
	Test
	Verdict Verdict `json:"verdict"`
	Seconds float64 `json:"seconds"`

	// Reason says why a test was skipped, or was cut short with the run.
	Reason string `json:"reason,omitempty"`
	NotRun bool   `json:"not_run,omitempty"` // the run ended before the test did

	Kept     []string `json:"kept,omitempty"`     // services that earlier tests may have used
	External []string `json:"external,omitempty"` // services that make the test not hermetic
	Masked   []string `json:"masked,omitempty"`   // what diff could not compare, as it varies from run to run

	LeftOut []string `json:"left_out,omitempty"` // services that it ran without
	Whole   bool     `json:"whole,omitempty"`    // it did not pass without some, and ran again with them
	Trace   *Trace   `json:"trace,omitempty"`

	Stress *Stress `json:"stress,omitempty"`
	Search *Search `json:"search,omitempty"`

	Problems []Problem `json:"problems,omitempty"`
	Logs     []string  `json:"logs,omitempty" clean:"no"`
	Tails    []Tail    `json:"tails,omitempty"`
	Inspect  string    `json:"inspect,omitempty" clean:"no"` // the command that opens its database
	NotKept  string    `json:"not_kept,omitempty"`           // why some evidence is missing
	Rerun    string    `json:"rerun,omitempty" clean:"no"`
}

// Tail is the last lines of a log, for a report that is read far from the file.
type Tail struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Problem is one thing that went wrong.
type Problem struct {
	Pos    diag.Pos `json:"pos,omitzero"`
	Title  string   `json:"title"`
	Note   string   `json:"note,omitempty"` // a few words, for under the place
	Detail string   `json:"detail,omitempty"`
	Step   string   `json:"step,omitempty"`
	Source []Line   `json:"source,omitempty"` // ends with the line of Pos

	Pictures []Picture `json:"pictures,omitempty"`

	Aborts bool `json:"aborts,omitempty"` // it is no fault of the program
	Shared bool `json:"shared,omitempty"` // it is no fault of this one test
	Found  bool `json:"found,omitempty"`  // it puts findings of the test's search into words
}

// Picture shows a problem.
type Picture struct {
	Title string `json:"title"`
	SVG   string `json:"svg"`
	Text  string `json:"text,omitempty"` // the part of the detail that it draws
}

// Line is a line of a user's file.
type Line struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

// Counts is how many tests had each verdict.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Aborted int `json:"aborted"`
	Skipped int `json:"skipped"`
}

// Add counts one test.
func (c *Counts) Add(verdict Verdict) {
	switch verdict {
	case Passed:
		c.Passed++
	case Failed:
		c.Failed++
	case Aborted:
		c.Aborted++
	case Skipped:
		c.Skipped++
	}
}

// Total is the number of tests.
func (c Counts) Total() int { return c.Passed + c.Failed + c.Aborted + c.Skipped }

func (c Counts) String() string {
	parts := []string{fmt.Sprint(c.Passed, " passed")}
	for i, n := range []int{c.Failed, c.Aborted, c.Skipped} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []Verdict{Failed, Aborted, Skipped}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// The exit codes.
const (
	ExitPassed    = 0
	ExitFailed    = 1
	ExitInvalid   = 2 // bad usage or a bad file; nothing ran
	ExitUndecided = 3
)

// Summary is a finished run.
type Summary struct {
	Counts
	Seconds float64   `json:"seconds"`
	Exit    int       `json:"exit"`
	Errors  []Problem `json:"errors,omitempty"`  // of the run, not of a test
	Updated []string  `json:"updated,omitempty"` // the files that --update wrote

	Recorded []Recorded `json:"recorded,omitempty"`
	Pruning  *Pruning   `json:"pruning,omitempty"`
	Notices  []string   `json:"notices,omitempty"` // gaps in its data, and stand-ins
	Shard    *Shard     `json:"shard,omitempty"`
}
