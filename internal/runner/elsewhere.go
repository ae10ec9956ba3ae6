package runner

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/spec"
)

// Built is what is made once for tests that run on other machines. It lasts until the cache is closed.
type Built struct {
	Bin    string
	slices feed.Files
}

// Build builds the project of the tests, and cuts their slices. Any fault but one in the data or the recordings is a [NotStarted].
func Build(ctx context.Context, store *cache.Cache, tests []*spec.Test) (b Built, err error) {
	if err := CheckRecordings(tests); err != nil {
		return b, err
	}
	if b.Bin, err = store.Scratch(); err != nil {
		return b, NotStarted{err}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		here := &run{Workspace: &Workspace{cache: store}, sink: func(event.Event) {}}
		if err = here.provide(ctx, tests); err == nil {
			b.slices, err = feed.Cut(ctx, store, slicesOf(tests))
		} else if bad, inData := errors.AsType[invalid](err); inData {
			return bad.error
		}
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
func (b Built) Slices(test *spec.Test) (paths []string) {
	for _, s := range slicesOf([]*spec.Test{test}) {
		paths = append(paths, b.slices.Cached(s)...)
	}
	return paths
}

// Bases returns the binaries that the tests are compared with. A revision is a fault, as only this machine has the repository.
func Bases(tests []*spec.Test, base string) (binaries []string, _ error) {
	const advice = "a pod has no git repository to check out %s from; %s, or run this test here or with --shard"
	var faults []error
	r := &run{Base: base}
	for _, test := range toRun(tests) {
		for _, s := range test.Services {
			if s.Program != nil && s.Program.Revision != "" {
				faults = append(faults, s.Pos.Errorf(advice, s.Program.Revision, "have the build make that program"))
			}
		}
		for _, s := range test.Steps {
			if o := s.Oracle(); o == nil || !o.Base {
				continue
			} else if err := r.chooseBase(s, o); err != nil {
				faults = append(faults, o.Pos.Errorf("%w", err))
			} else if o.Revision != "" {
				faults = append(faults, o.Pos.Errorf(advice, o.Revision, "give a binary as the base"))
			} else {
				binaries = append(binaries, o.Binary)
			}
		}
	}
	return binaries, spec.JoinFaults(faults)
}

// Prebuilt returns a workspace for one run of a project whose programs are in bin. The run closes the cache.
func Prebuilt(store *cache.Cache, project, bin string) *Workspace {
	w := Once()
	w.cache, w.pools, w.sites = store, env.NewPools(context.Background(), 0), map[string]*site{project: {bin: bin}}
	return w
}
