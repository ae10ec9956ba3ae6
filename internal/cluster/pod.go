package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/cluster/kube"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/spec"
)

// pod runs one shard.
type pod struct {
	plan
	*scribe
	tests     []planned // that have no result yet
	slices    bundle.Tree
	uploading sync.WaitGroup
	turns     chan struct{} // to upload
}

// RunShard is a pod's work. It returns 0 once the journal is whole, whatever the verdicts, so that no engine runs a failed test again.
func RunShard(ctx context.Context, at bucket.Location, run string, shard int) (exit int, _ error) {
	p, err := resume(ctx, at, run, shard)
	if err == nil && p != nil {
		err = p.run(ctx)
	}
	switch {
	case err == nil:
		return 0, nil
	case p != nil && p.unstored:
		return kube.ExitUnrecorded, fmt.Errorf("a test failed, and that could not be recorded: %w", err)
	case ctx.Err() != nil:
		return kube.ExitStopped, context.Cause(ctx)
	}
	return kube.ExitBroken, err
}

// resume returns nil for a shard that is done.
func resume(ctx context.Context, at bucket.Location, run string, shard int) (*pod, error) {
	store, plan, err := open(ctx, at, run)
	if err != nil {
		return nil, err
	}
	own, err := bucket.Load[part](ctx, store.Bucket, store.Key(partKey(shard)))
	if err != nil {
		return nil, err
	}
	before := newJournal(shard)
	if _, err := before.read(ctx, store); err != nil || before.done {
		return nil, err
	}
	store.Secrets = bundle.SecretsAmong(lookUp(append(plan.Variables, "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")))
	name, err := os.Hostname()
	if slices.Contains(before.pods, name) { // the pods of an Indexed Job's index share one
		name += fmt.Sprint(" (try ", len(before.pods)+1, ")")
	}
	return &pod{
		plan: plan, scribe: &scribe{store: store, shard: shard, pod: name, pages: before.pages}, slices: own.Slices, turns: make(chan struct{}, 4),
		tests: slices.DeleteFunc(own.Tests, func(t planned) bool { return !before.lacks(t, plan.Repeat) }),
	}, err
}

func lookUp(names []string) map[string]string {
	variables := map[string]string{}
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			variables[name] = value
		}
	}
	return variables
}

func (p *pod) run(ctx context.Context) (err error) {
	// What has been found out is written even while the pod is being stopped.
	const grace = 20 * time.Second
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWriting()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stopWriting) })()
	if p.store.Hashes, err = cache.Open(); err != nil {
		return err
	}
	defer p.store.Hashes.Close()
	if err := p.write(writing, true); err != nil {
		return err
	}
	if len(p.tests) > 0 {
		err = p.test(ctx, writing)
	}
	if err = cmp.Or(err, context.Cause(ctx)); err == nil {
		p.change(func(last *page) { last.Done = true })
	}
	return cmp.Or(p.flush(writing), err)
}

func (p *pod) test(ctx, writing context.Context) error {
	store, err := cache.Open()
	if err != nil {
		return err
	}
	bin, err := p.unpack(ctx, store)
	if err != nil {
		return err
	}
	snapshots := p.store.Snapshots(ctx)
	defer snapshots.Wait()
	store.Remote = snapshots

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(p.pace()) {
			if err := p.flush(writing); err != nil {
				stop(err)
			}
		}
	}()
	options := p.options()
	for _, test := range p.tests {
		options.Paths = append(options.Paths, filepath.Join(p.Project, test.Path))
	}
	options.Paths, options.Choose = slices.Compact(options.Paths), p.choose
	runner.Prebuilt(store, p.Project, bin).Run(ctx, options, func(e event.Event) { p.record(writing, redact(p.store.Secrets, e)) })
	p.uploading.Wait()
	return context.Cause(ctx)
}

// unpack puts the files where the client had them, so that every path means the same.
func (p *pod) unpack(ctx context.Context, store *cache.Cache) (bin string, err error) {
	if bin, err = store.Scratch(); err != nil {
		return "", err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range append(p.Folders, folder{bin, p.Bin}, folder{store.Path(cache.Slices, ""), p.slices}, folder{Root: p.Dir}) {
		group.Go(func() error { return p.store.Fetch(ctx, f.Tree, f.Root) })
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return bin, diag.Chdir(p.Dir)
}

func (p *pod) choose(found []*spec.Test) (chosen []*spec.Test, _ error) {
	byID := map[runs.ID]*spec.Test{}
	for _, test := range found {
		file, name := test.ID()
		byID[runs.ID{File: file, Name: name}], test.Project.Build = test, nil // the client has built
	}
	for _, test := range p.tests {
		if chosen = append(chosen, byID[test.id()]); byID[test.id()] == nil {
			return nil, fmt.Errorf("in a pod, %s has no test %q; did it change while it was being bundled?", test.File, test.Name)
		}
	}
	return chosen, nil
}

func redact(secrets bundle.Secrets, e event.Event) (redacted event.Event) {
	if secrets == nil || e.TestFinished == nil && e.RunFinished == nil {
		return e
	}
	text, err := json.Marshal(e)
	if errors.Join(err, json.Unmarshal(secrets.Redact(text), &redacted)) != nil {
		return event.Event{RunFinished: &event.Summary{Errors: []event.Problem{{Title: "a result could not be rid of secrets", Aborts: true}}}}
	}
	return redacted
}

func (p *pod) record(ctx context.Context, e event.Event) {
	switch result := e.TestFinished; {
	case e.RunStarted != nil:
		p.change(func(next *page) { next.Unsealed = e.RunStarted.Unsealed })
	case e.RunFinished != nil:
		p.change(func(next *page) {
			next.Errors, next.Notices = append(next.Errors, e.RunFinished.Errors...), e.RunFinished.Notices
		})
	case e.Booted != nil:
		p.change(func(next *page) { next.Boots = append(next.Boots, e.Booted) })
	case result == nil || result.NotRun:
	default:
		test, own := p.tests[result.Index/p.Repeat], result.Index
		next := entry{Result: *result, Early: result.Rerun != ""}
		next.Index = test.Index + own%p.Repeat
		if p.add(next); !next.Early {
			return
		}
		_ = p.flush(ctx) // the next one reports it
		p.uploading.Go(func() {
			p.turns <- struct{}{}
			defer func() { <-p.turns }()
			next.Early = false
			p.add(withEvidence(ctx, p.store, runs.Of(p.Project), test.id(), own, next))
		})
	}
}
