package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cluster"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/inspect"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/service"
)

func inspectCommand() *cobra.Command {
	var name, database, sql, from, bucket string
	cmd := &cobra.Command{
		Use:   "inspect [TEST]",
		Short: "Open a SQL shell on the database of a failed test",
		Long:  "Open a SQL shell on a copy of the database that a test left when it last failed. TEST is its file or its name.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if from != "" {
				if err := fetchKept(cmd.Context(), from, bucket, orHere(args)[0], name); err != nil {
					return err
				}
			}
			target, err := inspect.Find(orHere(args)[0], name, database)
			if err != nil {
				return err
			}
			err = target.Open(cmd.Context(), func(db service.Database) error {
				shell := inspect.Shell{Database: db, Out: os.Stdout}
				defer shell.Close()
				if cmd.Flags().Changed("command") {
					return shell.Run(cmd.Context(), sql)
				}
				fmt.Fprintf(os.Stderr, "A copy of %s, as \"%s\" left it in run %d.\n", target.Database.Name, report.Printable(target.Test.Name), target.Run)
				return shell.Read(cmd.Context(), os.Stdin, target.Database.Name)
			})
			if _, refused := errors.AsType[*service.Refusal](err); refused {
				return exit{event.ExitFailed, err}
			} else if err != nil {
				return exit{event.ExitUndecided, err}
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&sql, "command", "c", "", "run this `SQL` and exit")
	cmd.Flags().StringVar(&name, "run", "", "in a group, the test whose name holds this text or matches this `regexp`")
	cmd.Flags().StringVar(&database, "on", "", "the `service`, if the test has several databases")
	cmd.Flags().StringVar(&from, "from", "", "first fetch it from the bucket of this `run` on a cluster")
	addBucket(cmd, &bucket)
	return cmd
}

func fetchKept(ctx context.Context, run, bucket, test, pattern string) error {
	query, err := inspect.NewQuery(test, pattern)
	if err != nil {
		return err
	}
	site, err := cluster.SiteOf(query.Path, cluster.Overrides{Bucket: bucket})
	if err != nil {
		return err
	}
	return explained(site.Fetch(ctx, run, func(id runs.ID) bool { return query.Covers(site.Project.Dir, id) }))
}
