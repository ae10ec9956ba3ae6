package env

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

func boot(ctx context.Context, from *seed, wiring Wiring, versions Versions) (*Environment, error) {
	start := time.Now()
	box, err := from.host.Launcher.Start()
	if err != nil {
		return nil, err
	}
	e := &Environment{Box: box, Board: tap.NewBoard(box), bin: from.host.Bin, seed: from, wiring: wiring, tapPorts: map[tap.Edge]int{}}
	e.revive()
	timeline := make([]event.ServiceBoot, len(from.services))
	if err = e.furnish(versions); err == nil {
		err = e.wire(ctx)
	}
	if err == nil {
		e.Environ = append(command.Environ(box, from.host.Path), e.proxyVariables(spec.RunStep)...)
		err = e.inOrder(ctx, e.Services, func(ctx context.Context, s *Service) error {
			began := time.Since(start)
			err := s.Boot(ctx)
			timeline[slices.Index(e.Services, s)] = event.ServiceBoot{Name: s.Name, Kind: s.Kind, After: s.After, Began: began.Seconds(), Ready: time.Since(start).Seconds()}
			return err
		})
	}
	if err != nil {
		e.close()
		return nil, err
	}
	e.Timeline = slices.DeleteFunc(timeline, func(s event.ServiceBoot) bool { return s.Name == "" })
	return e, nil
}

// furnish gives each service its address, in the order of the file, so that it has the same one in every environment.
func (e *Environment) furnish(versions Versions) (err error) {
	for _, s := range e.seed.services {
		if s.FixedPort && e.Box.Sealed() {
			_, _ = e.Box.Port(s.Port) // so that no other gets it
		}
	}
	for i, definition := range e.seed.services {
		s := &Service{Service: definition, Template: e.seed.templates[i], port: definition.Port, version: versions[definition.Name]}
		if s.Port != 0 && !s.FixedPort {
			if s.port, err = e.Box.Port(s.Port); err != nil {
				return err
			}
		}
		s.Pruned = slices.Contains(e.wiring.Pruned, s.Name)
		died := func(err error) { e.died(definition, err) }
		place := service.Place{Spec: definition, Box: e.Box, Port: s.port, Path: e.seed.host.Path, Died: died,
			Resolve: e.From(s.Name), Proxy: func() []string { return e.proxyVariables(s.Name) }}
		if s.StandIn != nil {
			place.Resolve = e.Resolve
		}
		if s.Instance, err = kinds[s.Kind].New(place, s.Template); err != nil {
			return err
		}
		e.Services = append(e.Services, s)
	}
	return nil
}

// inOrder acts on each service once those that it comes after are done, and on all others at once.
func (e *Environment) inOrder(ctx context.Context, services []*Service, act func(context.Context, *Service) error) error {
	// A service that dies meanwhile is the cause of whatever then happens to those that need it.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive := e.Alive()
	defer context.AfterFunc(alive, func() { cancel(context.Cause(alive)) })()
	services = slices.DeleteFunc(slices.Clone(services), func(s *Service) bool { return s.Pruned })
	err := along(ctx, services, func(s, other *Service) bool { return slices.Contains(s.After, other.Name) }, act)
	if death, ok := errors.AsType[*Death](context.Cause(alive)); ok {
		err = death.Service.Pos.Errorf("%w", death.Err)
	}
	if misses := e.Misses(); err != nil && misses != nil {
		return errors.Join(misses, err)
	}
	return err
}

func along(ctx context.Context, services []*Service, waits func(s, other *Service) bool, act func(context.Context, *Service) error) error {
	group, ctx := errgroup.WithContext(ctx)
	done := make([]chan struct{}, len(services))
	for i := range done {
		done[i] = make(chan struct{})
	}
	for i, s := range services {
		group.Go(func() error {
			for j, other := range services {
				if waits(s, other) {
					select {
					case <-done[j]:
					case <-ctx.Done():
						return context.Cause(ctx)
					}
				}
			}
			err := act(ctx, s)
			if _, placed := errors.AsType[*diag.Error](err); err != nil && !placed {
				return s.Pos.Errorf("%s: %w", s.Name, err)
			} else if err == nil {
				close(done[i])
			}
			return err
		})
	}
	return group.Wait()
}

