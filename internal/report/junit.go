package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"

	"github.com/seatrial/seatrial/internal/event"
)

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     seconds `xml:"time,attr"`
}

type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped    int              `xml:"skipped,attr"`
	Timestamp  string           `xml:"timestamp,attr"`
	Properties *[]junitProperty `xml:"properties>property"`
	Cases      []junitCase      `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    seconds       `xml:"time,attr"`
	Skipped *junitMessage `xml:"skipped"`
	Error   *junitMessage `xml:"error"`
	Failure *junitMessage `xml:"failure"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the run as XML, with a suite for each file. An aborted test is an error.
func (r *Run) JUnit(w io.Writer) error {
	all := junitSuites{Name: "seatrial"}
	results := r.Tests
	if r.Errors != nil {
		// A server that sees no failed test would show the run as green.
		run := event.Test{File: "seatrial", Name: "the run"}
		results = append(results[:len(results):len(results)], &event.Result{Test: run, Verdict: event.Aborted, Problems: r.Errors})
	}
	for _, result := range results {
		if n := len(all.Suites); n == 0 || all.Suites[n-1].Name != oneLine(result.File) {
			all.Suites = append(all.Suites, r.newSuite(oneLine(result.File)))
		}
		suite := all.Suites[len(all.Suites)-1]
		suite.add(result)
		all.count(result)
	}
	all.Time = seconds(r.Seconds)
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	if err := encoder.Encode(all); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func (r *Run) newSuite(name string) *junitSuite {
	suite := &junitSuite{Name: name, Timestamp: r.Started.Format("2006-01-02T15:04:05")}
	if r.Unsealed != "" {
		suite.note("unsealed", r.Unsealed)
	}
	return suite
}

func (s *junitSuite) note(name, value string) {
	if s.Properties == nil {
		s.Properties = &[]junitProperty{}
	}
	if property := (junitProperty{name, value}); !slices.Contains(*s.Properties, property) {
		*s.Properties = append(*s.Properties, property)
	}
}

func (c *junitCounts) count(result *event.Result) {
	c.Tests++
	c.Time += seconds(result.Seconds)
	switch result.Verdict {
	case event.Failed:
		c.Failures++
	case event.Aborted:
		c.Errors++
	}
}

func (s *junitSuite) add(result *event.Result) {
	s.count(result)
	for _, name := range result.Kept {
		s.note("kept", name)
	}
	for _, name := range result.External {
		s.note("not hermetic", name)
	}
	message := &junitMessage{Message: oneLine(result.Reason)}
	if len(result.Problems) > 0 {
		message = &junitMessage{heading(result.Problems[0]), palette(false).failure(result)}
	}
	c := junitCase{Name: nameOf(result.Test), Class: s.Name, Time: seconds(result.Seconds)}
	switch result.Verdict {
	case event.Skipped:
		c.Skipped = message
		s.Skipped++
	case event.Aborted:
		c.Error = message
	case event.Failed:
		c.Failure = message
	case event.Passed:
	}
	s.Cases = append(s.Cases, c)
}
