package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/runner"
)

func checkCommand() *cobra.Command {
	var selection runner.Selection
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Find the faults in test files, without running anything",
		RunE: func(_ *cobra.Command, paths []string) error {
			selection.Paths = orHere(paths)
			tests, err := runner.Check(selection)
			if err == nil {
				err = runner.CheckRecordings(tests)
			}
			if err == nil {
				fmt.Printf("no faults in %s\n", diag.Count(len(tests), "test"))
			}
			return err
		},
	}
	addSelection(cmd, &selection)
	return cmd
}
