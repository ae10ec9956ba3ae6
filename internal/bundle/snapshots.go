package bundle

import (
	"context"
	"sync"

	"github.com/seatrial/seatrial/internal/bucket"
)

// Snapshots is a [cache.Remote]: what one pod's init made, later pods need not make.
type Snapshots struct {
	ctx     context.Context
	store   *Store
	sending sync.WaitGroup
}

// Snapshots returns a remote cache that sends until ctx ends.
func (s *Store) Snapshots(ctx context.Context) *Snapshots { return &Snapshots{ctx: ctx, store: s} }

// Fetch implements [cache.Remote].
func (s *Snapshots) Fetch(ctx context.Context, key, dir string) bool {
	tree, err := bucket.Load[Tree](ctx, s.store.Bucket, snapshotsDir+key)
	return err == nil && s.store.hold(ctx, tree) == nil && s.store.Fetch(ctx, tree, dir) == nil
}

// Offer implements [cache.Remote].
func (s *Snapshots) Offer(key, dir string) {
	s.sending.Go(func() {
		// Pods that start together each make their own, and one is enough.
		if bucket.Save(s.ctx, s.store.Bucket.Create, s.store.Key("claims/"+key), true) != nil {
			return
		}
		if tree, err := s.store.SendFolder(s.ctx, dir); err == nil {
			_ = bucket.Save(s.ctx, s.store.Bucket.Put, snapshotsDir+key, tree)
		}
	})
}

// Wait returns once all that was offered has been sent, or given up.
func (s *Snapshots) Wait() { s.sending.Wait() }
