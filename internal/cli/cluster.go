package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/cluster"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/shard"
)

func clusterCommands() []*cobra.Command {
	return []*cobra.Command{mergeCommand(), waitCommand(), imageCommand(), provisionCommand(), teardownCommand(), podCommand()}
}

func mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge FILE...",
		Short: "Join the JSON reports of a suite's shards",
		Long:  "Join the JSON reports of a suite's shards, and exit as one run would have.\n\nExits with 3 if a shard is missing, repeated, or of another suite.",
		Args:  cobra.MinimumNArgs(1),
	}
	out := addOutputs(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		reports, err := shard.Read(paths)
		if err != nil {
			return err
		}
		return out.show(cmd.Context(), reports.Merge)
	}
	return cmd
}

func waitCommand() *cobra.Command {
	var overrides cluster.Overrides
	var cancel bool
	cmd := &cobra.Command{
		Use:   "wait [RUN]",
		Short: "Follow a run on a cluster to its end",
		Long:  "Show a run on a cluster from its start to its end, and exit as test would have. RUN is by default the last that was detached here.\n\nCtrl-C leaves it running.",
		Args:  cobra.MaximumNArgs(1),
	}
	addBucket(cmd, &overrides.Bucket)
	cmd.Flags().BoolVar(&cancel, "cancel", false, "end the run now")
	out := addOutputs(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		site, err := cluster.SiteOf(".", overrides)
		if err != nil {
			return err
		}
		return out.show(cmd.Context(), func(sink event.Sink) int { return site.Wait(cmd.Context(), append(args, "")[0], cancel, sink) })
	}
	return cmd
}

func provisionCommand() *cobra.Command {
	return hookCommand("provision", "Make a cluster that stays until seatrial teardown", func(ctx context.Context, site cluster.Site, sink event.Sink) error {
		return site.Provision(ctx, sink)
	})
}

func teardownCommand() *cobra.Command {
	return hookCommand("teardown", "Remove the cluster that seatrial provision made", func(_ context.Context, site cluster.Site, sink event.Sink) error {
		return site.TearDown(sink)
	})
}

func hookCommand(name, short string, run func(context.Context, cluster.Site, event.Sink) error) *cobra.Command {
	return &cobra.Command{
		Use:   name + " [FOLDER]",
		Short: short,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			site, err := cluster.SiteOf(orHere(args)[0], cluster.Overrides{})
			if err != nil {
				return err
			}
			return explained(run(cmd.Context(), site, func(e event.Event) {
				if e.Note != "" {
					fmt.Println(report.Printable(event.Clean(e).Note))
				}
			}))
		},
	}
}

// podCommand is what the manifests run.
func podCommand() *cobra.Command {
	var at bucket.Location
	var index int
	var merge bool
	cmd := &cobra.Command{
		Use:    "pod RUN",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if merge {
				return runTests(cmd.Context(), func(ctx context.Context, _ runner.Options, sink event.Sink) int {
					return cluster.Merge(ctx, at, args[0], sink)
				}, runner.Options{}, nil)
			} else if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
				return errors.New("this overwrites files at the client's paths, so it is only for a pod")
			}
			if code, err := cluster.RunShard(cmd.Context(), at, args[0], index); err != nil {
				return exit{code, err}
			}
			return nil
		},
	}
	addBucket(cmd, &at.URL)
	cmd.Flags().StringVar(&at.Endpoint, "endpoint", "", "the bucket's endpoint")
	cmd.Flags().StringVar(&at.Region, "region", "", "the bucket's region")
	cmd.Flags().IntVar(&index, "index", 0, "the shard to run, from 0")
	cmd.Flags().BoolVar(&merge, "merge", false, "report the whole run")
	return cmd
}
