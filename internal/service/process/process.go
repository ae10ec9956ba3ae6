// Package process runs a user's program as a service.
//
// Each has private folders for its state, HOME and TMPDIR. They are captured
// after the setup steps, and put back before each test.
package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/snapshot"
	"github.com/seatrial/seatrial/internal/spec"
)

const (
	host     = "127.0.0.1"
	stateDir = "state"
	homeDir  = "home"
	tempDir  = "tmp"
)

// Kind is the process kind of service.
type Kind struct{}

// Clients returns none.
func (Kind) Clients(*spec.Service) ([]string, error) { return nil, nil }

// Prepare returns a template of empty folders.
func (Kind) Prepare(ctx context.Context, host service.Host, s *spec.Service) (*service.Template, error) {
	return host.Template(ctx, s.Name, "", func(files string) (t service.Template, err error) {
		for _, name := range []string{stateDir, homeDir, tempDir} {
			err = errors.Join(err, os.MkdirAll(filepath.Join(files, name), 0o755))
		}
		return service.Template{Kind: spec.Process}, err
	})
}

// New implements [service.Kind].
func (Kind) New(place service.Place, t *service.Template) (service.Instance, error) {
	dir, err := place.Box.State(t.Name)
	return &process{Place: place, Title: t.Name, image: t.Image, dir: dir.Join("files")}, err
}

type process struct {
	service.Place
	service.Daemon

	image *snapshot.Image
	dir   sandbox.Folder
	files *snapshot.Copy
}

func (p *process) Field(name string) string {
	addr := net.JoinHostPort(host, strconv.Itoa(p.Port))
	switch name {
	case "host":
		return host
	case "port":
		return strconv.Itoa(p.Port)
	case "addr":
		return addr
	case "state":
		return p.dir.Join(stateDir).Inside
	}
	return "http://" + addr
}

func (p *process) Boot(ctx context.Context) (err error) {
	// It is compared by content, as a program may write through mmap.
	if p.files, err = p.image.Clone(p.dir.Outside, snapshot.Options{}); err != nil {
		return err
	}
	return p.Start(ctx)
}

// expand gives a command the service's folders and, unless it has its own, the service's env.
func (p *process) expand(c spec.Command) sandbox.Command {
	environ := append(command.Environ(p.Box, p.Path), p.Proxy()...)
	environ = command.WithVariable(environ, "HOME", p.dir.Join(homeDir).Inside)
	environ = command.WithVariable(environ, "TMPDIR", p.dir.Join(tempDir).Inside)
	return command.Expand(c, command.Expand(p.Spec.Program.Command, environ, p.Resolve).Env, p.Resolve)
}

func (p *process) Start(ctx context.Context) error {
	if err := p.checkPort(); err != nil {
		return err
	}
	c := p.expand(p.Spec.Program.Command)
	c.Service = syscall.SIGTERM
	logs := p.watchLog()
	if err := p.Launch(p.Box, c); err != nil {
		return err
	}
	if err := p.awaitReady(ctx, logs); err != nil {
		return err
	}
	p.Watch(p.Died)
	return nil
}

// checkPort keeps another program on the machine from answering in the service's place.
func (p *process) checkPort() error {
	if p.Box.Sealed() || !p.Spec.FixedPort {
		return nil
	}
	listener, err := net.Listen("tcp", p.Field("addr"))
	if errors.Is(err, syscall.EADDRINUSE) {
		return p.Spec.Pos.Errorf("%s cannot start: its port %d is in use on this machine, and there is no seal", p.Title, p.Port)
	} else if err == nil {
		_ = listener.Close()
	}
	return nil
}

// Stop leaves what has escaped the program's group to the sandbox's next sweep.
func (p *process) Stop() error {
	_ = p.Halt(syscall.SIGTERM, p.Spec.Program.Grace)
	return nil
}

func (p *process) Kill() { _ = p.Halt(syscall.SIGKILL, time.Second) }

// Rewind starts the program afresh or, if it was kept running, resets it.
func (p *process) Rewind(ctx context.Context) error {
	p.Output.Reset()
	if p.Running() {
		return p.reset(ctx)
	}
	if err := p.files.Reset(); err != nil {
		return err
	}
	return p.Start(ctx)
}

func (p *process) reset(ctx context.Context) error {
	if c := p.Spec.Program.Reset; c != nil {
		if err := p.runCommand(ctx, *c); err != nil {
			return &service.ResetError{Err: c.Pos.Errorf("the reset of %s failed: %w", p.Title, err)}
		}
	}
	// It has lost its connections to the databases.
	return p.awaitReady(ctx, nil)
}

func (p *process) runCommand(ctx context.Context, c spec.Command) error {
	var log command.Log
	exit, err := command.Run(ctx, p.Box, command.Job{Command: p.expand(c), Stdout: &log, Stderr: &log})
	if err == nil && exit.Code != 0 {
		return fmt.Errorf("%s %s\n%s", c.Program, exit, command.LastLines(log.Bytes(), 5))
	}
	return err
}

func (p *process) Capture(_ context.Context, files string) (service.Template, error) {
	return service.Template{Kind: spec.Process}, errors.Join(p.Stop(), service.CopyFiles(p.dir.Outside, files, true))
}

func (p *process) Close() { p.files.Close() }
