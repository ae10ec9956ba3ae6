package bundle

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/bucket"
)

// A run says which packs it needs and then looks for sweeps; a sweep says that
// it has begun and then looks at what runs need. So at least one sees the
// other, and no run counts on a pack that is about to go.
const (
	packsDir     = "packs/"
	leasesDir    = "leases/"
	holdsDir     = "holds/"
	runsDir      = "runs/"
	snapshotsDir = "snapshots/"
	sweepsDir    = "sweeps/"

	sweepTime = time.Minute // runs wait twice as long for one that died, since clocks differ
)

// Key is the name of one of the run's own objects.
func (s *Store) Key(name string) string { return runsDir + s.Run + "/" + name }

// Lease says when the run ends at the latest. It must come before all else that the run writes.
func (s *Store) Lease(ctx context.Context, until time.Time) error {
	return bucket.Save(ctx, s.Bucket.Put, leasesDir+s.Run, until)
}

func (s *Store) hold(ctx context.Context, t Tree) error {
	if err := bucket.Save(ctx, s.Bucket.Put, holdsDir+s.Run+"/"+t.Hash(), t); err != nil {
		return err
	}
	sweeps, err := s.Bucket.List(ctx, sweepsDir)
	for _, sweep := range sweeps {
		for {
			until, err := bucket.Load[time.Time](ctx, s.Bucket, sweep.Key)
			if errors.Is(err, fs.ErrNotExist) || err == nil && time.Now().After(until) {
				break
			} else if err != nil {
				return err
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	return err
}

// Expired is what [Expire] removed.
type Expired struct {
	Runs  int
	Bytes int64
}

type sweeper struct {
	*bucket.Bucket
	Expired

	mu   sync.Mutex
	read map[string]bool // the holds
	held map[string]bool // the packs
}

// Expire removes the runs that ended before a time, and then the packs that no other run needs.
func Expire(ctx context.Context, b *bucket.Bucket, before time.Time) (Expired, error) {
	s := &sweeper{Bucket: b, read: map[string]bool{}, held: map[string]bool{}}
	for _, step := range []func() error{
		func() error { return s.removeEnded(ctx, before) },
		func() error { return s.readHolds(ctx) },
		func() error { return s.removeSnapshots(ctx) },
		func() error { return s.removePacks(ctx) },
	} {
		if err := step(); err != nil {
			return s.Expired, err
		}
	}
	return s.Expired, nil
}

func (s *sweeper) remove(ctx context.Context, objects []bucket.Object) error {
	for _, o := range objects {
		s.Bytes += o.Size
	}
	return s.Remove(ctx, objects...)
}

func (s *sweeper) removeEnded(ctx context.Context, before time.Time) error {
	leases, err := s.List(ctx, leasesDir)
	if err != nil {
		return err
	}
	sweeps, err := s.List(ctx, sweepsDir)
	for _, lease := range append(leases, sweeps...) {
		until, err := bucket.Load[time.Time](ctx, s.Bucket, lease.Key)
		if errors.Is(err, fs.ErrNotExist) || err == nil && !until.Before(before) {
			continue
		}
		if run, isRun := strings.CutPrefix(lease.Key, leasesDir); isRun && err == nil {
			s.Runs++
			err = errors.Join(s.removeUnder(ctx, runsDir+run+"/"), s.removeUnder(ctx, holdsDir+run+"/"))
		}
		if err == nil {
			err = s.Remove(ctx, lease) // last, so that the next time finds what this one leaves
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *sweeper) removeUnder(ctx context.Context, prefix string) error {
	objects, err := s.List(ctx, prefix)
	return errors.Join(err, s.remove(ctx, objects))
}

func (s *sweeper) readHolds(ctx context.Context) error {
	holds, err := s.List(ctx, holdsDir)
	holds = slices.DeleteFunc(holds, func(o bucket.Object) bool { return s.read[o.Key] })
	return errors.Join(err, bucket.Each(ctx, holds, func(ctx context.Context, o bucket.Object) error {
		tree, err := bucket.Load[Tree](ctx, s.Bucket, o.Key)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.read[o.Key] = true
		for _, hash := range tree.Packs {
			s.held[packsDir+hash] = true
		}
		return err
	}))
}

func (s *sweeper) removeSnapshots(ctx context.Context) error {
	snapshots, err := s.List(ctx, snapshotsDir)
	return errors.Join(err, bucket.Each(ctx, snapshots, func(ctx context.Context, o bucket.Object) error {
		tree, err := bucket.Load[Tree](ctx, s.Bucket, o.Key)
		if err == nil && slices.ContainsFunc(tree.Packs, func(hash string) bool { return !s.held[packsDir+hash] }) {
			return s.Remove(ctx, o)
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}

func (s *sweeper) isHeld(o bucket.Object) bool { return s.held[o.Key] }

func (s *sweeper) removePacks(ctx context.Context) error {
	const atOnce = 1000
	packs, err := s.List(ctx, packsDir)
	for some := range slices.Chunk(slices.DeleteFunc(packs, s.isHeld), atOnce) {
		if err == nil {
			err = s.sweep(ctx, some)
		}
	}
	return err
}

func (s *sweeper) sweep(ctx context.Context, packs []bucket.Object) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTime)
	defer cancel()
	sign := bucket.Object{Key: sweepsDir + rand.Text()}
	err := bucket.Save(ctx, s.Put, sign.Key, time.Now().Add(2*sweepTime))
	if err == nil {
		err = s.readHolds(ctx)
	}
	if err == nil {
		err = s.remove(ctx, slices.DeleteFunc(packs, s.isHeld))
	}
	if err != nil {
		return err // a request may still be on its way, so the sign stays until it lapses
	}
	return s.Remove(ctx, sign)
}
