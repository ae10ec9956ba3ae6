package step

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/sink"
	"github.com/seatrial/seatrial/internal/spec"
)

// An Observer sets the speed of a test's paced slices, and hears how they go. It is safe for concurrent use.
type Observer interface {
	Speed() float64

	// ID returns the field that identifies the requests on a topic, or nil.
	ID(topic string) *feed.Field

	// Watch is called for each replay, with its step.
	Watch(*spec.Step) Watcher

	// Respond takes what came back where a feed went. due is when its request was, if that is known.
	Respond(response *feed.Message, due time.Time)

	// Settle returns once the system has done with what it was fed.
	Settle(context.Context)
}

// A Watcher hears of one replay, and last of how it ended.
type Watcher interface {
	feed.Watcher
	Ended(feed.Outcome)
}

// flows is what goes on from step to step: feeds, and the listening to buses.
type flows struct {
	ctx        context.Context
	cancel     context.CancelCauseFunc
	journals   map[string]*bus.Journal // of the buses that keep none themselves
	background []*replay
	unended    []*sink.LineWriter
	closers    []func()
}

var errTestOver = errors.New("the test is over")

// openFlows returns the steps to run: none, if a bus cannot be listened to.
func (t *Trial) openFlows(ctx context.Context, steps []*spec.Step) []*spec.Step {
	t.flows = flows{journals: map[string]*bus.Journal{}}
	t.flows.ctx, t.flows.cancel = context.WithCancelCause(ctx)
	for _, t.step = range steps {
		read := t.step.Messages
		if read == nil || t.journal(read.On) != nil {
			continue
		}
		s, journal := t.Env.Service(read.On), new(bus.Journal)
		t.flows.journals[read.On], t.flows.closers = journal, append(t.flows.closers, journal.Close)
		if err := journal.Listen(ctx, t.Env.Broker(read.On), s.Bus.Read, s.Kind != spec.External); err != nil {
			t.abort(t.step.Pos, err)
			return nil
		}
	}
	return steps
}

func (t *Trial) journal(name string) *bus.Journal {
	if own := t.Env.Service(name).Journal(); own != nil {
		return own
	}
	return t.flows.journals[name]
}

// closeFlows ends the feeds in the background. Under stress it waits for them, and for the system.
func (t *Trial) closeFlows() {
	if t.Observer == nil || len(t.Problems) > 0 {
		t.flows.cancel(errTestOver)
	}
	last := t.step
	for _, r := range t.flows.background {
		<-r.done
		t.step = r.step
		t.conclude(r)
	}
	for _, lines := range t.flows.unended {
		lines.Flush()
	}
	if t.step = last; t.Observer != nil && len(t.Problems) == 0 {
		t.Observer.Settle(t.flows.ctx)
	}
	t.flows.cancel(errTestOver)
	for _, closer := range t.flows.closers {
		closer()
	}
}

// observes reports whether the observer sets the slice's speed.
func (t *Trial) observes(s *feed.Slice) bool {
	return t.Observer != nil && slices.Contains(t.Test.Paced(), s)
}

func (t *Trial) speedOf(s *feed.Slice) float64 {
	if t.observes(s) {
		return t.Observer.Speed()
	} else if t.choosesRequests() {
		return 0
	}
	return s.Speed
}

// pacedTime is how long the paced slices take, which a test gets on top of the usual timeout.
func (t *Trial) pacedTime(steps []*spec.Step) (total time.Duration) {
	for _, step := range steps {
		if s := step.Slice(); s != nil && s.Replayed && !t.Test.OwnTimeout {
			survey, _ := t.Slices.Survey(s) // the step reports an error
			total += survey.Length(t.speedOf(s))
		}
	}
	return total
}
