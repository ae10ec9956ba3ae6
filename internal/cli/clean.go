package cli

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
)

func cleanCommand() *cobra.Command {
	var onlyRuns, onlyCache bool
	cmd := &cobra.Command{
		Use:   "clean [FOLDER]",
		Short: "Remove kept runs, and empty the cache",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			stores, err := runs.Near(orHere(args)[0])
			if err != nil {
				return err
			}
			if onlyRuns || !onlyCache {
				var total int64
				for _, store := range stores {
					freed, err := store.Clean()
					if total += freed; err != nil {
						return exit{event.ExitUndecided, err}
					}
				}
				fmt.Printf("removed %s of runs\n", humanize.Bytes(uint64(total)))
			}
			if onlyCache || !onlyRuns {
				freed, err := cache.Clean()
				if err != nil {
					return exit{event.ExitUndecided, fmt.Errorf("the cache was not emptied: %w", err)}
				}
				fmt.Printf("removed %s of cache\n", humanize.Bytes(uint64(freed)))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&onlyRuns, "runs", false, "only the runs of this project, and of those below it")
	cmd.Flags().BoolVar(&onlyCache, "cache", false, "only the cache, which all projects share")
	return cmd
}
