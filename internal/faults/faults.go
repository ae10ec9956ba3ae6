// Package faults finds the smallest sets of failures that break a test.
//
// It runs the ordinary test without faults, and then under the sets that the
// folder lineage chooses. The test's own checks judge each run. Nothing is a
// finding until it has recurred, and a test that cannot be trusted without
// faults is undecided.
package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/faults/lineage"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// DefaultMaxFaults is the size of the largest finding, unless another is chosen.
const DefaultMaxFaults = 3

var (
	usualKinds   = []tap.FaultKind{tap.Error, tap.Refuse, tap.Hang, tap.LostReply}
	messageKinds = []tap.FaultKind{tap.Drop, tap.Duplicate}
)

// Options bound the search.
type Options struct {
	Kinds      []tap.FaultKind // or nil, for the usual ones
	MaxFaults  int
	Exhaustive bool
	Seed       uint64
	Jobs       int
	Budget     time.Duration // for all the tests, or 0
	Timeout    time.Duration // of a test under faults, or 0 for its own
	Flags      []string      // that chose these
}

// Mode is a [runner.Mode].
type Mode struct {
	Options
	seats    *seats
	deadline func() time.Time // from the start of the first test

	mu      sync.Mutex
	classes map[class]*verdict
}

// New returns a mode for one run.
func New(options Options) *Mode {
	return &Mode{Options: options, seats: newSeats(options.Jobs), classes: map[class]*verdict{},
		deadline: sync.OnceValue(func() time.Time { return time.Now().Add(options.Budget) })}
}

// Command implements [runner.Mode].
func (m *Mode) Command() (string, []string) { return "faults", m.Flags }

// Admit takes any test.
func (*Mode) Admit(tests []*spec.Test) ([]*spec.Test, error) { return tests, nil }

var errBudget = errors.New("the budget is spent")

// Judge implements [runner.Mode].
func (m *Mode) Judge(ctx context.Context, series *runner.Series) error {
	defer os.RemoveAll(series.Scratch)
	if m.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, m.deadline(), errBudget)
		defer cancel()
	}
	series.Expect(m.Jobs)
	defer series.Expect(-m.Jobs)
	s := &subject{Mode: m, Series: series, result: &event.Search{MaxFaults: m.MaxFaults, Graph: []event.CallEdge{}, Findings: []event.Finding{}}}
	series.Result.Search = s.result
	err := s.judge(ctx)
	if s.conclude(err == nil); err != nil && errors.Is(context.Cause(ctx), errBudget) {
		s.undecided(fmt.Sprintf("the budget of %s was spent before the search ended", m.Budget), "")
	} else if err != nil {
		s.Result.Problems = append(s.Result.Problems, event.Quoted(err)...)
	}
	if s.leads != nil {
		s.leads.give(s.Result)
	}
	return nil
}

// subject is one test under search.
type subject struct {
	*Mode
	*runner.Series
	leads *verdict // if it is the first of its class

	mu       sync.Mutex
	result   *event.Search
	searched bool
	reached  []string       // the services where a fault has fired
	messages bool           // some call was one
	varying  []lineage.Site // with a * for each word that is new in each run
}

func (s *subject) judge(ctx context.Context) error {
	clean, err := s.newLab(ctx, request{}).baseline()
	if clean == nil {
		return err
	}
	first, own := s.join(clean)
	if !own {
		return s.follow(ctx, first)
	}
	s.leads = first
	requests, err := s.requests(ctx)
	if requests == nil && err == nil {
		return s.explore(s.newLab(ctx, request{}), clean)
	}
	for i := 0; i < len(requests) && err == nil; i++ {
		l := s.newLab(ctx, requests[i])
		if clean, err = l.baseline(); clean != nil {
			err = s.explore(l, clean)
		}
	}
	return err
}

func (s *subject) explore(l *lab, clean *run) error {
	options := lineage.Options{Kinds: s.Kinds, MaxFaults: s.MaxFaults, Seed: s.Seed,
		Invariants: slices.ContainsFunc(s.Test.Steps, func(step *spec.Step) bool { return step.Always })}
	if s.Kinds == nil {
		options.Kinds, options.ForMessages = usualKinds, messageKinds
	}
	for _, service := range s.Test.Services {
		if s.Exhaustive && service.Port != 0 && s.mayBreak(service.Name) {
			options.Exhaustive = append(options.Exhaustive, service.Name)
		}
	}
	s.searched = true
	return l.finish(lineage.Search(l.ctx, l, clean.Outcome, options))
}

// mayBreak spares an external service, unless the test includes it.
func (s *subject) mayBreak(name string) bool {
	return slices.Contains(s.Test.Search.Include, name) ||
		slices.ContainsFunc(s.Test.Services, func(service *spec.Service) bool { return service.Name == name && service.Kind != spec.External })
}

// conclude states what the search has covered.
func (s *subject) conclude(complete bool) {
	kinds := s.Kinds
	if kinds == nil && s.messages {
		kinds = slices.Concat(usualKinds, messageKinds)
	} else if kinds == nil {
		kinds = usualKinds
	}
	for _, kind := range kinds {
		s.result.Kinds = append(s.result.Kinds, string(kind))
	}
	if !s.searched {
		return
	}
	for _, service := range s.Test.Services {
		if !slices.Contains(s.reached, service.Name) {
			s.result.Unreached = append(s.result.Unreached, service.Name)
		}
	}
	s.result.Complete, s.result.Exhaustive = complete && s.Result.Problems == nil, s.Exhaustive
	if s.describe(); complete && s.reached == nil && s.Result.Problems == nil {
		s.Result.Reason = "no fault could fire: that takes a call outside the always steps, to an address from a reference such as ${db.url}"
	}
}

func (s *subject) undecided(title, detail string) {
	problem := event.Quoted(s.Test.Pos.Errorf("%s", title))[0]
	problem.Detail, problem.Aborts = detail, true
	s.Result.Problems = append(s.Result.Problems, problem)
}
