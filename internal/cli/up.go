package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/up"
)

func upCommand() *cobra.Command {
	var profile string
	var drills []string
	workspace := &runner.Workspace{}
	cmd := &cobra.Command{
		Use:   "up [PATH]",
		Short: "Start an environment, and print its addresses",
		Long:  "Start the services of the project, or of the test in PATH, and keep them running until Ctrl-C.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if workspace.Standby < 0 || workspace.Standby > 1024 {
				return errors.New("--pool takes a number from 0 to 1024")
			}
			workspace.Tapped = drills != nil
			return withEnvironment(cmd.Context(), workspace, orHere(args)[0], profile, func(system *runner.System, e *env.Environment) error {
				if err := drill(system, e, drills); err != nil {
					return err
				}
				return serve(cmd.Context(), workspace, system, e)
			})
		},
	}
	cmd.Flags().IntVar(&workspace.Standby, "pool", 1, "also keep `n` environments warm for test --reuse")
	cmd.Flags().StringArrayVar(&drills, "fault", nil, "break the calls that a `fault` names, as in 'to: payments, kind: error, customer: 7'")
	addProfile(cmd, &profile)
	return cmd
}

func drill(system *runner.System, e *env.Environment, texts []string) error {
	var faults []*spec.Fault
	for _, text := range texts {
		fault, err := system.ParseFault("--fault", text)
		if faults = append(faults, fault); err != nil {
			return err
		}
	}
	if faults != nil {
		e.Drill(faults)
	}
	return nil
}

// withEnvironment lends one environment, and then closes the workspace.
func withEnvironment(ctx context.Context, workspace *runner.Workspace, path, profile string, use func(*runner.System, *env.Environment) error) (err error) {
	defer func() {
		if closeErr := workspace.Close(); closeErr != nil && err == nil {
			err = exit{event.ExitUndecided, closeErr}
		}
	}()
	system, err := workspace.Open(ctx, path, profile, 1)
	if notStarted, ok := errors.AsType[runner.NotStarted](err); ok {
		return exit{event.ExitUndecided, notStarted.Unwrap()}
	} else if err != nil {
		return err
	}
	e, err := system.Lease(ctx)
	if err != nil {
		return exit{event.ExitUndecided, err}
	}
	defer e.Adopt()()
	if system.Unsealed != "" {
		fmt.Fprintln(os.Stderr, "unsealed:", system.Unsealed)
	}
	return use(system, e)
}

func serve(ctx context.Context, workspace *runner.Workspace, system *runner.System, e *env.Environment) error {
	listener, err := up.Listen(system.Project.Dir)
	if err != nil {
		return err
	}
	defer listener.Close()
	exposed, err := e.Expose(true)
	if err != nil {
		return exit{event.ExitUndecided, err}
	}
	defer exposed.Close()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, s := range e.Services {
		url := exposed.Field(s, "url")
		if s.Kind == spec.External {
			url = exposed.Field(s, "addr") + " (external)"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\n", s.Name, report.Printable(url))
	}
	_ = table.Flush()
	fmt.Println("Ready. Ctrl-C stops it.")

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive := e.Alive()
	defer context.AfterFunc(alive, func() { cancel(errInterrupted) })()
	if up.Serve(ctx, listener, workspace); alive.Err() != nil {
		return exit{event.ExitFailed, context.Cause(alive)}
	}
	return nil
}
