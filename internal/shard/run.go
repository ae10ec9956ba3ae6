package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
)

// Part is one shard of a suite.
type Part struct {
	Index, Count int
	Durations    Durations
}

// ParsePart reads "i/n".
func ParsePart(text string) (Part, error) {
	index, count, _ := strings.Cut(text, "/")
	i, badIndex := strconv.Atoi(strings.TrimSpace(index))
	n, badCount := strconv.Atoi(strings.TrimSpace(count))
	if badIndex != nil || badCount != nil || i < 1 || i > n || n > Most {
		return Part{}, fmt.Errorf("--shard takes i/n, with i from 1 to n and n up to %d, such as 2/8; got %q", Most, text)
	}
	return Part{Index: i, Count: n}, nil
}

var errEmpty = errors.New("the shard has no test")

// Run runs the shard's tests, and numbers them as the whole suite does.
func (p Part) Run(ctx context.Context, options runner.Options, sink event.Sink) (exit int) {
	about := &event.Shard{Index: p.Index, Count: p.Count}
	var own Indexes
	idle := false // it has nothing to run, but other shards do
	options.Choose = func(tests []*spec.Test) (chosen []*spec.Test, _ error) {
		suite := NewSuite(tests)
		shards := suite.Split(p.Count, p.Durations)
		about.Total, about.Suite, about.Split = len(tests)*options.Repeat, suite.hash(options.Repeat, options.Profile), cache.Key(fmt.Sprint(shards))
		own = shards[p.Index-1]
		for _, i := range own {
			chosen = append(chosen, suite.Tests[i])
		}
		runs := func(t *spec.Test) bool { return t.Skip == "" }
		if idle = slices.ContainsFunc(tests, runs) && !slices.ContainsFunc(chosen, runs); chosen == nil {
			return nil, errEmpty
		}
		return chosen, nil
	}
	runner.Run(ctx, options, func(e event.Event) {
		if e = own.Renumber(e, options.Repeat); e.RunFinished != nil {
			summary := *e.RunFinished
			if summary.Shard = about; about.Suite != "" && len(own) == 0 {
				summary.Errors, summary.Exit = nil, event.ExitUndecided
			}
			if idle && summary.Errors == nil {
				sink(event.Event{Time: e.Time, Note: fmt.Sprintf("shard %d/%d has nothing to run; the suite has %s", p.Index, p.Count, diag.Count(about.Total, "test"))})
				summary.Exit = event.ExitPassed
			}
			e.RunFinished, exit = &summary, summary.Exit
		}
		sink(e)
	})
	return exit
}

// Indexes is where each test of a run is in the whole suite.
type Indexes []int

// Renumber gives an event's test its index in the whole suite.
func (x Indexes) Renumber(e event.Event, repeat int) event.Event {
	renumber := func(test *event.Test) { test.Index = x[test.Index/repeat]*repeat + test.Index%repeat }
	if e.TestStarted != nil {
		e.TestStarted = new(*e.TestStarted)
		renumber(e.TestStarted)
	}
	if e.TestFinished != nil {
		e.TestFinished = new(*e.TestFinished)
		renumber(&e.TestFinished.Test)
	}
	return e
}
