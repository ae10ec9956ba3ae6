// Package regress finds what a change alters, with no expectations written.
//
// Each test runs on the base, then in the working tree, then on the base
// again. What differs between the runs of the base is noise, and is masked;
// whatever else differs in the working tree is reported. The order matters: a
// clock that reads the same before and after also read so in between.
package regress

import (
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
)

// Noise may come out the same twice by chance, so the base runs again for as
// long as that explains some of a test's differences, but no more often than this.
const mostBaseRuns = 10

// Run compares the selected tests with options.Base, and returns the exit code. Names that match a pattern of ignore are left out.
func Run(ctx context.Context, options runner.Options, ignore []string, sink event.Sink) int {
	return runner.Compare(ctx, options, sink, func(ctx context.Context, c *runner.Comparison) error {
		d := &diff{Comparison: c, name: options.Base, jobs: options.Jobs, ignore: ignore}
		return d.run(ctx)
	})
}

type diff struct {
	*runner.Comparison
	name   string // of the base
	jobs   int
	ignore ignored
}

// trial is the runs of one test.
type trial struct {
	test  *spec.Test // nil for the files that all tests wrote
	base  runner.Subject
	today *runner.Observation
	bases []*runner.Observation

	verdict
	seconds float64
}

func (d *diff) run(ctx context.Context) error {
	hearEverything(slices.Concat(d.Base, d.Today))
	var passes [3][]*runner.Observation
	var written [3]*runner.Observation
	for i, subjects := range [][]runner.Subject{d.Base, d.Today, d.Base} {
		before, err := d.scanProjects(subjects), error(nil)
		if passes[i], err = d.Observe(ctx, []string{"running " + d.name, "running the working tree"}[i%2], subjects, d.noteState); err != nil {
			return err
		}
		if written[i], err = d.noteWritten(ctx, subjects, before); err != nil {
			return err
		}
	}
	var open []*trial
	for i, s := range d.Today {
		open = append(open, &trial{test: s.Test, base: d.Base[i], today: passes[1][i], bases: []*runner.Observation{passes[0][i], passes[2][i]}})
	}
	all := slices.Clone(open)
	if files := filesTrial(written); files != nil {
		open, all = append(open, files), append(all, files)
	}
	for open != nil {
		var err error
		if open, err = d.judgeAll(ctx, open); err == nil && open != nil {
			err = d.rerun(ctx, open)
		}
		if err != nil {
			return err
		}
	}
	for i, test := range d.Skipped {
		d.Finish(&event.Result{Test: describe(test, len(all)+i), Verdict: event.Skipped, Reason: test.Skip})
	}
	shown := map[[2]string]string{}
	for i, t := range all {
		t.abridge(shown)
		d.Finish(d.result(t, i))
	}
	return nil
}

// judgeAll returns the trials that another run of the base may explain.
func (d *diff) judgeAll(ctx context.Context, trials []*trial) (open []*trial, _ error) {
	var group errgroup.Group
	group.SetLimit(d.jobs)
	settled := make([]bool, len(trials))
	for i, t := range trials {
		group.Go(func() error {
			start, before := time.Now(), t.differences
			t.verdict = d.judge(ctx, t)
			t.seconds += time.Since(start).Seconds()
			settled[i] = t.differences == 0 || t.test == nil || len(t.bases) > 2 && t.differences >= before || len(t.bases) == mostBaseRuns
			return context.Cause(ctx)
		})
	}
	err := group.Wait()
	for i, t := range trials {
		if !settled[i] {
			open = append(open, t)
			continue
		}
		for _, o := range append(t.bases, t.today) {
			o.Close()
		}
	}
	return open, err
}

func (d *diff) rerun(ctx context.Context, trials []*trial) error {
	subjects := make([]runner.Subject, len(trials))
	for i, t := range trials {
		subjects[i] = t.base
	}
	seen, err := d.Observe(ctx, "confirming on "+d.name, subjects, d.noteState)
	for i, o := range seen {
		trials[i].bases = append(trials[i].bases, o)
	}
	return err
}

// abridge leaves out what an earlier test has shown: a change of the schema, or of its first rows, is one in every test.
func (t *trial) abridge(shown map[[2]string]string) {
	for i, p := range t.problems {
		switch key := [2]string{p.Title, p.Detail}; {
		case p.Shared || p.Detail == "" || t.test == nil:
		case shown[key] == "":
			shown[key] = t.test.Name
		case shown[key] != t.test.Name:
			t.problems[i].Detail = "The same as in " + strconv.Quote(shown[key]) + "."
		}
	}
}

func describe(test *spec.Test, index int) event.Test {
	return event.Test{Index: index, File: diag.Rel(test.File.Path), Line: test.Pos.Line, Name: test.Name, Tags: test.Tags}
}

func (d *diff) result(t *trial, index int) *event.Result {
	result := &event.Result{Verdict: event.Passed, Seconds: t.seconds, Problems: t.problems, Masked: t.masked}
	if t.test == nil {
		result.Test = event.Test{Index: index, File: diag.Rel(d.Today[0].Project.Dir), Name: "the files that the tests write in the project"}
	} else if result.Test = describe(t.test, index); t.problems != nil {
		result.Rerun = d.Rerun(t.test)
	}
	if t.differences > 0 {
		result.Verdict = event.Failed
	} else if t.problems != nil {
		result.Verdict = event.Aborted
	}
	return result
}
