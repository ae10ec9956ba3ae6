package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/shell"
)

// gatherer turns the journals of a run into its events.
type gatherer struct {
	plan
	store    *bundle.Store
	tests    []planned // in the order of their indexes
	journals []*journal
	local    *runs.Run // where the evidence goes, or nil
	hint     string    // the flags that lead another machine to the bucket

	mu      sync.Mutex // held while emitting
	sink    event.Sink
	started bool
	summary event.Summary
}

func newGatherer(ctx context.Context, store *bundle.Store, p plan, sink event.Sink) (*gatherer, error) {
	g := &gatherer{plan: p, store: store, sink: sink}
	for shard := range p.Shards {
		g.journals = append(g.journals, newJournal(shard))
	}
	err := bucket.Each(ctx, g.journals, func(ctx context.Context, j *journal) error {
		own, err := bucket.Load[part](ctx, store.Bucket, store.Key(partKey(j.shard)))
		g.mu.Lock()
		defer g.mu.Unlock()
		g.tests = append(g.tests, own.Tests...)
		return err
	})
	slices.SortFunc(g.tests, func(a, b planned) int { return a.Index - b.Index })
	return g, err
}

// read emits the results that are new.
func (g *gatherer) read(ctx context.Context) error {
	return bucket.Each(ctx, g.journals, func(each context.Context, j *journal) error {
		known := len(j.pods)
		fresh, err := j.read(each, g.store)
		if known = max(known, 1); len(j.pods) > known {
			g.mu.Lock()
			note(g.sink, "shard %d/%d lost a pod; another runs the tests that had no result", j.shard+1, g.Shards)
			g.mu.Unlock()
		}
		for _, e := range fresh {
			g.take(ctx, e, j.unsealed)
		}
		return err
	})
}

func (g *gatherer) take(ctx context.Context, e entry, unsealed string) {
	id := g.tests[e.Index/g.Repeat].id()
	if e.Inspect != "" {
		e.Inspect += " " + shell.Join("--from", g.store.Run) + g.hint
	}
	if e.Evidence != nil && g.local != nil {
		if err := e.Evidence.download(ctx, g.store, g.local, id, &e.Result); err != nil {
			e.NotKept = cmp.Or(e.NotKept, "only in the bucket: "+firstLine(err))
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.start(unsealed)
	if g.summary.Add(e.Verdict); g.local != nil && e.Verdict != event.Skipped && !e.NotRun {
		g.local.Judge(id, e.Verdict != event.Passed)
	}
	g.emit(event.Event{TestFinished: &e.Result})
}

// start waits for the first result, since only a pod knows whether it has a seal.
func (g *gatherer) start(unsealed string) {
	if !g.started {
		g.started = true
		g.emit(event.Event{RunStarted: &event.Start{Format: event.Format, Command: "test", Tests: len(g.tests) * g.Repeat, Unsealed: unsealed}})
	}
}

func (g *gatherer) emit(e event.Event) {
	if e.Time = time.Now(); e.RunStarted != nil {
		e.Time = g.Started
	}
	if g.sink(e); g.local != nil {
		g.local.Record(e)
	}
}

func (g *gatherer) done() bool {
	return !g.any(func(j *journal) bool { return !j.done })
}

// plain reports whether each shard was finished by its first pod. The cluster then has nothing to add.
func (g *gatherer) plain() bool {
	return g.done() && !g.any(func(j *journal) bool { return len(j.pods) > 1 })
}

func (g *gatherer) any(holds func(*journal) bool) bool { return slices.ContainsFunc(g.journals, holds) }

const failedFast = "--fail-fast ended the run"

// close gives every test that has no result a verdict, and returns the summary.
func (g *gatherer) close(ctx context.Context, end outcome) (event.Summary, error) {
	judged := make([]bool, len(g.tests)*g.Repeat)
	for _, j := range g.journals {
		for _, e := range j.settle() {
			g.take(ctx, e, j.unsealed)
		}
		for index := range j.verdicts {
			judged[index] = true
		}
		for _, boot := range j.boots {
			g.emit(event.Event{Booted: boot})
		}
		g.summary.AddShard(j.errors, j.notices)
	}
	verdict := event.Aborted
	if g.FailFast && end.Errors == nil && g.summary.Failed+g.summary.Aborted > 0 {
		verdict, end.Reason = event.Skipped, failedFast
	}
	for index := range judged {
		if test := g.tests[index/g.Repeat].Test; !judged[index] {
			if test.Index = index; g.Repeat > 1 {
				test.Repeat = index%g.Repeat + 1
			}
			g.take(ctx, entry{Test: test, Verdict: verdict, NotRun: true, Reason: cmp.Or(end.Reason, "no pod reported a result")}, "")
		}
	}
	g.summary.Seconds, g.summary.Errors = end.Seconds, append(g.summary.Errors, end.Errors...)
	if g.summary.Conclude(); g.local == nil {
		return g.summary, nil
	}
	g.local.Record(event.Clean(event.Event{Time: time.Now(), RunFinished: &g.summary}))
	return g.summary, g.local.End()
}

// Merge emits a run as its journals stand. It is the last step of a Workflow.
func Merge(ctx context.Context, at bucket.Location, run string, sink event.Sink) int {
	store, p, err := open(ctx, at, run)
	var g *gatherer
	if err == nil {
		g, err = newGatherer(ctx, store, p, sink)
	}
	if err != nil {
		return finish(sink, event.Summary{}, err)
	}
	if err = g.read(ctx); err == nil && !g.done() {
		err = errors.New("not every shard has finished")
	}
	summary, _ := g.close(ctx, outcome{Seconds: time.Since(p.Started).Seconds()})
	return finish(sink, summary, err)
}
