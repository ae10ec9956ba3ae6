package runner

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
)

// project is a project during one run.
type project struct {
	*spec.Project
	host   service.Host
	record *runs.Run

	needsBuild bool
	buildErr   error
}

func (r *run) newProject(p *spec.Project) (*project, error) {
	// Each run builds into a folder of its own, so that two can share a checkout.
	bin, err := r.cache.Scratch()
	return &project{Project: p, host: service.Host{Cache: r.cache, Launcher: r.launcher, Bin: bin, Path: os.Getenv("PATH")}}, err
}

func (p *project) begin(start *event.Start) (err error) {
	if p.record, err = runs.Of(p.Dir).Begin(p.DiskBudget); err == nil {
		p.record.Record(event.Event{Time: time.Now(), RunStarted: start})
	}
	return err
}

// build runs with the user's environment and the network.
func (p *project) build(ctx context.Context) error {
	// A build may also write to the checkout, so two take turns.
	unlock, err := p.host.Cache.Lock(ctx, cache.Key("build", p.Dir))
	if err != nil {
		return err
	}
	defer unlock()
	box, err := sandbox.StartUnsealed()
	if err != nil {
		return err
	}
	defer box.Close()
	var log command.Log
	environ := command.WithVariable(os.Environ(), "PATH", p.host.Bin+string(filepath.ListSeparator)+p.host.Path)
	build := command.Expand(p.Build.Command, command.WithVariable(environ, "PWD", p.Dir), func(spec.Ref) string { return p.host.Bin })
	switch exit, err := command.Run(ctx, box, command.Job{Command: build, Stdout: &log, Stderr: &log}); {
	case err != nil:
		return p.Build.Pos.Errorf("the build failed: %w", err)
	case exit.Code != 0:
		return p.Build.Pos.Errorf("the build %s\n%s", exit, command.LastLines(log.Bytes(), 60))
	}
	return nil
}
