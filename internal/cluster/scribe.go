package cluster

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/event"
)

// scribe appends to a shard's journal. It is safe for concurrent use.
type scribe struct {
	store *bundle.Store
	shard int
	pod   string

	writing sync.Mutex
	pages   int
	err     error // once a page is lost, no later one may be written

	mu       sync.Mutex
	next     page
	unstored bool // a test has failed, and the journal does not say so
}

func (s *scribe) change(edit func(*page)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.next)
}

func (s *scribe) add(e entry) { s.change(func(p *page) { p.Entries = append(p.Entries, e) }) }

// flush writes what has been added since the last time, if anything.
func (s *scribe) flush(ctx context.Context) error { return s.write(ctx, false) }

func (s *scribe) write(ctx context.Context, evenEmpty bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var p page
	s.change(func(next *page) { p, *next = *next, page{} })
	if s.err == nil && (evenEmpty || p.Entries != nil || p.Errors != nil || p.Boots != nil || p.Notices != nil || p.Done || p.Unsealed != "") {
		p.Pod = s.pod
		s.err = s.append(ctx, p)
	}
	if s.err != nil && slices.ContainsFunc(p.Entries, func(e entry) bool { return e.Verdict == event.Failed }) {
		s.unstored = true
	}
	return s.err
}

func (s *scribe) append(ctx context.Context, p page) error {
	const patience = 2 * time.Minute
	for since := time.Now(); ; {
		switch err := bucket.Save(ctx, s.store.Bucket.Create, s.store.Key(pageKey(s.shard, s.pages)), p); {
		case err == nil:
			s.pages++
			return nil
		case errors.Is(err, fs.ErrExist): // the pod that this one replaces has had a last word
			s.pages++
		case ctx.Err() != nil || time.Since(since) > patience:
			return err
		default:
			time.Sleep(time.Second)
		}
	}
}
