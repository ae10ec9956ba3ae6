// Package cluster runs a suite as shards in the pods of a cluster.
//
// The client builds, splits the suite, and puts the files and a [plan] in the
// bucket. Each pod puts the files where they were on the client, runs the
// ordinary runner on its [part], and appends what happens to its shard's
// journal. A client, the first or any later one, turns the journals into the
// events of one run. The first result in a journal is the one that counts, and
// a pod that replaces another runs only the tests that have none.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/cluster/kube"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/stored"
)

const format = 1

// plan is a run as all its pods and clients know it.
type plan struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`

	Engine    kube.Engine `json:"engine"`
	Server    string      `json:"server"`
	Namespace string      `json:"namespace"`
	Teardown  bool        `json:"teardown"` // it is for wait to tear the cluster down

	Shards   int    `json:"shards"`
	Jobs     int    `json:"jobs"`
	Repeat   int    `json:"repeat"`
	FailFast bool   `json:"fail_fast"`
	Sealed   bool   `json:"sealed"`
	Trace    bool   `json:"trace"`
	Profile  string `json:"profile"`
	Base     string `json:"base"`

	Project   string      `json:"project"`
	Dir       string      `json:"dir"` // the working folder, from which reports spell paths
	Bin       bundle.Tree `json:"bin"`
	Folders   []folder    `json:"folders"`
	Variables []string    `json:"variables"`
}

type folder struct {
	Root string `json:"root"`
	bundle.Tree
}

// part is one shard of a plan.
type part struct {
	Tests  []planned   `json:"tests"`
	Slices bundle.Tree `json:"slices"`
}

// planned is a test, whose index is that of its first repeat.
type planned struct {
	event.Test
	Path string `json:"path"` // from the project's folder
}

func (p planned) id() runs.ID { return runs.ID{File: p.Path, Name: p.Name} }

// outcome is how a run ended, where its journals do not say.
type outcome struct {
	Seconds float64         `json:"seconds"`
	Errors  []event.Problem `json:"errors"`
	Reason  string          `json:"reason"` // for the tests that have no result
}

const (
	planKey    = "plan"
	outcomeKey = "outcome"
)

func partKey(shard int) string { return fmt.Sprint("parts/", shard) }

func (p plan) options() runner.Options {
	return runner.Options{
		Profile: p.Profile,
		Jobs:    p.Jobs, Repeat: p.Repeat, FailFast: p.FailFast, Sealed: p.Sealed, Trace: p.Trace, Base: p.Base,
	}
}

// pace is how often pods write, and clients read. It keeps a run to 200 writes a second.
func (p plan) pace() time.Duration {
	return max(200*time.Millisecond, time.Duration(p.Shards)*5*time.Millisecond)
}

var (
	namePattern = regexp.MustCompile(`^seatrial-[a-z0-9-]+$`)
	notInName   = regexp.MustCompile(`[^a-z0-9]+`)
)

// newName leaves room for what engines add, within the 63 characters of a label or a host name.
func newName(project, branch string) string {
	name := "seatrial"
	for _, word := range []string{project, branch} {
		word = strings.Trim(notInName.ReplaceAllString(strings.ToLower(word), "-"), "-")
		if word = strings.Trim(word[:min(len(word), 14)], "-"); word != "" {
			name += "-" + word
		}
	}
	return name + "-" + strings.ToLower(rand.Text()[:8])
}

// open finds a run in the bucket.
func open(ctx context.Context, at bucket.Location, run string) (*bundle.Store, plan, error) {
	if !namePattern.MatchString(run) {
		return nil, plan{}, usage{fmt.Errorf("%q is not the name of a run, which starts with seatrial-", run)}
	} else if _, err := at.Complete(); err != nil {
		return nil, plan{}, usage{err}
	}
	b, err := bucket.Open(ctx, at)
	if err != nil {
		return nil, plan{}, err
	}
	store := &bundle.Store{Bucket: b, Run: run}
	var p plan
	if text, unread := bucket.Load[json.RawMessage](ctx, b, store.Key(planKey)); errors.Is(unread, fs.ErrNotExist) {
		err = fmt.Errorf("there is no run %s in %s; it may have expired", run, b.URL)
	} else if later := stored.CheckJSON("the run "+run, text, format); later != nil {
		err = fmt.Errorf("%w; for a pod, make its image again with seatrial image", later)
	} else {
		err = cmp.Or(unread, json.Unmarshal(text, &p))
	}
	return store, p, err
}

// usage is a fault in what the user gave, found before anything ran.
type usage struct{ error }

// Explain returns the exit code that an error of this package calls for, and what to report.
func Explain(err error) (exit int, _ error) {
	if bad, is := errors.AsType[usage](err); is {
		return event.ExitInvalid, bad.error
	}
	return event.ExitUndecided, err
}

// finish emits the last event of a run, and returns its exit code.
func finish(sink event.Sink, summary event.Summary, errs ...error) int {
	invalid := false
	for _, err := range errs {
		if exit, err := Explain(err); err != nil {
			summary.Errors, invalid = append(summary.Errors, event.Quoted(err)...), invalid || exit == event.ExitInvalid
		}
	}
	if summary.Conclude(); invalid {
		summary.Exit = event.ExitInvalid
	}
	sink(event.Event{Time: time.Now(), RunFinished: &summary})
	return summary.Exit
}

func note(sink event.Sink, format string, args ...any) {
	sink(event.Event{Time: time.Now(), Note: fmt.Sprintf(format, args...)})
}

func phase(sink event.Sink, doing string) { sink(event.Event{Time: time.Now(), Phase: doing}) }
