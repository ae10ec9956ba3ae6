package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/ci"
	"github.com/seatrial/seatrial/internal/cluster/kube"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/shard"
	"github.com/seatrial/seatrial/internal/spec"
)

// How long a run's objects stay once its pods have finished, if no client removes them.
const (
	linger         = 2 * time.Minute
	lingerDetached = 24 * time.Hour // wait needs them to say why a pod was lost
)

// Request is a run to start.
type Request struct {
	runner.Options // with Jobs 0, a pod runs a test for each core that it asks for
	Site
	Engine    kube.Engine
	Durations shard.Durations
	Outputs   []string // files that this command writes

	Provisioned bool // the cluster is there, and stays
	Detach      bool
}

// Run runs the tests on the cluster, and returns their exit code. Its last event is the summary.
func (r *Request) Run(ctx context.Context, sink event.Sink) int {
	start := time.Now()
	f, up, err := r.submit(ctx, sink)
	var summary event.Summary
	if err == nil {
		phase(sink, "starting "+diag.Count(f.Shards, "pod"))
		end, _ := f.conclude(ctx, f.follow(ctx))
		summary, err = f.close(ctx, end)
	}
	down := up.tearDown(sink)
	summary.Seconds = time.Since(start).Seconds()
	return finish(sink, summary, err, down)
}

// Start starts a run that a later [Site.Wait] follows, and returns its name. If it has none, the last event says why.
func (r *Request) Start(ctx context.Context, sink event.Sink) (run string, exit int) {
	f, up, err := r.submit(ctx, sink)
	if err != nil {
		return "", finish(sink, event.Summary{}, err, up.tearDown(sink))
	}
	up.keep()
	if err := r.remember(lastRunFile, f.store.Run); err != nil {
		note(sink, "seatrial wait will need the run's name: %v", err)
	}
	return f.store.Run, event.ExitPassed
}

// Manifest returns what Run would submit, and sends nothing.
func (r *Request) Manifest(ctx context.Context) ([]byte, error) {
	store, err := cache.Open()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	s, err := r.prepare(ctx, store, func(event.Event) {})
	if err != nil {
		return nil, err
	}
	return r.Engine.Manifest(r.describe(ctx, s))
}

func (r *Request) prepare(ctx context.Context, store *cache.Cache, sink event.Sink) (*shipment, error) {
	tests, err := runner.Check(r.Selection)
	if err == nil {
		err = r.check(tests)
	}
	if err != nil {
		return nil, usage{err}
	}
	if r.Arch == "" && runtime.GOOS == "linux" {
		r.Arch = runtime.GOARCH
	}
	r.Arch, r.Jobs = cmp.Or(r.Arch, "amd64"), cmp.Or(r.Jobs, kube.Cores(r.CPU))
	phase(sink, "building")
	return r.pack(ctx, store, tests)
}

func (r *Request) check(tests []*spec.Test) error {
	if i := slices.IndexFunc(tests, func(t *spec.Test) bool { return t.Project.Dir != r.Project.Dir }); i >= 0 {
		return fmt.Errorf("a cluster runs one project at a time, but %s is not of the one in %s", diag.Rel(tests[i].File.Path), r.Project.Dir)
	} else if r.Image == "" {
		return errors.New("the pods have no image; make one with seatrial image, and give cluster.image in seatrial.yaml, or --image")
	}
	for _, name := range r.Env {
		if _, set := os.LookupEnv(name); !set {
			return fmt.Errorf("the environment variable %s, which cluster.env names, is not set", name)
		}
	}
	_, err := r.location().Complete()
	if err == nil {
		_, err = r.podLocation().Complete()
	}
	return err
}

func (r *Request) podLocation() bucket.Location {
	at := r.location()
	at.Endpoint = cmp.Or(r.PodEndpoint, at.Endpoint)
	return at
}

