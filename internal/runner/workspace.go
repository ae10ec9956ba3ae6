package runner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
)

// A Workspace lasts from run to run, and keeps environments warm between them. Its runs take turns.
type Workspace struct {
	// Standby is how many environments of each kind are kept ready.
	Standby int

	// Prune closes the environments that the last run had no test for.
	Prune bool

	// Tapped puts a tap on every edge of the systems that it opens.
	Tapped bool

	oneRun   bool
	turn     sync.Mutex
	cache    *cache.Cache
	launcher *sandbox.Launcher
	visible  []string
	pools    *env.Pools
	sites    map[string]*site // by the project's folder
}

// open makes what the tests need, unless an earlier run has.
func (w *Workspace) open(tests []*spec.Test) (err error) {
	if w.cache == nil {
		if w.cache, err = cache.Open(); err != nil {
			return err
		}
		w.sites, w.pools = map[string]*site{}, env.NewPools(context.Background(), w.Standby)
	}
	needed := append(env.Visible(tests), w.cache.Root())
	if w.launcher != nil && !slices.ContainsFunc(needed, func(path string) bool { return !sandbox.Shows(w.visible, path) }) {
		return nil
	}
	if w.launcher != nil {
		w.launcher.Close()
	}
	w.visible = append(w.visible, needed...)
	w.launcher, err = sandbox.NewLauncher(slices.Clone(w.visible))
	return err
}

// Roots returns the folders and files that the runs so far have read.
func (w *Workspace) Roots() (roots []string) {
	for _, s := range w.sites {
		roots = append(roots, s.roots...)
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// Close ends every environment, and then runs each project's after_all.
func (w *Workspace) Close() error {
	if w.cache == nil {
		return nil
	}
	w.pools.Close()
	if w.launcher != nil {
		w.launcher.Close()
	}
	var errs []error
	for _, s := range w.sites {
		errs = append(errs, s.cleanUp())
	}
	w.cache.Close()
	w.cache = nil
	return errors.Join(errs...)
}
