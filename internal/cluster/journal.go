package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/event"
)

// page is one object of a shard's journal. Pages are numbered from 0, and never change.
type page struct {
	Pod      string          `json:"pod"`
	Unsealed string          `json:"unsealed,omitempty"`
	Entries  []entry         `json:"entries,omitempty"`
	Done     bool            `json:"done,omitempty"` // the shard needs no other pod
	Errors   []event.Problem `json:"errors,omitempty"`

	Boots   [][]event.ServiceBoot `json:"boots,omitempty"`
	Notices []string              `json:"notices,omitempty"`
}

// entry is a result. One with evidence is written twice: at once, so that no
// other pod runs the test again, and then when the evidence is in the bucket.
type entry struct {
	event.Result
	Early    bool      `json:"early,omitempty"`
	Evidence *evidence `json:"evidence,omitempty"`

	pod string
}

func pageKey(shard, number int) string { return fmt.Sprintf("journals/%d/%d", shard, number) }

// journal is what has been read of one shard.
type journal struct {
	shard int
	boots [][]event.ServiceBoot
	pages int

	pods     []string // in the order in which they began
	unsealed string
	verdicts map[int]event.Verdict // by the test's index
	early    map[int]entry
	done     bool
	errors   []event.Problem
	notices  []string
}

func newJournal(shard int) *journal {
	return &journal{shard: shard, verdicts: map[int]event.Verdict{}, early: map[int]entry{}}
}

// read returns the results that are new, even with an error.
func (j *journal) read(ctx context.Context, store *bundle.Store) (fresh []entry, _ error) {
	for !j.done {
		next, err := bucket.Load[page](ctx, store.Bucket, store.Key(pageKey(j.shard, j.pages)))
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return fresh, err
		}
		fresh = append(fresh, j.add(next)...)
	}
	return fresh, nil
}

// add gives out each test's result once: the first that was written.
func (j *journal) add(p page) (fresh []entry) {
	if j.pages++; !slices.Contains(j.pods, p.Pod) {
		j.pods, fresh = append(j.pods, p.Pod), j.settle()
	}
	if j.boots = append(j.boots, p.Boots...); p.Unsealed != "" {
		j.unsealed = p.Unsealed
	}
	for _, e := range p.Entries {
		e.pod = p.Pod
		first, known := j.verdicts[e.Index]
		switch early, awaited := j.early[e.Index]; {
		case !known && e.Early:
			j.verdicts[e.Index], j.early[e.Index] = e.Verdict, e
		case !known || awaited && !e.Early && early.pod == e.pod && e.Verdict == first:
			delete(j.early, e.Index)
			j.verdicts[e.Index], fresh = e.Verdict, append(fresh, e)
		case first == event.Passed && e.Verdict == event.Failed:
			// Two pods ran it: one was only thought to be lost, or --repeat was under way.
			j.errors = append(j.errors, event.Problem{Title: fmt.Sprintf("%q passed, but then failed in the pod %s", e.Name, p.Pod), Aborts: true})
		}
	}
	if j.errors, j.notices = append(j.errors, p.Errors...), append(j.notices, p.Notices...); p.Done {
		j.done, fresh = true, append(fresh, j.settle()...)
	}
	return fresh
}

// settle gives out the results whose evidence will not come.
func (j *journal) settle() (fresh []entry) {
	for _, index := range slices.Sorted(maps.Keys(j.early)) {
		e := j.early[index]
		e.Logs, e.Inspect, e.NotKept = nil, "", "the pod "+e.pod+" ended before it had uploaded the logs and databases"
		fresh = append(fresh, e)
	}
	clear(j.early)
	return fresh
}

// lacks reports whether any of a test's repeats has no result.
func (j *journal) lacks(test planned, repeat int) bool {
	for i := range repeat {
		if _, known := j.verdicts[test.Index+i]; !known {
			return true
		}
	}
	return false
}
