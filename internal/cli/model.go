package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/dedalus/depict"
	"github.com/seatrial/seatrial/internal/dedalus/lang"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/shell"
)

type modelOptions struct {
	files             []string
	bounds            dedalus.Bounds
	omit, crash       []string
	faults            []dedalus.Fault
	all, sweep, brute bool
	timeout           time.Duration
	out               string
	reports           []*reportFile
}

func modelCommand() *cobra.Command {
	o := modelOptions{reports: reportFiles()}
	cmd := &cobra.Command{
		Use:   "model FILE... --nodes a,b,c --eot N --eff N [--crashes N]",
		Short: "Check a protocol, written in Dedalus, against lost messages and crashes",
		Long: "Find the lost messages and crashes that break a protocol's invariant, or certify that none within the bounds do.\n\n" +
			"Exits with 0 if certified, 1 with a counterexample, 2 for bad usage or a bad file, and 3 if undecided or if nothing was checked.",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, files []string) error {
			o.files = files
			if err := o.complete(cmd.Flags().Changed); err != nil {
				return err
			}
			return o.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&o.bounds.Nodes, "nodes", nil, "the `names` of the nodes")
	flags.IntVar(&o.bounds.EOT, "eot", 0, "end of time: the `tick` at which the invariant is judged")
	flags.IntVar(&o.bounds.EFF, "eff", 0, "end of finite failures: the first `tick` at which no message is lost")
	flags.IntVar(&o.bounds.Crashes, "crashes", 0, "let up to `n` nodes crash")
	flags.BoolVar(&o.all, "all", false, "list every minimal counterexample")
	flags.BoolVar(&o.sweep, "sweep", false, "raise EOT and EFF together until there is a counterexample or the time is up")
	flags.StringArrayVar(&o.omit, "omit", nil, "replay one run, in which the messages of `from,to,tick` are lost; may be repeated")
	flags.StringArrayVar(&o.crash, "crash", nil, "replay one run, with a crash of `node,tick`; may be repeated")
	flags.BoolVar(&o.brute, "brute-force", false, "run each combination of faults in turn, with no solver")
	flags.DurationVar(&o.timeout, "timeout", 2*time.Minute, "give up after this `time`")
	flags.StringVar(&o.out, "out", defaultPictures, "draw a counterexample in this `folder`")
	addReports(cmd, o.reports)
	return cmd
}

// complete checks the flags, and fills in the bounds that a sweep or a replay implies.
func (o *modelOptions) complete(given func(flag string) bool) error {
	replay := o.omit != nil || o.crash != nil
	switch {
	case len(o.files) == 0:
		return errors.New("name the Dedalus files to check, as in seatrial model protocol.ded --nodes a,b,c --eot 6 --eff 3 --crashes 1")
	case !given("nodes"):
		return errors.New("name the nodes, as in --nodes a,b,c")
	case !o.sweep && !given("eot"):
		return errors.New("give the last tick with --eot, or use --sweep")
	case !o.sweep && !replay && !given("eff"):
		return errors.New("give the first tick at which no message is lost with --eff; with 0, none ever is")
	case replay && (o.all || o.sweep || o.brute):
		return errors.New("--omit and --crash replay one run, so they do not go with --all, --sweep or --brute-force")
	case o.brute && (o.all || o.sweep):
		return errors.New("--brute-force does not go with --all or --sweep")
	case o.timeout <= 0:
		return errors.New("--timeout takes a length of time, such as 30s")
	}
	const sweepFrom, recovery = 2, 2
	switch b := &o.bounds; {
	case given("eot") && given("eff"):
	case given("eff"):
		b.EOT = b.EFF + recovery
	case replay:
		b.EFF = b.EOT
	case given("eot"):
		b.EFF = max(b.EOT-recovery, 0)
	default:
		b.EOT, b.EFF = sweepFrom+recovery, sweepFrom
	}
	if replay && !given("crashes") {
		o.bounds.Crashes = min(len(o.crash), len(o.bounds.Nodes))
	}
	o.bounds.Nodes = trimEach(o.bounds.Nodes)
	return errors.Join(o.bounds.Validate(), o.readFaults("--omit", "FROM,TO,TICK", o.omit), o.readFaults("--crash", "NODE,TICK", o.crash))
}

