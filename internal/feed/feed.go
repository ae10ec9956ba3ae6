// Package feed cuts slices out of files of time-stamped records, and replays them.
//
// [Cut] reads each file once, however many slices a run needs of it, and
// caches each slice by the content that it came from. A slice is the header
// line, if there is one, and then the chosen records byte for byte.
//
// A [Stream] merges topics by time, and a [Replay] hands its messages to a
// [Sink] on schedule, in memory that does not grow with the feed. Networks and
// databases are left to the sinks.
package feed

import (
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// Topic is one file of a feed.
type Topic struct {
	Name   string
	Path   string
	Format record.Format
	Time   string // the field that holds a record's time, or ""
	Dates  table.DateOrder
	Fields []Alias

	// For a file of a capture:
	Capture, Unframed, Output bool
}

// Alias gives a field of one topic the name that tests use for all.
type Alias struct{ Name, Field string }

// field returns what the topic calls a field.
func (t Topic) field(name string) string {
	for _, alias := range t.Fields {
		if alias.Name == name {
			return alias.Field
		}
	}
	return name
}

// Slice chooses records. Those of several topics are merged by time.
type Slice struct {
	Pos    diag.Pos
	Topics []Topic
	Where  []Condition
	Window *Window

	// A slice that is replayed is read with [Files.Stream], and any other with [Files.Open].
	Replayed bool
	Speed    float64 // or 0, for as fast as it is accepted
}

// Timed reports whether every record has a time.
func (s *Slice) Timed() bool {
	return !slices.ContainsFunc(s.Topics, func(t Topic) bool { return t.Time == "" })
}

func (s *Slice) choosesAll() bool { return len(s.Where) == 0 && s.Window == nil }

// Condition holds for a record whose field is one of the values.
type Condition struct {
	Pos    diag.Pos
	Field  string
	Values []string
}

// Window is the times from From up to, but without, To.
type Window struct{ From, To Time }

// identity is all that decides a topic's part of the slice, but for the file's content.
func (s *Slice) identity(t Topic) string {
	text := string(t.Format)
	for _, condition := range s.Where {
		text += fmt.Sprintf(" %q=%q", t.field(condition.Field), condition.Values)
	}
	if s.Window != nil {
		text += fmt.Sprintf(" %q %s %d %d", t.Time, t.Dates, s.Window.From, s.Window.To)
	}
	return text
}
