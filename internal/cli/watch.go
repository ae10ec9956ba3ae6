package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/watch"
)

// watchTests goes on until Ctrl-C, and then exits as its last run of some test did.
func watchTests(ctx context.Context, options runner.Options) error {
	workspace := &runner.Workspace{Standby: options.Jobs, Prune: true}
	options.Affected = true
	roots := projectsOf(options.Paths)
	var last error
	watch.Loop(ctx, roots, func(changed []string) []string {
		if changed != nil {
			fmt.Printf("\nchanged: %s (%s)\n", report.Printable(diag.Rel(changed[0])), diag.Count(len(changed), "file"))
		}
		judged := false
		err := runTests(ctx, func(ctx context.Context, options runner.Options, sink event.Sink) int {
			return workspace.Run(ctx, options, func(e event.Event) {
				judged = judged || e.RunFinished != nil && (e.RunFinished.Total() > 0 || e.RunFinished.Errors != nil)
				sink(e)
			})
		}, options, nil)
		if judged {
			last = err
		} else {
			fmt.Println("no test is affected")
		}
		fmt.Println("watching for changes")
		return slices.Compact(slices.Sorted(slices.Values(append(workspace.Roots(), roots...))))
	})
	if err := workspace.Close(); err != nil {
		return exit{event.ExitUndecided, err}
	}
	return last
}
