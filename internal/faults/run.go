package faults

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/faults/lineage"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/inject"
)

// Past so many sites in one run, the calls on an edge count as one site.
const mostSites = 500

// run is the test, once, under some faults.
type run struct {
	lineage.Outcome
	problems  []event.Problem
	violation *event.Problem
	took      time.Duration
	shapes    map[lineage.Site]bool // of its calls
}

// witness notes the calls of a run.
type witness struct {
	*subject
	faults map[*spec.Fault]lineage.Fault

	noting sync.Mutex
	run    *run // nil once it is over
	places map[lineage.Site]int
}

func (w *witness) saw(call *tap.Call, met *spec.Fault) {
	w.noting.Lock()
	defer w.noting.Unlock()
	r := w.run
	if r == nil || !w.mayBreak(call.To) {
		return
	}
	site := lineage.Site{To: call.To, From: call.From}
	if len(w.places) < mostSites {
		site.Route = w.steady(site, inject.RouteOf(call))
	}
	if _, known := w.places[site]; !known {
		w.places[site], r.Calls = len(r.Calls), append(r.Calls, lineage.Calls{Site: site, Messages: call.IsMessage()})
		r.shapes[lineage.Site{To: call.To, From: call.From, Route: inject.ShapeOf(call)}] = true
	}
	r.Calls[w.places[site]].Count++
	if f, ours := w.faults[met]; ours && !slices.Contains(r.Fired, f) {
		r.Fired = append(r.Fired, f)
	}
}

// next returns what has been seen since the last time.
func (w *witness) next(r *run) *run {
	w.noting.Lock()
	defer w.noting.Unlock()
	if w.places = map[lineage.Site]int{}; r != nil {
		r.shapes = map[lineage.Site]bool{}
	}
	w.run, r = r, w.run
	return r
}

func specOf(f lineage.Fault) *spec.Fault {
	fault := &spec.Fault{To: f.To, From: f.From, Route: f.Route, Kind: f.Kind, Delay: spec.DefaultDelay, Lasting: true}
	if f.Call > 0 {
		fault.Calls = []int{f.Call}
	}
	return fault
}

// trial is how one run differs from the test as it is written.
type trial struct {
	faults  lineage.Set
	keep    bool          // the evidence, if it fails
	usual   time.Duration // that a clean run takes
	prepare func(*step.Experiment, *witness)
}

func (s *subject) run(ctx context.Context, t trial) (*run, error) {
	seat, err := s.seats.take(ctx)
	if err != nil {
		return nil, err
	}
	defer seat.leave()
	w := &witness{subject: s, faults: map[*spec.Fault]lineage.Fault{}}
	experiment := &step.Experiment{Saw: w.saw}
	for _, f := range t.faults {
		fault := specOf(f)
		w.faults[fault], experiment.Faults = f, append(experiment.Faults, fault)
	}
	t.prepare(experiment, w)
	var r *run
	s.Expect(1)
	err = s.Once(ctx, t.keep, func(trial *step.Trial) error {
		if trial.Experiment = experiment; t.faults != nil && s.Timeout > 0 {
			trial.Test = new(*trial.Test)
			trial.Test.Timeout = s.Timeout
		}
		seat.begin(t.usual)
		w.next(&run{})
		start := time.Now()
		err := trial.Run(ctx, s.Test.Steps)
		r = w.next(nil)
		r.took, r.problems, r.Broke, r.Violated = time.Since(start), trial.Problems, trial.Problems != nil, trial.Violation != nil
		r.violation = trial.Violation
		return err
	})
	if err != nil {
		return nil, err
	}
	s.note(r, t.faults == nil)
	return r, nil
}

// note adds a run to the counts and to the call graph.
func (s *subject) note(r *run, clean bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range r.Calls {
		s.messages = s.messages || c.Messages
		if i := slices.IndexFunc(s.result.Graph, func(e event.CallEdge) bool { return e.From == c.From && e.To == c.To }); i < 0 {
			s.result.Graph = append(s.result.Graph, event.CallEdge{From: c.From, To: c.To, Fallback: !clean})
		} else if clean {
			s.result.Graph[i].Fallback = false
		}
	}
	for _, f := range r.Fired {
		if !slices.Contains(s.reached, f.To) {
			s.reached = append(s.reached, f.To)
		}
	}
	s.result.Runs++
	s.Report(event.Progress{Label: diag.Count(s.result.Experiments, "experiment")})
}
