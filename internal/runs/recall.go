package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/event"
)

// Recall returns the events of a kept run: the one with the number, or with 0 the latest in any of the stores.
// The last is a summary of the others, even if the run was killed or also had tests of other projects.
func Recall(stores []Store, number int) ([]event.Event, error) {
	var latest []event.Event
	for _, s := range stores {
		var events []event.Event
		if numbers := s.Numbers(); number == 0 && numbers != nil || slices.Contains(numbers, number) {
			if err := s.Events(cmp.Or(number, slices.Max(numbers)), func(e event.Event) { events = append(events, e) }); err != nil {
				return nil, err
			}
		}
		if events != nil && (latest == nil || events[0].Time.After(latest[0].Time)) {
			latest = events
		}
	}
	if latest == nil && number != 0 {
		return nil, fmt.Errorf("run %d is not kept", number)
	} else if latest == nil {
		return nil, errors.New("no run is kept; run seatrial test first")
	}
	last := latest[len(latest)-1]
	if last.RunFinished == nil {
		unfinished := event.Problem{Title: "the run was killed, or is still going", Aborts: true}
		last = event.Event{RunFinished: &event.Summary{Seconds: last.Time.Sub(latest[0].Time).Seconds(), Errors: []event.Problem{unfinished}}}
		latest = append(latest, last)
	}
	last.RunFinished.Counts = event.Counts{}
	for _, e := range latest {
		if e.TestFinished != nil {
			last.RunFinished.Add(e.TestFinished.Verdict)
		}
	}
	last.RunFinished.Conclude()
	return latest, nil
}
