package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runs"
)

func reportCommand() *cobra.Command {
	var boot bool
	cmd := &cobra.Command{
		Use:   "report --boot [FOLDER]",
		Short: "Show where the time to boot goes",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if !boot {
				return errors.New("say which report: --boot")
			}
			stores, err := runs.Near(orHere(args)[0])
			if err != nil {
				return err
			}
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
		},
	}
	cmd.Flags().BoolVar(&boot, "boot", false, "each service's timeline, the critical path, and the trend over recent runs")
	return cmd
}