func (r *Request) describe(ctx context.Context, s *shipment) kube.Run {
	at, _ := r.podLocation().Complete()
	run := kube.Run{Cluster: r.Cluster, Name: newName(filepath.Base(s.Project), ci.Branch(ctx, s.Project)), Shards: s.Shards, Folders: s.mounts(), Linger: linger}
	run.Args = []string{"pod", run.Name, "--bucket", at.URL, "--endpoint", at.Endpoint, "--region", at.Region}
	if run.HasSecret = len(s.variables) > 0 || r.BucketSecret == ""; r.Detach {
		run.Linger = lingerDetached
	}
	return run
}

// submit builds before it provisions, so that a build that fails costs no cluster.
func (r *Request) submit(ctx context.Context, sink event.Sink) (_ *follower, up *provisioning, err error) {
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	hashes, err := cache.Open()
	if err != nil {
		return nil, nil, err
	}
	defer hashes.Close()
	s, err := r.prepare(ctx, hashes, sink)
	if err != nil {
		return nil, nil, err
	}
	if since := r.recall(provisionedFile); since != "" {
		note(sink, "using the cluster that seatrial provision made at %s", since)
	} else if !r.Provisioned {
		if up, err = r.provisionForRun(ctx, sink); err != nil {
			return nil, up, err
		}
	}
	phase(sink, "uploading")
	run := r.describe(ctx, s)
	client, err := kube.Connect(ctx, r.Kubeconfig, r.Context, r.Namespace, r.Engine, run.Name)
	if err != nil {
		return nil, up, err
	}
	b, err := bucket.Open(ctx, r.location())
	if err != nil {
		return nil, up, err
	}
	known := maps.Clone(s.variables)
	if maps.Copy(known, b.Credentials); r.BucketSecret == "" {
		s.variables = known
	}
	store := &bundle.Store{Bucket: b, Run: run.Name, Hashes: hashes, Secrets: bundle.SecretsAmong(known)}
	s.Server, s.Namespace, s.Teardown = client.Server, client.Namespace, up != nil && r.Detach
	if err := s.send(ctx, store, r.Timeout); err != nil {
		return nil, up, err
	}
	f, err := r.follower(ctx, store, s.plan, sink, !r.Detach)
	if err != nil {
		return nil, up, err
	}
	// A request that is cut short may still create something.
	if f.client, err = client, client.Submit(context.WithoutCancel(ctx), run, s.variables); err != nil {
		if f.conclude(ctx, err); f.local != nil {
			_ = f.local.End()
		}
		return nil, up, err
	}
	note(sink, "%s: %s in %s; uploaded %s for %s of files", run.Name, diag.Count(s.Shards, "pod"), client.Namespace,
		humanize.Bytes(uint64(store.Sent.Load())), humanize.Bytes(uint64(bundle.TreeOf(s.packs).Size)))
	return f, up, nil
}

// send writes the plan last, so that a run which has one has all the rest.
func (s *shipment) send(ctx context.Context, store *bundle.Store, timeout time.Duration) error {
	const uploadTime = 24 * time.Hour
	if err := store.Lease(ctx, time.Now().Add(uploadTime)); err != nil {
		return err
	}
	err := store.Send(ctx, s.packs)
	if leak, is := errors.AsType[*bundle.Leak](err); is {
		return usage{fmt.Errorf("%w; take it out, or name the file in cluster.exclude", leak)}
	} else if err != nil {
		return err
	}
	shards := make([]int, s.Shards)
	for i := range shards {
		shards[i] = i
	}
	err = bucket.Each(ctx, shards, func(ctx context.Context, i int) error {
		return bucket.Save(ctx, store.Bucket.Put, store.Key(partKey(i)), s.parts[i])
	})
	const margin = 10 * time.Minute
	if s.Started = time.Now(); err == nil {
		err = store.Lease(ctx, s.Started.Add(timeout+margin))
	}
	if err != nil {
		return err
	}
	return bucket.Save(ctx, store.Bucket.Put, store.Key(planKey), s.plan)
}
