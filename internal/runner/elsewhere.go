package runner

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/spec"
)

// Built is what is made once for tests that run on other machines. It lasts until the cache is closed.
type Built struct {
	Bin    string
	slices feed.Files
}

// Build builds the project of the tests, and cuts their slices. Any fault but one in the data is a [NotStarted].
func Build(ctx context.Context, store *cache.Cache, tests []*spec.Test) (b Built, err error) {
	if b.Bin, err = store.Scratch(); err != nil {
		return b, NotStarted{err}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		b.slices, err = feed.Cut(ctx, store, slicesOf(tests))
		if _, inData := errors.AsType[*diag.Error](err); err != nil && !inData {
			return NotStarted{err}
		}
		return err
	})
	if p := (&project{Project: tests[0].Project, site: &site{bin: b.Bin}, store: store}); p.Build != nil {
		group.Go(func() error {
			if err := p.build(ctx); err != nil {
				return NotStarted{err}
			}
			return nil
		})
	}
	err = group.Wait()
	return b, err
}

// Slices returns the files in the cache that a test reads.
func (b Built) Slices(test *spec.Test) (paths []string, _ error) {
	for _, s := range slicesOf([]*spec.Test{test}) {
		file, _, err := b.slices.Open(s)
		if err != nil {
			return nil, err
		}
		paths = append(paths, file.Name())
		_ = file.Close()
	}
	return paths, nil
}

// Prebuilt returns a workspace for one run of a project whose programs are in bin. The run closes the cache.
func Prebuilt(store *cache.Cache, project, bin string) *Workspace {
	w := Once()
	w.cache, w.pools, w.sites = store, env.NewPools(context.Background(), 0), map[string]*site{project: {bin: bin}}
	return w
}
