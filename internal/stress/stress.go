// Package stress finds out whether a system is still right, and on time, when its input comes faster.
//
// It runs the ordinary test once for each speed, and compares the outputs with
// a baseline: captured ones, or two runs at 1x. Outputs go to disk and are
// compared in parts, so a day's run takes no more memory than a minute's. A
// run that Seatrial itself could not pace or observe is undecided, never judged.
package stress

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
)

// Mode is a [runner.Mode].
type Mode struct {
	Speeds    []float64
	FindLimit bool // from the first speed
}

func name(speed float64) string { return strconv.FormatFloat(speed, 'f', -1, 64) + "x" }

// Command implements [runner.Mode].
func (m Mode) Command() (string, []string) {
	var speeds []string
	for _, speed := range m.Speeds {
		speeds = append(speeds, strings.TrimSuffix(name(speed), "x"))
	}
	flags := []string{"--speed", strings.Join(speeds, ",")}
	if m.FindLimit {
		flags = append(flags, "--find-limit")
	}
	return "stress", flags
}

// Admit returns the tests that have a stress block.
func (Mode) Admit(tests []*spec.Test) ([]*spec.Test, error) {
	if tests = slices.DeleteFunc(tests, func(t *spec.Test) bool { return t.Stress == nil }); len(tests) == 0 {
		return nil, errors.New("none of these tests has a stress block; to judge one by its own checks alone, add stress: {}")
	}
	var faults []error
	for _, test := range tests {
		if test.Skip == "" {
			faults = append(faults, test.Stress.Faults...)
			test.UnderStress()
		}
	}
	return tests, spec.JoinFaults(faults)
}

// series is the runs of one test.
type series struct {
	*runner.Series
	*spec.Stress
	feed      feed.Survey // of the paced slices together
	baselines []*baseline // for each output
	planned   []float64   // the speeds that are still to run
}

// Judge implements [runner.Mode].
func (m Mode) Judge(ctx context.Context, given *runner.Series) error {
	defer os.RemoveAll(given.Scratch)
	s := &series{Series: given, Stress: given.Test.Stress, planned: m.Speeds}
	s.Result.Stress = &event.Stress{}
	if err := s.survey(); err != nil {
		return err
	}
	if ok, err := s.findBaselines(ctx); !ok {
		return err
	}
	if m.FindLimit {
		return s.findLimit(ctx, m.Speeds[0])
	}
	for _, speed := range m.Speeds {
		r, err := s.runAt(ctx, speed, true)
		if err != nil {
			return err
		}
		s.Result.Problems = append(s.Result.Problems, r.problems...)
	}
	return nil
}

// survey adds up the slices as if they went one after another.
func (s *series) survey() error {
	for i, slice := range s.Test.Paced() {
		survey, err := s.Slices.Survey(slice)
		switch {
		case err != nil:
			return err
		case i == 0:
			s.feed = survey
		default:
			s.feed.Messages, s.feed.Last = s.feed.Messages+survey.Messages, s.feed.Last+survey.Last-survey.First
		}
	}
	switch length := s.feed.Length(1); {
	case s.feed.Messages == 0: // which the step reports
	case length == 0:
		return s.Pos.Errorf("the records of the feed all have the same time, so it has no speed")
	case s.Warmup >= length:
		return s.Pos.Errorf("the warmup of %s takes up the whole feed, which lasts %s", s.Warmup, length)
	}
	return nil
}

// findBaselines reports whether there is something sound to compare with.
func (s *series) findBaselines(ctx context.Context) (bool, error) {
	for _, output := range s.Outputs {
		s.baselines = append(s.baselines, &baseline{Output: output, warmup: feed.Time(s.Warmup)})
	}
	if len(s.Outputs) == 0 {
		return true, nil
	} else if s.Outputs[0].Baseline != nil {
		for _, b := range s.baselines {
			if err := s.loadCaptured(b); err != nil {
				return false, err
			}
		}
	} else if ok, err := s.runBaselines(ctx); !ok {
		return false, err
	}
	for _, b := range s.baselines {
		if err := b.study(ctx, s.Scratch); err != nil {
			return false, b.Pos.Errorf("%w", err)
		}
		for _, field := range b.noise {
			s.Result.Stress.Noise = append(s.Result.Stress.Noise, field+" in "+b.Name)
		}
	}
	return true, nil
}

func (s *series) runBaselines(ctx context.Context) (bool, error) {
	s.planned = append([]float64{1, 1}, s.planned...)
	for range 2 {
		r := s.newRun(1)
		r.Baseline = true
		if err := r.run(ctx, true); err != nil || r.problems != nil {
			s.Result.Problems = r.problems
			return false, err
		}
		for i, b := range s.baselines {
			b.runs = append(b.runs, r.spools[i])
		}
	}
	return true, nil
}

func (s *series) runAt(ctx context.Context, speed float64, keep bool) (*run, error) {
	r := s.newRun(speed)
	err := r.run(ctx, keep)
	for _, spool := range r.spools {
		spool.remove()
	}
	return r, err
}

// findLimit doubles the speed until a run does not pass, and then halves the gap down to a tenth.
func (s *series) findLimit(ctx context.Context, speed float64) error {
	const fastest = 1e9
	var above *run // the slowest that did not pass
	low, high := 0.0, math.Inf(1)
	for {
		s.planned = []float64{speed}
		r, err := s.runAt(ctx, speed, low == 0 && speed <= 1)
		switch {
		case err != nil:
			return err
		case r.Verdict == event.Passed:
			low = speed
		default:
			high, above = speed, r
		}
		if high <= 1.1*low || high <= 1 || low >= fastest {
			break
		}
		if speed = cmp.Or(threeDigits(math.Sqrt(low*high)), 1); above == nil {
			speed = 2 * low
		}
	}
	// Where the search ends for want of our own speed, the system's limit is not known.
	if s.Result.Stress.Limit = low; above != nil && (low == 0 || above.Verdict != event.Failed) {
		s.Result.Problems = above.problems
	}
	return nil
}

func threeDigits(speed float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(speed, 'g', 3, 64), 64)
	return rounded
}
