package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/cluster"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
)

func cleanCommand() *cobra.Command {
	var onlyRuns, onlyCache, bundles bool
	var bucket, age string
	cmd := &cobra.Command{
		Use:   "clean [FOLDER]",
		Short: "Remove kept runs, and empty the cache",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if bundles {
				if err := expireBundles(cmd.Context(), orHere(args)[0], bucket, age); err != nil || !onlyRuns && !onlyCache {
					return err
				}
			} else if cmd.Flags().Changed("older-than") || bucket != "" {
				return errors.New("--older-than and --bucket need --bundles")
			}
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
	cmd.Flags().BoolVar(&bundles, "bundles", false, "only the old runs in the cluster's bucket, and the files that no other run needs")
	cmd.Flags().StringVar(&age, "older-than", "14d", "with --bundles, the runs that ended this `long` ago")
	addBucket(cmd, &bucket)
	return cmd
}

func expireBundles(ctx context.Context, path, bucket, ageText string) error {
	age, err := time.ParseDuration(ageText)
	if days, inDays := strings.CutSuffix(ageText, "d"); inDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		age = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return fmt.Errorf("--older-than takes a length of time, such as 14d or 12h; got %q", ageText)
	}
	site, err := cluster.SiteOf(path, cluster.Overrides{Bucket: bucket})
	if err != nil {
		return err
	}
	expired, err := site.Expire(ctx, age)
	if err == nil {
		fmt.Printf("removed %s and %s from %s\n", diag.Count(expired.Runs, "run"), humanize.Bytes(uint64(expired.Bytes)), site.Bucket)
	}
	return explained(err)
}
