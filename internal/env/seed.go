package env

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/standin"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// seed is what every environment of a pool starts from.
type seed struct {
	host      service.Host
	services  []*spec.Service
	templates []*service.Template
	reels     map[string]*standin.Reel
	saved     Saved
	tapPorts  map[tap.Edge]int // which the setup may have stored
}

// seeder returns a function that prepares the services and runs the setup, once.
func (ps *Pools) seeder(plan Plan) func() (*seed, error) {
	var makers []func() (*service.Template, error)
	for _, s := range plan.Services {
		key := plan.Host.Bin + "\n" + s.Identity()
		if ps.templates[key] == nil {
			ps.templates[key] = sync.OnceValues(func() (*service.Template, error) { return prepare(ps.ctx, plan.Host, s) })
		}
		makers = append(makers, ps.templates[key])
	}
	return sync.OnceValues(func() (_ *seed, err error) {
		s := &seed{services: plan.Services, reels: plan.Reels, templates: make([]*service.Template, len(makers)), saved: Saved{}}
		var group errgroup.Group
		for i, maker := range makers {
			group.Go(func() (err error) {
				s.templates[i], err = maker()
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		if s.host, err = addClients(plan.Host, plan.Services); err != nil || plan.Setup == nil {
			return s, err
		}
		e, err := boot(ps.ctx, s, Wiring{TapAll: plan.Wiring.TapAll, Tapped: plan.Wiring.Tapped}, nil)
		if err != nil {
			return nil, err
		}
		defer e.close()
		if err := plan.Setup(ps.ctx, e); err != nil {
			return nil, err
		}
		return e.capture(ps.ctx)
	})
}

func prepare(ctx context.Context, host service.Host, s *spec.Service) (t *service.Template, err error) {
	if host, err = addClients(host, []*spec.Service{s}); err == nil {
		t, err = kinds[s.Kind].Prepare(ctx, host, s)
	}
	if _, placed := errors.AsType[*diag.Error](err); err != nil && !placed {
		err = s.Pos.Errorf("set up %s: %w", s.Name, err)
	}
	return t, err
}

// addClients puts the services' own programs on PATH, after those of the build.
func addClients(host service.Host, services []*spec.Service) (service.Host, error) {
	dir, err := host.Cache.Scratch()
	if err != nil {
		return host, err
	}
	for _, s := range services {
		clients, err := kinds[s.Kind].Clients(s)
		if err != nil {
			return host, err
		}
		for _, client := range clients {
			if err := os.Symlink(client, filepath.Join(dir, filepath.Base(client))); err != nil && !errors.Is(err, fs.ErrExist) {
				return host, err
			}
		}
	}
	const separator = string(filepath.ListSeparator)
	host.Path = host.Bin + separator + dir + separator + host.Path
	return host, nil
}
