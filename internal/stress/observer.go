package stress

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// observer watches what goes into a system and what comes out, in one run. It is a [step.Observer].
type observer struct {
	run *run
	env *env.Environment
	ears

	mu       sync.Mutex
	start    time.Time // of the first replay
	replays  []*replay
	sent     int64
	results  int64
	heard    time.Time // when the last result came
	timeline timeline
	requests requests
}

func newObserver(r *run, e *env.Environment) *observer {
	o := &observer{run: r, env: e, requests: newRequests(r.series.Latency)}
	o.timeline.width = max(r.series.feed.Length(r.Speed)/intervals, time.Millisecond) + 1
	return o
}

func (r *run) inFeedTime(d time.Duration) feed.Time { return feed.Time(min(float64(d)*r.Speed, 1<<61)) }

// offset is how far into the feed the run is at a time. It needs the lock.
func (o *observer) offset(at time.Time) feed.Time {
	if o.start.IsZero() {
		return 0
	}
	return o.run.inFeedTime(at.Sub(o.start))
}

func (o *observer) judges(due time.Time) bool {
	// Scaling there and back may lose a few nanoseconds.
	return o.offset(due.Add(1)) >= feed.Time(o.run.series.Warmup)
}

func (o *observer) Speed() float64 { return o.run.Speed }

func (o *observer) ID(topic string) *feed.Field {
	l := o.run.series.Latency
	if l == nil || l.To == nil {
		return nil
	}
	fits := l.Topic == "" || l.Topic == topic || slices.ContainsFunc(o.env.Services, func(s *env.Service) bool { return s.Bus != nil && s.Bus.Kind.Matches(l.Topic, topic) })
	if fits {
		return &l.FromID
	}
	return nil
}

func (o *observer) Watch(s *spec.Step) step.Watcher {
	w := &replay{observer: o, step: s, lag: newHistogram()}
	if f := s.Feed; f != nil && f.Bus != "" {
		w.kind, w.outputs = o.env.Service(f.Bus).Bus.Kind, o.topics[f.Bus]
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.replays = append(o.replays, w)
	return w
}

// replay is what is known of one feed. It is a [step.Watcher].
type replay struct {
	*observer
	step    *spec.Step
	kind    bus.Kind
	outputs []string // on its bus
	checked string   // the last topic that was none of them
	lag     histogram
	outcome feed.Outcome
}

func (w *replay) Began(start time.Time, _ feed.Survey) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.start.IsZero() {
		w.start = start
	}
}

func (w *replay) Sending(m *feed.Message, due time.Time, lag time.Duration) error {
	if m.Topic != w.checked && w.kind.Filter(w.outputs)(m.Topic) {
		return fmt.Errorf("the feed sends to %s, which is an output, so it would give the answers itself; choose the inputs with topics", m.Topic)
	}
	w.checked = m.Topic
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent++
	w.lag.add(lag)
	w.timeline.at(time.Since(w.start)).sent++
	if m.ID != "" {
		w.requests.ask(m.ID, due, w.judges(due))
	}
	return nil
}

func (w *replay) Ended(outcome feed.Outcome) { w.outcome = outcome }

func (w *replay) reached() float64 {
	if w.outcome.Took <= 0 {
		return 0
	}
	return float64(w.outcome.Length(1)) / float64(w.outcome.Took)
}

func (o *observer) sentSoFar() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sent
}

func (o *observer) sentAll() bool { return o.sent == o.run.series.feed.Messages && o.sent > 0 }

func (o *observer) Respond(response *feed.Message, due time.Time) {
	o.receive(func(s *spec.Source) bool { return s.On == "" && s.Address == nil }, response, due)
}

// receive takes a message from the sources that fit.
func (o *observer) receive(fits func(*spec.Source) bool, m *feed.Message, due time.Time) {
	now := time.Now()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.deaf {
		return
	}
	heard, latency := false, time.Duration(0)
	for _, spool := range o.run.spools {
		if fits(&spool.source) {
			spool.add(m, o.offset(now))
			heard = true
		}
	}
	switch l := o.run.series.Latency; {
	case l == nil:
	case l.To == nil && !due.IsZero():
		heard, latency = true, o.requests.measure(now.Sub(due), o.judges(due))
	case l.To != nil && fits(l.To):
		answer, _ := decode(l.To, m)
		heard, latency = true, o.requests.answer(feed.Text(l.ToID.In(answer)), now)
	}
	if heard {
		o.results, o.heard = o.results+1, now
	}
	if heard && !o.start.IsZero() {
		interval := o.timeline.at(now.Sub(o.start))
		interval.results, interval.latency = interval.results+1, max(interval.latency, latency)
	}
}

// Settle waits until the outputs have been silent for a while: longer, if some are still owed.
func (o *observer) Settle(ctx context.Context) {
	s, fed := o.run.series, time.Now()
	if len(s.Outputs) == 0 && (s.Latency == nil || s.Latency.To == nil) {
		return
	}
	for ctx.Err() == nil {
		time.Sleep(min(s.Settle/4, 50*time.Millisecond))
		o.pollRows(ctx)
		o.mu.Lock()
		quiet, patience := min(time.Since(fed), time.Since(o.heard)), s.Settle
		if o.owed() {
			patience = 3*s.Settle + o.requests.longest
		}
		o.mu.Unlock()
		if quiet >= patience {
			return
		}
	}
}

// owed needs the lock.
func (o *observer) owed() bool {
	for i, spool := range o.run.spools {
		if runs := o.run.series.baselines[i].runs; spool.count == 0 || len(runs) > 0 && spool.count < runs[0].count {
			return true
		}
	}
	return o.requests.unanswered > 0
}

func (o *observer) summarize(r *event.StressRun) {
	r.Sent, r.Results, r.Intervals = o.sent, o.results, o.timeline.rates()
	lag := newHistogram()
	for _, w := range o.replays {
		if reached := w.reached(); reached > 0 && (r.Reached == 0 || reached < r.Reached) {
			r.Reached = reached
		}
		r.Seconds += w.outcome.Took.Seconds()
		lag.Merge(w.lag.Histogram)
		lag.max = max(lag.max, w.lag.max)
	}
	if r.Lag = lag.spread(); o.run.series.Latency != nil {
		r.Latency, r.Late, r.Unanswered = new(o.requests.latency.spread()), o.requests.late, o.requests.unanswered
	}
}
