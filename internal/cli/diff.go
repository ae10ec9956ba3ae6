package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/regress"
	"github.com/seatrial/seatrial/internal/runner"
)

func diffCommand() *cobra.Command {
	var options runner.Options
	var ignore []string
	reports := reportFiles()
	cmd := &cobra.Command{
		Use:   "diff --base REVISION [PATH...]",
		Short: "Show what a change alters, in any table, output, file or response",
		Long: "Run today's tests on a git revision and in the working tree, and report every difference that is not noise.\n\n" +
			"Exits with 0 if nothing differs, 1 if something does, 2 for bad usage or an unknown revision, and 3 if something could not be compared.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			options.Paths = orHere(paths)
			switch {
			case options.Base == "":
				return errors.New("name the revision to compare with, as in seatrial diff --base main")
			case options.Jobs < 1 || options.Jobs > 1024:
				return errors.New("-j takes a number from 1 to 1024")
			}
			for _, pattern := range ignore {
				if _, err := path.Match(pattern, ""); err != nil {
					return fmt.Errorf("--ignore %s: %w", pattern, err)
				}
			}
			run := func(ctx context.Context, options runner.Options, sink event.Sink) int {
				return regress.Run(ctx, options, ignore, sink)
			}
			return runTests(cmd.Context(), run, options, reports)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Base, "base", os.Getenv("SEATRIAL_BASE"), "the git `revision` to compare with")
	addSelection(cmd, &options.Selection)
	flags.StringSliceVar(&ignore, "ignore", nil, "leave out the tables, columns, files, JSON keys and streams whose `names` match")
	flags.IntVarP(&options.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "run `n` tests at once")
	addReports(cmd, reports)
	return cmd
}
