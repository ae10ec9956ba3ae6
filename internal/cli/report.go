package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/runs"
)

func reportCommand() *cobra.Command {
	var boot bool
	var number int
	reports := reportFiles()
	cmd := &cobra.Command{
		Use:   "report [FOLDER]",
		Short: "Show a kept run again, or where the time to boot goes",
		Long:  "Show the latest kept run again, and write its reports. Exits with 0 once that is done, whatever the run's verdicts.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			stores, err := runs.Near(orHere(args)[0])
			if err != nil {
				return err
			} else if boot {
				return reportBoots(stores)
			}
			events, err := runs.Recall(stores, number)
			if err != nil {
				return err
			}
			return runTests(cmd.Context(), func(_ context.Context, _ runner.Options, sink event.Sink) int {
				for _, e := range events {
					sink(e)
				}
				return event.ExitPassed
			}, runner.Options{}, reports)
		},
	}
	cmd.Flags().IntVar(&number, "number", 0, "show run `n`, as .seatrial/runs numbers them")
	addReports(cmd, reports)
	cmd.Flags().BoolVar(&boot, "boot", false, "each service's timeline, the critical path, and the trend over recent runs")
	cmd.MarkFlagsMutuallyExclusive("boot", "number")
	for _, r := range reports {
		cmd.MarkFlagsMutuallyExclusive("boot", r.flag)
	}
	return cmd
}

func reportBoots(stores []runs.Store) error {
	text := ""
	for _, store := range stores {
		var boots report.Boots
		if err := store.Replay(boots.Add); err != nil {
			return err
		}
		text += boots.String()
	}
	if text == "" {
		return errors.New("no kept run has started a service; run seatrial test first")
	}
	fmt.Print(text)
	return nil
}
