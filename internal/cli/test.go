package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/up"
)

// reportFile is a report that is written at the end of a run.
type reportFile struct {
	flag, format string
	write        func(*report.Run, io.Writer) error

	path string
	file *os.File
}

func reportFiles() []*reportFile {
	return []*reportFile{
		{flag: "json", format: "JSON", write: (*report.Run).JSON},
		{flag: "junit", format: "JUnit XML", write: (*report.Run).JUnit},
		{flag: "html", format: "HTML", write: (*report.Run).HTML},
	}
}

// isRecordValue reports whether a path is what --record leaves behind when its = is missing.
func isRecordValue(path string) bool {
	_, err := os.Stat(path)
	return err != nil && (path == runner.RecordAll || path == runner.RecordStale)
}

func testCommand() *cobra.Command {
	var options runner.Options
	var watching, reuse bool
	var spread spreading
	reports := reportFiles()
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run tests",
		Long: "Run the named test files, and the *.trial.yaml files under the named folders.\n\n" +
			"Exits with 0 if all passed, 1 if any failed, 2 for bad usage or a bad file, and 3 if some could not be judged.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			options.Paths = orHere(paths)
			switch {
			case options.Jobs < 1 || options.Jobs > 1024:
				return errors.New("-j takes a number from 1 to 1024")
			case options.Repeat < 1 || options.Repeat > 1_000_000:
				return errors.New("--repeat takes a number from 1 to 1000000")
			case options.Update && options.Repeat > 1:
				return errors.New("--update and --repeat do not go together")
			case !slices.Contains([]string{"", runner.RecordAll, runner.RecordStale}, options.Record),
				options.Record == runner.RecordAll && slices.ContainsFunc(paths, isRecordValue):
				return errors.New("write --record, or --record=stale")
			}
			reports, err := chosenReports(reports)
			switch err = cmp.Or(err, spread.check(cmd)); {
			case err != nil:
				return err
			case watching:
				return watchTests(cmd.Context(), options)
			case reuse:
				return runTests(cmd.Context(), runInUp, options, reports)
			}
			return spread.run(cmd, options, reports)
		},
	}
	addSelection(cmd, &options.Selection)
	flags := cmd.Flags()
	flags.BoolVar(&options.Failed, "failed", false, "only tests that did not pass when they last ran")
	flags.IntVarP(&options.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "run `n` tests at once")
	flags.BoolVar(&options.FailFast, "fail-fast", false, "start no more tests after one that does not pass")
	flags.IntVar(&options.Repeat, "repeat", 1, "run each test `n` times")
	flags.BoolVar(&options.Update, "update", false, "rewrite rows and golden files with what the tests find")
	flags.StringVar(&options.Record, "record", "", "call the upstreams of recordings, and save what they answer; `which` is all or stale")
	flags.Lookup("record").NoOptDefVal = runner.RecordAll
	flags.BoolVar(&options.Trace, "trace", false, "show each test's calls between services, in order")
	flags.BoolVar(&options.Whole, "no-prune", false, "start every service, whatever seatrial prune has learned")
	flags.StringVar(&options.Base, "base", os.Getenv("SEATRIAL_BASE"), "the git `revision`, or the binary, that \"oracle: base\" stands for")
	flags.BoolVar(&options.Sealed, "sealed", false, "refuse to run where sandboxes cannot be sealed")
	flags.BoolVar(&watching, "watch", false, "after each change, rebuild and run the tests that it affects")
	flags.BoolVar(&reuse, "reuse", false, "use the warm environments of seatrial up")
	addReports(cmd, reports)
	spread.addFlags(cmd)
	// Under --watch, a file that a run writes would be a change.
	for _, other := range []string{"reuse", "update", "record", "failed", "json", "junit", "html"} {
		cmd.MarkFlagsMutuallyExclusive("watch", other)
	}
	cmd.MarkFlagsMutuallyExclusive("reuse", "record")
	return cmd
}

// runFunc runs tests somewhere, and returns their exit code.
type runFunc func(context.Context, runner.Options, event.Sink) int

func runInUp(ctx context.Context, options runner.Options, sink event.Sink) int {
	return up.Run(ctx, projectsOf(options.Paths)[0], options, sink)
}

// projectsOf returns the folder of the project that holds each path.
func projectsOf(paths []string) (dirs []string) {
	for _, path := range paths {
		dir, isDir, _ := spec.Locate(path)
		if !isDir {
			dir = filepath.Dir(dir)
		}
		dir, _ = spec.ProjectDir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

func runTests(ctx context.Context, run runFunc, options runner.Options, reports []*reportFile) error {
	return reporting(reports, func(console *os.File, gather event.Sink) int {
		live := report.NewConsole(console, os.Stderr)
		return run(ctx, options, func(e event.Event) {
			live.Emit(e)
			gather(e)
		})
	})
}

// reporting writes the reports of a run, which is told where it may print.
func reporting(reports []*reportFile, run func(console *os.File, gather event.Sink) int) error {
	reports, err := chosenReports(reports)
	if err != nil {
		return err
	}
	console := os.Stdout
	for _, r := range reports {
		if err := r.open(); err != nil {
			return fmt.Errorf("--%s: %w", r.flag, err)
		}
		if r.file == os.Stdout {
			console = os.Stderr
		}
	}
	gathered := report.NewRun()
	code := run(console, func(e event.Event) {
		if len(reports) > 0 {
			gathered.Emit(e)
		}
	})
	var errs []error
	for _, r := range reports {
		buffer := bufio.NewWriter(r.file)
		errs = append(errs, r.write(gathered, buffer), buffer.Flush(), r.file.Close())
	}
	if err := errors.Join(errs...); err != nil && code == event.ExitPassed {
		return exit{event.ExitUndecided, err}
	} else if code != event.ExitPassed {
		return exit{code, err}
	}
	return nil
}

// isReport reports whether a path holds nothing but, perhaps, an earlier report.
func isReport(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || slices.Contains([]string{".json", ".xml"}, filepath.Ext(path)) {
		return true
	}
	text, _ := os.ReadFile(path)
	return bytes.HasPrefix(text, []byte("<?xml")) || bytes.HasPrefix(text, []byte("{\n  \"format\"")) || report.IsHTML(text)
}

// open comes before the run, so that a bad path costs nothing and no older report is left to be taken for this one.
func (r *reportFile) open() (err error) {
	switch ext := filepath.Ext(r.path); {
	case r.path == "-":
		r.file = os.Stdout
		return nil
	case ext == ".yaml" || ext == ".yml" || !isReport(r.path):
		return fmt.Errorf("this would overwrite %s, which is not a report", r.path)
	}
	if err := os.MkdirAll(filepath.Dir(r.path), 0o755); err != nil {
		return err
	}
	r.file, err = os.Create(r.path)
	return err
}
