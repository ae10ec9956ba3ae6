package faults

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// class is the tests that need only one search between them.
type class struct {
	system        env.Ticket
	checks, calls string
}

// verdict is that on the first test of a class.
type verdict struct {
	given chan struct{}
	test  *spec.Test
	event.Verdict
	skipped string // why, if it was
}

// graph is the same for two runs that made the same calls, but for their numbers and their order.
func (r *run) graph() string {
	var calls []string
	for site := range maps.Keys(r.shapes) {
		calls = append(calls, fmt.Sprintf("%q", site))
	}
	slices.Sort(calls)
	return strings.Join(calls, "")
}

// join reports whether the test is the first of its class.
func (s *subject) join(clean *run) (first *verdict, own bool) {
	key := class{s.System(), s.Test.Checks(), clean.graph()}
	s.Mode.mu.Lock()
	defer s.Mode.mu.Unlock()
	if first = s.classes[key]; first != nil {
		return first, false
	}
	s.classes[key] = &verdict{given: make(chan struct{}), test: s.Test}
	return s.classes[key], true
}

func (v *verdict) give(result *event.Result) {
	v.Verdict, v.skipped = runner.VerdictOf(result.Problems), result.Reason
	close(v.given)
}

// follow gives a test the verdict of the first of its class.
func (s *subject) follow(ctx context.Context, first *verdict) error {
	select {
	case <-first.given:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.Result.Reason = first.skipped
	s.result.SameAs = diag.Rel(first.test.File.Path) + ": " + first.test.Name
	if s.result.Complete = first.Verdict == event.Passed; !s.result.Complete {
		s.undecided(fmt.Sprintf("this test makes the same calls and checks as %q, and that one %s", first.test.Name, first.Verdict), "")
		s.Result.Problems[0].Aborts = first.Verdict != event.Failed
	}
	return nil
}

// request is one of those in a feed, which stands for all that lead to the same calls. The zero one is the whole test.
type request struct {
	number int // from 1
	title  string
	alike  int
}

func (r request) suffix() string {
	if r.number == 0 {
		return ""
	}
	return " and only " + r.String()
}

func (r request) String() string { return fmt.Sprintf("request %d (%s)", r.number, r.title) }

// alone leaves the other requests out of a run.
func (r request) alone(e *step.Experiment, _ *witness) {
	if n := 0; r.number > 0 {
		e.Request = func(_ *feed.Message, send func() error) error {
			if n++; n != r.number {
				return nil
			}
			return send()
		}
	}
}

// requests returns one of each class, for a test that replays a capture and then judges only invariants.
// A request that needs those before it cannot be tried alone, and then it returns none.
func (s *subject) requests(ctx context.Context) (classes []request, _ error) {
	if !s.Test.OnlyReplaysRequests() {
		return nil, nil
	}
	places, n := map[string]int{}, 0
	all, err := s.run(ctx, trial{prepare: func(e *step.Experiment, w *witness) {
		e.Request = func(m *feed.Message, send func() error) error {
			w.next(&run{})
			err := send()
			r, key := w.next(&run{}), ""
			if n++; len(r.Calls) == 0 {
				return err
			}
			method, _ := m.Header(feed.Method)
			path, _ := m.Header(feed.Path)
			if key = string(method) + r.graph(); places[key] == 0 {
				classes = append(classes, request{number: n, title: string(method) + " " + string(path)})
				places[key] = len(classes)
			}
			classes[places[key]-1].alike++
			return err
		}
	}})
	for i := 0; err == nil && !all.Broke && i < len(classes); i++ {
		all, err = s.run(ctx, trial{prepare: classes[i].alone})
	}
	if err != nil || all.Broke {
		return nil, err
	}
	s.result.Requests, s.result.Classes = n, len(classes)
	return classes, nil
}
