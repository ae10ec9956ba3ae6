package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/cluster"
	"github.com/seatrial/seatrial/internal/cluster/kube"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/shard"
)

// spreading is the flags of test that concern other machines.
type spreading struct {
	shard, durations, on string
	cluster.Overrides
	detach, dryRun, provisioned, notify bool
}

func (s *spreading) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	addNotify(cmd, &s.notify)
	flags.StringVar(&s.shard, "shard", "", "run only part `i/n` of the tests, for merge to join")
	flags.StringVar(&s.durations, "durations", "", "balance shards or pods by the times in this JSON report `file`")
	flags.StringVar(&s.on, "on", "", "run on a cluster, through this `engine`: kubernetes or argo")
	flags.IntVar(&s.Pods, "pods", 0, "with --on, use `n` pods")
	flags.StringVar(&s.Image, "image", "", "with --on, the pods' `image`")
	flags.StringVar(&s.Namespace, "namespace", "", "with --on, the pods' `namespace`")
	addBucket(cmd, &s.Bucket)
	flags.BoolVar(&s.detach, "detach", false, "with --on, print the run's name and leave it to seatrial wait")
	flags.BoolVar(&s.dryRun, "dry-run", false, "with --on, print the manifest and submit nothing")
	flags.BoolVar(&s.provisioned, "provisioned", false, "with --on, run neither provision nor teardown")
}

func addBucket(cmd *cobra.Command, bucket *string) {
	cmd.Flags().StringVar(bucket, "bucket", "", "the cluster's bucket, as a `URL` such as s3://name/prefix")
}

func (s *spreading) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"pods", "image", "namespace", "bucket", "detach", "dry-run", "provisioned"} {
		if given(name) && !given("on") {
			return fmt.Errorf("--%s needs --on", name)
		}
	}
	var reports []string
	for _, r := range reportFiles() {
		reports = append(reports, r.flag)
	}
	for _, flag := range []struct {
		name     string
		excludes []string
	}{
		{"on", []string{"shard", "watch", "reuse", "update", "record"}},
		{"shard", []string{"watch", "reuse", "failed", "notify", "record"}},
		{"notify", []string{"watch", "reuse"}},
		{"detach", append(reports, "dry-run")},
		{"dry-run", append(reports, "notify")},
	} {
		if i := slices.IndexFunc(flag.excludes, given); i >= 0 && given(flag.name) {
			return fmt.Errorf("--%s and --%s do not go together", flag.name, flag.excludes[i])
		}
	}
	switch engines := []string{string(kube.Kubernetes), string(kube.Argo)}; {
	case given("durations") && !given("shard") && !given("on"):
		return errors.New("--durations needs --shard or --on")
	case given("pods") && (s.Pods < 1 || s.Pods > shard.Most):
		return fmt.Errorf("--pods takes a number from 1 to %d", shard.Most)
	case given("on") && !slices.Contains(engines, s.on):
		return fmt.Errorf("--on: unknown engine %q; %s", s.on, diag.Suggest(s.on, engines))
	}
	return nil
}

func (s *spreading) run(cmd *cobra.Command, options runner.Options, reports []*reportFile) (err error) {
	// It may be the report that this run replaces.
	var durations shard.Durations
	if cmd.Flags().Changed("durations") {
		if durations, err = shard.ReadDurations(s.durations); err != nil {
			return fmt.Errorf("--durations: %w", err)
		}
	}
	switch {
	case s.on != "":
		if !cmd.Flags().Changed("jobs") {
			options.Jobs = 0
		}
		return s.onCluster(cmd.Context(), options, durations, reports)
	case cmd.Flags().Changed("shard"):
		part, err := shard.ParsePart(s.shard)
		if part.Durations = durations; err != nil {
			return err
		}
		return runTests(cmd.Context(), part.Run, options, reports)
	}
	return runTests(cmd.Context(), noticing(runner.Run, notifier(options.Paths[0], s.notify), true), options, reports)
}

func (s *spreading) onCluster(ctx context.Context, options runner.Options, durations shard.Durations, reports []*reportFile) error {
	site, unread := cluster.SiteOf(options.Paths[0], s.Overrides)
	request := &cluster.Request{Options: options, Site: site, Engine: kube.Engine(s.on), Durations: durations, Provisioned: s.provisioned, Detach: s.detach}
	for _, r := range reports {
		request.Outputs = append(request.Outputs, r.path)
	}
	notices := notifier(options.Paths[0], s.notify)
	switch {
	case unread != nil:
		return runTests(ctx, noticing(func(_ context.Context, _ runner.Options, sink event.Sink) int {
			sink(event.Event{RunFinished: &event.Summary{Exit: event.ExitInvalid, Errors: event.Quoted(unread)}})
			return event.ExitInvalid
		}, notices, false), options, reports)
	case s.dryRun:
		manifest, err := request.Manifest(ctx)
		if err == nil {
			fmt.Printf("%s\n", manifest)
		}
		return explained(err)
	case s.detach:
		notices.Pending(ctx)
		console := report.NewConsole(os.Stderr, os.Stderr)
		run, code := request.Start(ctx, event.Cleaning(notices.Follow(ctx, console.Emit)))
		if run == "" {
			return exit{code: code}
		}
		console.Emit(event.Event{RunFinished: &event.Summary{}})
		fmt.Println(run)
		return nil
	}
	return runTests(ctx, noticing(func(ctx context.Context, _ runner.Options, sink event.Sink) int { return request.Run(ctx, sink) }, notices, true), options, reports)
}

func explained(err error) error {
	if err == nil {
		return nil
	}
	code, err := cluster.Explain(err)
	return exit{code, err}
}