// stopPrograms stops the processes among services, each before those that it came after.
func stopPrograms(services []*Service, spare func(*Service) bool) {
	if !slices.ContainsFunc(services, func(s *Service) bool { return s.Kind == spec.Process }) {
		return
	}
	_ = along(context.Background(), services, func(s, other *Service) bool { return slices.Contains(other.After, s.Name) },
		func(_ context.Context, s *Service) error {
			if s.Kind != spec.Process || spare(s) {
				return nil
			}
			return s.Instance.(service.Switch).Stop()
		})
}

func none(*Service) bool { return false }

// kept reports whether the service lives on into the next test.
func (s *Service) kept() bool { return s.Program.Keep && !s.switched }

// Halt ends the test's programs and the services that are not kept, so that the databases can be saved.
func (e *Environment) Halt(ctx context.Context) error {
	e.halt(e.Services)
	return e.Box.Sweep(ctx)
}

func (e *Environment) halt(services []*Service) {
	for _, s := range services {
		s.Disconnect()
	}
	stopPrograms(services, (*Service).kept)
}

// rewind makes some of the services fresh.
func (e *Environment) rewind(ctx context.Context, services []*Service, versions Versions) error {
	for _, s := range services {
		s.switched = s.switched || s.version != versions[s.Name]
	}
	e.halt(services)
	if err := e.Box.Reset(ctx); err != nil {
		return err
	}
	if e.revive(); len(services) == len(e.Services) {
		e.Board.Close()
		if err := errors.Join(e.loadStandIns(), e.Board.Open()); err != nil {
			return err
		}
	}
	return e.inOrder(ctx, services, func(ctx context.Context, s *Service) error {
		s.switched, s.stopped, s.version = false, false, versions[s.Name]
		return s.Rewind(ctx)
	})
}

// stale returns the services whose program has changed, with the databases
// that the old program may have written to, and the other users of those.
func (e *Environment) stale(versions Versions) []*Service {
	stale := slices.DeleteFunc(slices.Clone(e.Services), func(s *Service) bool { return s.version == versions[s.Name] })
	// Only a whole rewind forgets the calls that the old program made.
	if len(stale) > 0 && len(e.Board.Journal().Traffic()) > 0 {
		return e.Services
	}
	for i := 0; i < len(stale); i++ {
		for _, other := range e.Services {
			uses := (other.IsDatabase() || other.IsBroker()) && slices.Contains(stale[i].After, other.Name)
			if used := (stale[i].IsDatabase() || stale[i].IsBroker()) && slices.Contains(other.After, stale[i].Name); (uses || used) && !slices.Contains(stale, other) {
				stale = append(stale, other)
			}
		}
	}
	return stale
}

// capture stops the environment, and returns a seed of its state.
func (e *Environment) capture(ctx context.Context) (*seed, error) {
	for _, s := range e.Services {
		s.Disconnect()
	}
	stopPrograms(e.Services, none)
	if err := e.Box.Sweep(ctx); err != nil {
		return nil, err
	}
	captured := &seed{host: e.seed.host, services: e.seed.services, reels: e.seed.reels, saved: e.Saved, tapPorts: e.tapPorts}
	for _, s := range e.Services {
		t, err := e.seed.host.Template(ctx, s.Name, "", func(files string) (service.Template, error) { return s.Capture(ctx, files) })
		if err != nil {
			return nil, fmt.Errorf("snapshot %s after the setup: %w", s.Name, err)
		}
		captured.templates = append(captured.templates, t)
	}
	return captured, nil
}

func (e *Environment) close() {
	stopPrograms(e.Services, none)
	e.Board.Close()
	for _, s := range e.Services {
		s.Disconnect()
		s.Close()
	}
	e.Box.Close()
}
