package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/stress"
)

func stressCommand() *cobra.Command {
	// Tests take turns, as one's load would be another's latency.
	options := runner.Options{Jobs: 1, Repeat: 1}
	var mode stress.Mode
	var speeds []string
	reports := reportFiles()
	cmd := &cobra.Command{
		Use:   "stress [PATH...]",
		Short: "Replay feeds faster, and check that the answers are the same and on time",
		Long: "Run each test that has a stress block at each speed, and compare its outputs with a baseline.\n\n" +
			"Exits with 0 if all passed, 1 if any failed, 2 for bad usage or a bad file, and 3 if a verdict is undecided.",
		RunE: func(cmd *cobra.Command, paths []string) error {
			for _, text := range speeds {
				speed, ok := spec.ParseSpeed(text)
				if mode.Speeds = append(mode.Speeds, speed); !ok {
					return fmt.Errorf("--speed takes numbers from 0.001 to 1e9, as in 2,3, and not %q", text)
				}
			}
			if len(speeds) == 0 {
				return errors.New("--speed needs at least one speed")
			}
			options.Paths, options.Mode = orHere(paths), mode
			return runTests(cmd.Context(), runner.Run, options, reports)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&speeds, "speed", []string{"2", "3"}, "the `multiples` of the real rate")
	flags.BoolVar(&mode.FindLimit, "find-limit", false, "search for the highest speed that passes, from the first --speed")
	addSelection(cmd, &options.Selection)
	flags.BoolVar(&options.Sealed, "sealed", false, "refuse to run where sandboxes cannot be sealed")
	addReports(cmd, reports)
	return cmd
}
