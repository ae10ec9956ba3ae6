package cli

import (
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/prune"
	"github.com/seatrial/seatrial/internal/runner"
)

func pruneCommand() *cobra.Command {
	options, forget := runner.Options{Learn: true, Repeat: 1}, false
	reports := reportFiles()
	cmd := &cobra.Command{
		Use:   "prune [PATH...]",
		Short: "Learn which services each test can do without",
		Long: "Run tests with a tap on every edge, and learn which services each one calls. Later runs leave the others out.\n\n" +
			"A test that then calls one of those, or fails, is run again whole.",
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if options.Paths = orHere(paths); forget {
				for _, project := range projectsOf(options.Paths) {
					err = errors.Join(err, prune.Forget(project))
				}
				return err
			} else if options.Jobs < 1 || options.Jobs > 1024 {
				return errors.New("-j takes a number from 1 to 1024")
			}
			return runTests(cmd.Context(), runner.Run, options, reports)
		},
	}
	addSelection(cmd, &options.Selection)
	cmd.Flags().IntVarP(&options.Jobs, "jobs", "j", runtime.GOMAXPROCS(0), "run `n` tests at once")
	cmd.Flags().BoolVar(&forget, "forget", false, "run nothing, and make the project's tests run whole again")
	addReports(cmd, reports)
	return cmd
}
