package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
)

// polling is the attempts at one step.
type polling struct {
	*Trial
	start    time.Time
	attempts int
	problems []event.Problem // of the last
	goOn     bool
	changed  time.Duration // when they last differed from those before
}

// poll repeats a step until it passes, and then for as long as it must hold.
func (t *Trial) poll(ctx context.Context) bool {
	// Only a result that has had its time is worth writing down.
	update := t.Update
	t.Update = false
	defer func() { t.Update = update }()
	p := polling{Trial: t, start: time.Now()}
	note := ""
	if within := t.step.Within; !p.untilPassing(ctx, within) {
		if update && ctx.Err() == nil {
			t.Update = true
			return t.attempt(ctx)
		}
		if note = fmt.Sprintf("Polled %s in %s; the result never changed.", diag.Count(p.attempts, "time"), within); p.changed > 0 {
			note = strings.Replace(note, "never changed", fmt.Sprintf("last changed at %.1fs", p.changed.Seconds()), 1)
		} else if within == 0 {
			note = ""
		}
	} else if passed := time.Now(); !p.whilePassing(ctx, t.step.Holds) {
		note = fmt.Sprintf("It passed, but held for only %s of %s.", time.Since(passed).Round(time.Millisecond), t.step.Holds)
	}
	if len(p.problems) > 0 {
		last := &p.problems[len(p.problems)-1]
		last.Detail = strings.Trim(last.Detail+"\n"+note, "\n")
	}
	t.Problems = append(t.Problems, p.problems...)
	return p.goOn
}

// try reports whether one attempt passes.
func (p *polling) try(ctx context.Context) bool {
	before := len(p.Problems)
	goOn := p.attempt(ctx)
	problems := slices.Clone(p.Problems[before:])
	if p.Problems = p.Problems[:before]; errors.Is(context.Cause(ctx), errWaitedOut) && p.attempts > 0 && !goOn {
		return false // the attempt before says more than one that was cut short
	}
	same := slices.EqualFunc(problems, p.problems, func(a, b event.Problem) bool { return a.Title == b.Title && a.Note == b.Note && a.Detail == b.Detail })
	if !same && p.attempts > 0 {
		p.changed = time.Since(p.start)
	}
	p.attempts, p.problems, p.goOn = p.attempts+1, problems, goOn
	return goOn && len(problems) == 0
}

var errWaitedOut = errors.New("the step's within is over")

func (p *polling) untilPassing(ctx context.Context, within time.Duration) bool {
	if within == 0 {
		return p.try(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, within, waitedOut{diag.Timeout(within)})
	defer cancel()
	for !p.try(ctx) {
		if !p.pause(ctx) {
			return false
		}
	}
	return true
}

// waitedOut is a timeout that is also [errWaitedOut].
type waitedOut struct{ diag.Timeout }

func (w waitedOut) Unwrap() []error { return []error{w.Timeout, errWaitedOut} }

func (p *polling) whilePassing(ctx context.Context, holds time.Duration) bool {
	for end := time.Now().Add(holds); time.Now().Before(end); {
		if p.pause(ctx); !p.try(ctx) {
			return false
		}
	}
	return true
}

// pause is short at first, as most things happen soon. It reports whether there is time left.
func (p *polling) pause(ctx context.Context) bool {
	select {
	case <-time.After(min(max(time.Since(p.start)/8, 2*time.Millisecond), 100*time.Millisecond)):
		return true
	case <-ctx.Done():
		return false
	}
}
