package stress

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/step"
)

// run is the test at one speed.
type run struct {
	event.StressRun
	series   *series
	spools   []*spool // for each output
	problems []event.Problem
}

func (s *series) newRun(speed float64) *run {
	s.planned = s.planned[min(1, len(s.planned)):]
	return &run{Speed: speed, series: s}
}

func (r *run) run(ctx context.Context, keep bool) error {
	s := r.series
	for _, output := range s.Outputs {
		spool, err := newSpool(s.Scratch, output.Source)
		if err != nil {
			return err
		}
		r.spools = append(r.spools, spool)
	}
	return s.Once(ctx, keep, func(trial *step.Trial) error {
		o := newObserver(r, trial.Env)
		defer o.close()
		if err := o.listen(ctx); err != nil {
			return err
		}
		trial.Observer = o
		stop := r.showProgress(o)
		err := trial.Run(ctx, s.Test.Steps)
		if stop(); err != nil {
			return err
		}
		r.problems = trial.Problems
		r.judge(ctx, o)
		for i := range r.problems {
			r.problems[i].Title = "at " + name(r.Speed) + ", " + r.problems[i].Title
		}
		trial.Problems, r.Verdict = r.problems, runner.VerdictOf(r.problems)
		s.Result.Stress.Runs = append(s.Result.Stress.Runs, r.StressRun)
		return nil
	})
}

func (r *run) showProgress(o *observer) (stop func()) {
	s, label, done := r.series, name(r.Speed), make(chan struct{})
	if r.Baseline {
		label = "baseline at 1x"
	}
	var later time.Duration
	for _, speed := range s.planned {
		later += s.feed.Length(speed) + s.Settle
	}
	go func() {
		for end := time.Now().Add(s.feed.Length(r.Speed) + s.Settle); ; {
			select {
			case <-done:
				return
			case <-time.After(500 * time.Millisecond):
				s.Report(event.Progress{Label: label, Sent: o.sentSoFar(), Messages: s.feed.Messages, Left: (max(time.Until(end), 0) + later).Seconds()})
			}
		}
	}()
	return func() {
		done <- struct{}{}
		s.Report(event.Progress{Label: label + ": comparing"})
	}
}

func (r *run) note(pos diag.Pos, aborts bool, title, note, detail string) {
	problem := event.Problem{Pos: pos, Title: title, Note: note, Detail: detail, Aborts: aborts}
	if file := r.series.Test.File; pos.File == r.series.Test.Pos.File {
		problem.Source = []event.Line{{Number: pos.Line, Text: file.Line(pos.Line)}}
	}
	r.problems = append(r.problems, problem)
}

func (r *run) fail(pos diag.Pos, title, note, detail string) { r.note(pos, false, title, note, detail) }

func (r *run) undecided(pos diag.Pos, title, note, detail string) {
	r.note(pos, true, title, note, detail)
}

func (r *run) judge(ctx context.Context, o *observer) {
	stepsPassed := len(r.problems) == 0
	blind := o.finish(ctx, stepsPassed)
	o.summarize(&r.StressRun)
	if !stepsPassed && !o.sentAll() {
		return
	} else if blind != nil {
		r.undecided(r.series.Pos, "the outputs could not all be seen", "", blind.Error())
		return
	}
	r.judgeIntake(o)
	if stepsPassed { // or else the system was not waited for
		r.judgeLatency(o)
		r.compare(ctx)
	}
	// A baseline that was a little late is as good as any.
	if behind := r.behind(o); behind != "" && (!r.Baseline || r.problems != nil) {
		for i := range r.problems {
			r.problems[i].Aborts = true
		}
		r.undecided(r.series.Pos, "Seatrial could not keep the pace, so the verdict is undecided", fmt.Sprintf("reached %.2fx", r.Reached),
			behind+"\nUse a machine that is faster or less busy or, if so much does not matter, give the stress block a wider slack.")
		slices.Reverse(r.problems)
	}
}

// slack is how late a replay may be and still count as on time.
func (r *run) slack(length time.Duration) time.Duration {
	if given := r.series.Slack; given > 0 {
		return given
	}
	return min(max(length/20, 2*time.Millisecond), 50*time.Millisecond)
}

// behind says how Seatrial itself fell behind, if it did.
func (r *run) behind(o *observer) string {
	for _, w := range o.replays {
		length := w.outcome.Length(r.Speed)
		slack, p99 := r.slack(length), w.lag.at(99)
		if end := w.outcome.Lag; p99 > slack || w.lag.max > 10*slack || end > slack || end > length/2 && r.series.Slack == 0 {
			return fmt.Sprintf("In a feed of %s, with a slack of %s, its messages were %s late at p99, %s at most and %s at the end.",
				brief(length), brief(slack), brief(p99), brief(w.lag.max), brief(end))
		}
	}
	return ""
}

// judgeIntake fails a system that did not take its input at the speed.
func (r *run) judgeIntake(o *observer) {
	for _, w := range o.replays {
		length := w.outcome.Length(r.Speed)
		if sent := w.outcome.Sent; sent < w.outcome.Messages {
			r.fail(w.step.Pos, "the system stopped taking its input", fmt.Sprintf("after %d of %d messages", sent, w.outcome.Messages), "")
		} else if held := w.outcome.Took - length - w.outcome.Lag; held > max(r.slack(length), length/20) {
			detail := fmt.Sprintf("It held the feed back by %s in all, so that took %s and not %s.", brief(held), brief(w.outcome.Took), brief(length))
			if f := w.step.Feed; f != nil && f.HTTP != nil {
				detail += "\nA request waits for the answer to the one before it, unless the step's key tells them apart."
			}
			r.fail(w.step.Pos, "the system did not take its input fast enough", fmt.Sprintf("reached %.2fx", w.reached()), detail)
		}
	}
}

func (r *run) compare(ctx context.Context) {
	if r.Baseline {
		return
	}
	for i, b := range r.series.baselines {
		d, err := b.compare(ctx, r.spools[i], r.series.Scratch, r.inFeedTime(r.series.Settle))
		if err != nil {
			r.undecided(b.Pos, b.Name+" could not be compared", "", err.Error())
			continue
		}
		r.Missing, r.Extra, r.Changed, r.Unstable = r.Missing+d.missing, r.Extra+d.extra, r.Changed+d.changed, r.Unstable+b.unstable
		if d.missing+d.extra+d.changed > 0 {
			r.fail(b.Pos, b.Name+" differs from the baseline", fmt.Sprintf("%d missing, %d extra and %d changed, of %d", d.missing, d.extra, d.changed, b.judged), d.explain(ctx))
		}
	}
}

// brief rounds a time to about three digits.
func brief(d time.Duration) string {
	unit := time.Nanosecond
	for unit < time.Second && d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}
