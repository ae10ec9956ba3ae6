// Package recording saves what an upstream answers, and answers in its place.
//
// A [Recorder] passes requests on and notes each exchange. [Revise] takes out
// the secrets, and says how the upstream has drifted from the last [File]. A
// [Tape] is a file made ready to search, and a [Player] answers from it.
//
// A request matches only if all of it that is not masked or secret is as it
// was recorded. Nothing is ever answered with the next best.
package recording

import (
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// Format is the version of the files.
const Format = 1

// File is a recording. One that does not exist has no sections.
type File struct {
	Path     string
	Sections []*Section
}

// Section is the exchanges of one run.
type Section struct {
	Recorded  time.Time
	Test      string // in a file that tests share
	Boot      bool   // they came before the test began
	Exchanges []*Exchange
}

// Exchange is a request and its response. A response with no status never came.
type Exchange struct {
	Line              int
	Request, Response message.Message

	Compress string // how the body is sent to a client that accepts that
	Pauses   []Pause
	Open     bool // the response had not ended when the caller left

	// In gRPC, both sides may send at once.
	Duplex, RequestOpen bool
}

// Pause is a place in a body where the upstream waited.
type Pause struct {
	At    int
	For   time.Duration
	Heard int // in a duplex call, until so many messages of the request had come
}

// Rules say what does not count in a request, and what must not be saved.
type Rules struct {
	Mask    message.Paths
	Secrets message.Paths // beside those that are known by their names
	Reveal  message.Paths // not secret, whatever their names
	Env     *secret.Set
	Repeat  bool // any request may be made more often than it was recorded
}

// Recorded returns when the exchanges that a test would use were recorded, or the zero time if there are none.
func (f *File) Recorded(test string) (oldest time.Time) {
	own := f.Has(test)
	for _, s := range f.Sections {
		if (!own || s.Test == test) && (oldest.IsZero() || s.Recorded.Before(oldest)) {
			oldest = s.Recorded
		}
	}
	return oldest
}

// Has reports whether the test has been recorded in the file.
func (f *File) Has(test string) bool {
	return slices.ContainsFunc(f.Sections, func(s *Section) bool { return s.Test == test })
}

// withResponse returns the exchange with each field of its response replaced, and its pauses in their places.
func (e Exchange) withResponse(rewrite func(message.Message) message.Message) *Exchange {
	old := e.Response.Body
	if e.Response = rewrite(e.Response); len(old) == len(e.Response.Body) || e.Pauses == nil {
		return &e
	}
	units := func(body string) []string { return slices.Collect(strings.Lines(body)) }
	if message.IsGRPC(e.Response.Header) {
		units = func(body string) []string { frames, rest := message.Frames(body); return append(frames, rest) }
	}
	before, after := units(old), units(e.Response.Body)
	e.Pauses = slices.Clone(e.Pauses)
	unit, from, to := 0, 0, 0
	for i, pause := range e.Pauses {
		for ; unit < min(len(before), len(after)) && from+len(before[unit]) <= pause.At; unit++ {
			from, to = from+len(before[unit]), to+len(after[unit])
		}
		if e.Pauses[i].At = to; unit < len(after) {
			e.Pauses[i].At += min(pause.At-from, len(after[unit]))
		}
	}
	return &e
}

// chunk is a part of a body, and the pause before it.
type chunk struct {
	Pause
	body string
}

func (e *Exchange) chunks() []chunk {
	chunks := []chunk{{}}
	for _, pause := range e.Pauses {
		if pause.At == 0 {
			chunks = chunks[:0]
		}
		chunks = append(chunks, chunk{Pause: pause})
	}
	end := len(e.Response.Body)
	for i, c := range slices.Backward(chunks) {
		chunks[i].body, end = e.Response.Body[c.At:end], c.At
	}
	return chunks
}
