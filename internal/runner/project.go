package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
)

// site is what a workspace keeps of a project.
type site struct {
	bin      string // of its own, so that two runs can share a checkout
	outside  *sandbox.Sandbox
	begun    bool // before_all has passed
	afterAll *spec.Command

	checkouts map[string]string // the folder of each commit
	built     bool              // it is a checkout, which needs no second build
	observed  []*Observation    // by the last run's base oracles

	roots   []string
	goldens map[string]bool
	passed  map[runs.ID]string // the version of each test when it did
}

// project is a project during one run.
type project struct {
	*spec.Project
	*site
	store    *cache.Cache
	tests    []*spec.Test // that are not skipped
	record   *runs.Run
	failures atomic.Int64
	versions *versions // nil in a workspace of one run
	err      error     // why its tests cannot run

	revisions map[string]*revision // by name
	bases     map[*spec.Oracle]base
}

func (w *Workspace) newProject(p *spec.Project) (*project, error) {
	if w.sites[p.Dir] == nil {
		bin, err := w.cache.Scratch()
		if err != nil {
			return nil, err
		}
		w.sites[p.Dir] = &site{bin: bin, roots: []string{p.Dir}, passed: map[runs.ID]string{}, checkouts: map[string]string{}}
	}
	for _, o := range w.sites[p.Dir].observed {
		o.Close()
	}
	w.sites[p.Dir].observed = nil
	return &project{Project: p, site: w.sites[p.Dir], store: w.cache, revisions: map[string]*revision{}, bases: map[*spec.Oracle]base{}}, nil
}

func (p *project) begin(start *event.Start) (err error) {
	if p.record, err = runs.Of(p.Dir).Begin(p.DiskBudget); err == nil {
		p.record.Record(event.Clean(event.Event{Time: time.Now(), RunStarted: start}))
	}
	return err
}

// prepare builds the project, and runs its before_all if no earlier run has.
func (p *project) prepare(ctx context.Context) (err error) {
	if p.Build != nil {
		if err := p.build(ctx); err != nil {
			return err
		}
	}
	if p.afterAll = p.AfterAll; p.BeforeAll == nil || p.begun {
		return nil
	}
	// What it starts may run until after_all has.
	if p.outside == nil {
		if p.outside, err = sandbox.StartUnsealed(); err != nil {
			return err
		}
	}
	err = p.runOutside(ctx, p.outside, "before_all", *p.BeforeAll)
	p.begun = err == nil
	return err
}

func (p *project) build(ctx context.Context) error {
	// A build may also write to the checkout, so two take turns.
	unlock, err := p.store.Lock(ctx, cache.Key("build", p.Dir))
	if err != nil {
		return err
	}
	defer unlock()
	box, err := sandbox.StartUnsealed()
	if err != nil {
		return err
	}
	defer box.Close()
	if err := p.detachPrograms(); err != nil {
		return err
	}
	return p.runOutside(ctx, box, "the build", p.Build.Command)
}

// detachPrograms replaces each program that is running with a copy, so that the build can write to it.
func (s *site) detachPrograms() error {
	entries, err := os.ReadDir(s.bin)
	for _, entry := range entries {
		path := filepath.Join(s.bin, entry.Name())
		if file, busy := os.OpenFile(path, os.O_WRONLY, 0); busy == nil {
			_ = file.Close()
		} else if errors.Is(busy, syscall.ETXTBSY) {
			content, readErr := os.ReadFile(path)
			err = cmp.Or(err, readErr, os.WriteFile(path+"~", content, 0o755), os.Rename(path+"~", path))
		}
	}
	return err
}

func (s *site) cleanUp() (err error) {
	const patience = 10 * time.Minute
	if s.outside == nil && s.afterAll != nil {
		if s.outside, err = sandbox.StartUnsealed(); err != nil {
			return err
		}
	}
	if s.outside != nil {
		defer s.outside.Close()
	}
	if s.afterAll == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), patience, diag.Timeout(patience))
	defer cancel()
	return s.runOutside(ctx, s.outside, "after_all", *s.afterAll)
}

// runOutside runs a command with the user's environment and the network.
func (s *site) runOutside(ctx context.Context, box *sandbox.Sandbox, what string, c spec.Command) error {
	var log command.Log
	environ := command.WithVariable(os.Environ(), "PATH", s.bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	expanded := command.Expand(c, command.WithVariable(environ, "PWD", c.Dir), func(spec.Ref) string { return s.bin })
	switch exit, err := command.Run(ctx, box, command.Job{Command: expanded, Stdout: &log, Stderr: &log}); {
	case err != nil:
		return c.Pos.Errorf("%s failed: %w", what, err)
	case exit.Code != 0:
		return c.Pos.Errorf("%s %s\n%s", what, exit, command.LastLines(log.Bytes(), 60))
	}
	return nil
}