func trimEach(words []string) []string {
	for i := range words {
		words[i] = strings.TrimSpace(words[i])
	}
	return words
}

func (o *modelOptions) readFaults(flag, form string, values []string) error {
	for _, value := range values {
		parts := trimEach(strings.Split(value, ","))
		last := len(parts) - 1
		tick, err := strconv.Atoi(parts[last])
		if err != nil || last != strings.Count(form, ",") || parts[last-1] == "" {
			return fmt.Errorf("%s takes %s, not %q", flag, form, value)
		}
		parts[last] = ""
		o.faults = append(o.faults, dedalus.Fault{From: parts[0], To: parts[1], Tick: tick})
	}
	return nil
}

func (o *modelOptions) check(ctx context.Context, program *lang.Program) (dedalus.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, diag.Timeout(o.timeout))
	defer cancel()
	switch {
	case o.faults != nil:
		return dedalus.Replay(ctx, program, o.bounds, o.faults)
	case o.brute:
		return dedalus.BruteForce(ctx, program, o.bounds)
	case o.sweep:
		return dedalus.Sweep(ctx, program, o.bounds, o.all)
	}
	return dedalus.Check(ctx, program, o.bounds, o.all)
}

func (o *modelOptions) run(ctx context.Context) error {
	return reporting(o.reports, func(console *os.File, gather event.Sink) int {
		start, summary := time.Now(), &event.Summary{}
		gather(event.Event{RunStarted: &event.Start{Format: event.Format, Command: shell.Join(append([]string{"model"}, o.files...)...), Tests: 1}})
		if result, err := o.judge(ctx, console); err != nil {
			summary.Exit, summary.Errors = event.ExitInvalid, event.Quoted(err)
			fmt.Fprint(os.Stderr, report.Errors(summary.Errors, report.HasColour(os.Stderr)))
		} else {
			result.Seconds = time.Since(start).Seconds()
			gather(event.Event{TestFinished: result})
			summary.Add(result.Verdict)
			summary.Conclude()
		}
		summary.Seconds = time.Since(start).Seconds()
		gather(event.Event{RunFinished: summary})
		return summary.Exit
	})
}

// judge prints the verdict, and returns it as that of a test.
func (o *modelOptions) judge(ctx context.Context, console io.Writer) (*event.Result, error) {
	program, err := lang.Load(o.files...)
	if err != nil {
		return nil, err
	}
	result, err := o.check(ctx, program)
	if err != nil {
		return nil, err
	}
	for _, warning := range result.Warnings {
		modelWarning(warning)
	}
	problem := event.Problem{Title: depict.Headline(result), Detail: depict.Evidence(result), Aborts: result.Verdict != dedalus.Counterexample}
	if !problem.Aborts && o.all {
		problem.Detail += "\n" + depict.All(result)
	}
	_, _ = fmt.Fprint(console, report.Printable(problem.Title+"\n\n"+problem.Detail))
	test := &event.Result{File: o.files[0], Name: result.Bounds.String()}
	switch result.Verdict {
	case dedalus.Certified, dedalus.Holds:
		test.Verdict, test.Reason = event.Passed, problem.Title
		return test, nil
	case dedalus.Counterexample:
		test.Rerun = depict.Replay(o.files, result)
		_, _ = fmt.Fprint(console, "\nReplay:   ", report.Printable(test.Rerun), "\n")
		if problem.Pictures, err = o.draw(ctx, console, program, result); err != nil {
			modelWarning(fmt.Errorf("not every picture was drawn: %w", err))
		}
	}
	test.Problems = []event.Problem{problem}
	test.Verdict = runner.VerdictOf(test.Problems)
	return test, nil
}

func modelWarning(err error) { fmt.Fprintln(os.Stderr, "warning:", report.Printable(err.Error())) }
