package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/cluster/kube"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/shell"
	"github.com/seatrial/seatrial/internal/spec"
)

// Site is a project and its cluster.
type Site struct {
	Project *spec.Project
	spec.Cluster
}

// Overrides is what flags say in place of the project.
type Overrides struct {
	Bucket, Image, Namespace string
	Pods                     int
}

// SiteOf reads the project that holds a path.
func SiteOf(path string, o Overrides) (Site, error) {
	project, err := spec.LoadProject(path)
	if err != nil {
		return Site{}, err
	}
	s := Site{project, *cmp.Or(project.Cluster, &spec.DefaultCluster)}
	s.Bucket, s.Image, s.Namespace, s.Pods = cmp.Or(o.Bucket, s.Bucket), cmp.Or(o.Image, s.Image), cmp.Or(o.Namespace, s.Namespace), cmp.Or(o.Pods, s.Pods)
	return s, spec.JoinFaults(s.Unmet)
}

func (s Site) location() bucket.Location {
	return bucket.Location{URL: s.Bucket, Endpoint: s.Endpoint, Region: s.Region}
}

// What a checkout remembers, beside its runs.
const (
	lastRunFile     = "detached"
	provisionedFile = "provisioned"
)

func (s Site) remember(name, text string) error {
	path, err := runs.Of(s.Project.Dir).Create(name)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func (s Site) recall(name string) string {
	text, _ := os.ReadFile(runs.Of(s.Project.Dir).Path(name))
	return string(text)
}

// follower also begins a local run, for the evidence, if keep is set.
func (s Site) follower(ctx context.Context, store *bundle.Store, p plan, sink event.Sink, keep bool) (*follower, error) {
	g, err := newGatherer(ctx, store, p, sink)
	if err == nil && keep {
		g.local, err = runs.Of(s.Project.Dir).Begin(s.Project.DiskBudget)
	}
	if s.Project.Cluster == nil || s.Project.Cluster.Bucket != s.Bucket {
		g.hint = " " + shell.Join("--bucket", secret.Known().Hide(s.Bucket))
	}
	return &follower{gatherer: g, startTime: s.StartTimeout}, err
}

var errCancelled = errors.New("the run was cancelled")

// Wait emits a run from its start to its end, which with cancel is now, and returns its exit code.
// The run is the checkout's last detached one unless it is named.
func (s Site) Wait(ctx context.Context, run string, cancel bool, sink event.Sink) int {
	if run = cmp.Or(run, s.recall(lastRunFile)); run == "" {
		return finish(sink, event.Summary{}, usage{errors.New("no run was detached in this checkout; give the name that test --detach printed")})
	}
	store, p, err := open(ctx, s.location(), run)
	var f *follower
	if err == nil {
		f, err = s.follower(ctx, store, p, sink, true)
	}
	if err != nil {
		return finish(sink, event.Summary{}, err)
	}
	phase(sink, "waiting")
	end, concluded := s.await(ctx, f, cancel)
	summary, err := f.close(ctx, end)
	var down error
	if concluded && p.Teardown && s.Teardown != nil {
		down = s.TearDown(sink)
	}
	return finish(sink, summary, err, down)
}

// await reports whether it was this client that ended the run.
func (s Site) await(ctx context.Context, f *follower, cancel bool) (_ outcome, concluded bool) {
	end, err := f.recorded(ctx)
	if err == nil {
		return end, false
	} else if errors.Is(err, fs.ErrNotExist) {
		err = f.read(ctx)
	}
	if err != nil {
		return outcomeOf(f.plan, err), false
	}
	if err = s.connect(ctx, f); err != nil && f.plain() {
		return outcomeOf(f.plan, nil), true // the cluster may have gone with the working day
	} else if err != nil {
		return outcomeOf(f.plan, err), false
	}
	cause := errCancelled
	if !cancel || f.done() {
		cause = f.follow(ctx)
	}
	if _, lost := errors.AsType[outOfTouch](cause); lost {
		return outcomeOf(f.plan, fmt.Errorf("%w\nthe run goes on; seatrial wait %s follows it again, and with --cancel ends it", cause, f.store.Run)), false
	}
	return f.conclude(ctx, cause)
}

// connect does not take a run for ended because some other cluster does not have it.
func (s Site) connect(ctx context.Context, f *follower) (err error) {
	if f.client, err = kube.Connect(ctx, s.Kubeconfig, s.Context, f.Namespace, f.Engine, f.store.Run); err != nil || f.client.Server == f.Server {
		return err
	}
	status, err := f.client.Look(ctx)
	if status.Gone {
		return fmt.Errorf("the run was started on the cluster at %s, but the kubeconfig leads to %s", f.Server, f.client.Server)
	}
	return err
}

// Fetch downloads what a run kept of the wanted tests, as the project's latest run.
func (s Site) Fetch(ctx context.Context, run string, wanted func(runs.ID) bool) error {
	store, p, err := open(ctx, s.location(), run)
	var g *gatherer
	if err == nil {
		g, err = newGatherer(ctx, store, p, nil)
	}
	if err != nil {
		return err
	}
	found := make([][]entry, p.Shards)
	err = bucket.Each(ctx, g.journals, func(ctx context.Context, j *journal) error {
		all, err := j.read(ctx, store)
		for _, e := range all {
			if e.Evidence != nil && e.Inspect != "" && wanted(g.tests[e.Index/p.Repeat].id()) {
				found[j.shard] = append(found[j.shard], e)
			}
		}
		return err
	})
	entries := slices.Concat(found...)
	if err != nil || entries == nil {
		return cmp.Or[error](err, usage{fmt.Errorf("%s kept no database of such a test; one is kept when a test with a database fails", run)})
	}
	local, err := runs.Of(s.Project.Dir).Begin(s.Project.DiskBudget)
	if err != nil {
		return err
	}
	err = bucket.Each(ctx, entries, func(ctx context.Context, e entry) error {
		return e.Evidence.download(ctx, store, local, g.tests[e.Index/p.Repeat].id(), &e.Result)
	})
	return errors.Join(err, local.End())
}

// Expire removes from the bucket the runs that ended so long ago, and all that only they needed.
func (s Site) Expire(ctx context.Context, age time.Duration) (bundle.Expired, error) {
	if _, err := s.location().Complete(); err != nil {
		return bundle.Expired{}, usage{err}
	}
	b, err := bucket.Open(ctx, s.location())
	if err != nil {
		return bundle.Expired{}, err
	}
	return bundle.Expire(ctx, b, time.Now().Add(-age))
}
