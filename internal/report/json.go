package report

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/event"
)

// Run gathers the events of a run, for the reports that are written at its end.
type Run struct {
	Format   int       `json:"format"`
	Command  string    `json:"command,omitempty"`
	Started  time.Time `json:"started"`
	Unsealed string    `json:"unsealed,omitempty"`
	event.Summary
	*Searches
	Boots [][]event.ServiceBoot `json:"boots,omitempty"` // the first of each set of services
	Tests []*event.Result       `json:"tests"`
}

// NewRun returns a run that starts now.
func NewRun() *Run {
	return &Run{Format: event.Format, Started: time.Now().UTC(), Tests: []*event.Result{}}
}

// Emit is an [event.Sink].
func (r *Run) Emit(e event.Event) {
	switch {
	case e.RunStarted != nil:
		if r.Command, r.Unsealed = e.RunStarted.Command, e.RunStarted.Unsealed; !e.Time.IsZero() && e.Time.Before(r.Started) {
			r.Started = e.Time.UTC() // it ran elsewhere, and earlier
		}
	case len(e.Booted) > 0:
		sameName := func(a, b event.ServiceBoot) bool { return a.Name == b.Name }
		if !slices.ContainsFunc(r.Boots, func(other []event.ServiceBoot) bool { return slices.EqualFunc(other, e.Booted, sameName) }) {
			r.Boots = append(r.Boots, e.Booted)
		}
	case e.TestFinished != nil:
		r.Tests = append(r.Tests, e.TestFinished)
	case e.RunFinished != nil:
		r.Summary = *e.RunFinished
		slices.SortFunc(r.Tests, func(a, b *event.Result) int { return a.Index - b.Index })
		r.Searches = searchesOf(r.Tests)
	}
}

// JSON writes the run as one object.
func (r *Run) JSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
