// Package env lends tests their environments: a sandbox, with its services running.
//
// Tests with the same services share a pool. An environment that comes back
// is rewound in the background, and one that cannot be is replaced, so a test
// never sees what another did.
package env

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/postgres"
	"github.com/seatrial/seatrial/internal/service/sqlite"
	"github.com/seatrial/seatrial/internal/spec"
)

var kinds = map[string]service.Kind{
	spec.Postgres: postgres.Kind{},
	spec.SQLite:   sqlite.Kind{},
}

// An Environment serves one test at a time.
type Environment struct {
	Box      *sandbox.Sandbox
	Environ  []string // of commands
	Services []*Service

	bin  string
	pool *pool
}

// Service is a running service.
type Service struct {
	*service.Template
	service.Instance

	session service.Session
}

func boot(ctx context.Context, host service.Host, templates []*service.Template) (*Environment, error) {
	box, err := host.Launcher.Start()
	if err != nil {
		return nil, err
	}
	e := &Environment{Box: box, Environ: command.Environ(box, host.Path), bin: host.Bin}
	// One by one, so that the first Postgres always has the usual port.
	for _, t := range templates {
		instance, err := kinds[t.Kind].Start(ctx, box, t, nil)
		if err != nil {
			e.close()
			return nil, fmt.Errorf("start %s: %w", t.Name, err)
		}
		e.Services = append(e.Services, &Service{Template: t, Instance: instance})
	}
	return e, nil
}

func (e *Environment) service(name string) *Service {
	return e.Services[slices.IndexFunc(e.Services, func(s *Service) bool { return s.Name == name })]
}

// Resolve is a [spec.Resolver].
func (e *Environment) Resolve(ref spec.Ref) string {
	switch ref {
	case spec.WorkDir:
		return e.Box.Work()
	case spec.BinDir:
		return e.bin
	}
	return e.service(ref.Scope).Field(ref.Name)
}

// Session returns the test's connection to a database. It lasts from step to step.
func (e *Environment) Session(ctx context.Context, name string) (service.Session, error) {
	s := e.service(name)
	if s.session == nil {
		session, err := s.Connect(ctx)
		if err != nil {
			return nil, err
		}
		s.session = session
	}
	return s.session, nil
}

// Err reports the services that have ended by themselves.
func (e *Environment) Err() error {
	var errs []error
	for _, s := range e.Services {
		if err := s.Err(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.Name, err))
		}
	}
	return errors.Join(errs...)
}

// Halt ends all that the test started, so that the services can be saved.
func (e *Environment) Halt(ctx context.Context) error {
	e.disconnect()
	return e.Box.Sweep(ctx)
}

func (e *Environment) disconnect() {
	for _, s := range e.Services {
		if s.session != nil {
			s.session.Close()
			s.session = nil
		}
	}
}

const rewindTime = 2 * time.Minute

func (e *Environment) rewind(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, rewindTime)
	defer cancel()
	e.disconnect()
	if err := e.Box.Reset(ctx); err != nil {
		return err
	}
	var group errgroup.Group
	for _, s := range e.Services {
		group.Go(func() error { return s.Rewind(ctx) })
	}
	return group.Wait()
}

func (e *Environment) close() {
	e.disconnect()
	for _, s := range e.Services {
		s.Close()
	}
	e.Box.Close()
}
