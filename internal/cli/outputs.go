package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/notice"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
)

func addReports(cmd *cobra.Command, reports []*reportFile) {
	for _, r := range reports {
		cmd.Flags().StringVar(&r.path, r.flag, "", "write the run as "+r.format+" to this `file`; - is standard output")
	}
}

// chosenReports leaves out those that were given no file.
func chosenReports(reports []*reportFile) (chosen []*reportFile, _ error) {
	for _, r := range reports {
		if slices.ContainsFunc(chosen, func(other *reportFile) bool {
			return r.path != "" && filepath.Clean(other.path) == filepath.Clean(r.path)
		}) {
			return nil, errors.New("each report needs a file of its own")
		} else if r.path != "" {
			chosen = append(chosen, r)
		}
	}
	return chosen, nil
}

func addNotify(cmd *cobra.Command, notify *bool) {
	cmd.Flags().BoolVar(notify, "notify", false, "set the commit's status on GitHub, and mail its author")
}

// notifier sends only what GitHub Actions shows of a job, unless notify is set.
func notifier(path string, notify bool) notice.Notifier {
	n := notice.Notifier{Dir: ".", Warn: func(err error) { fmt.Fprint(os.Stderr, report.Errors(event.Quoted(err), false)) }}
	if !notify {
		return n
	}
	// A project that cannot be read is a result too, and its status can still be set.
	n.Notices = &spec.Notices{GitHub: &spec.GitHub{}}
	if project, _ := spec.LoadProject(path); project != nil {
		if n.Dir = project.Dir; project.Notices != nil {
			n.Notices = project.Notices
		}
	}
	return n
}

// noticing returns run, with its notices. A run that is only now starting is first said to be pending.
func noticing(run runFunc, n notice.Notifier, starting bool) runFunc {
	return func(ctx context.Context, options runner.Options, sink event.Sink) int {
		if starting {
			n.Pending(ctx)
		}
		return run(ctx, options, event.Cleaning(n.Follow(ctx, sink)))
	}
}

// outputs is where a command that runs no test itself sends a run.
type outputs struct {
	reports []*reportFile
	notify  bool
}

func addOutputs(cmd *cobra.Command) *outputs {
	o := &outputs{reports: reportFiles()}
	addReports(cmd, o.reports)
	addNotify(cmd, &o.notify)
	return o
}

func (o *outputs) show(ctx context.Context, run func(event.Sink) int) error {
	shown := func(_ context.Context, _ runner.Options, sink event.Sink) int { return run(sink) }
	return runTests(ctx, noticing(shown, notifier(".", o.notify), false), runner.Options{}, o.reports)
}
