package env

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
)

// Pools has the environments of one run.
type Pools struct {
	ctx    context.Context
	cancel context.CancelFunc
	jobs   int
	work   sync.WaitGroup

	byKey     map[string]*pool
	templates map[string]func() (*service.Template, error)
}

// NewPools returns pools for a run in which jobs tests run at once.
func NewPools(ctx context.Context, jobs int) *Pools {
	ctx, cancel := context.WithCancel(ctx)
	return &Pools{ctx: ctx, cancel: cancel, jobs: jobs, byKey: map[string]*pool{}, templates: map[string]func() (*service.Template, error){}}
}

// A Ticket is good for the environments of one test. Tests with equal tickets
// should run together: a pool lasts from the first of them to the last.
type Ticket struct{ pool *pool }

// Lease waits for a fresh environment.
func (t Ticket) Lease(ctx context.Context) (*Environment, error) { return t.pool.lease(ctx) }

// Book says that a test will lease so many times. All bookings come before the first lease.
func (ps *Pools) Book(host service.Host, services []*spec.Service, times int) Ticket {
	key := host.Bin
	for _, s := range services {
		key += "\n" + s.Identity()
	}
	p := ps.byKey[key]
	if p == nil {
		p = &pool{ctx: ps.ctx, boot: ps.booter(host, services), limit: 2 * ps.jobs, work: &ps.work, ready: make(chan offer, 2*ps.jobs)}
		ps.byKey[key] = p
	}
	p.left += times
	return Ticket{p}
}

// booter returns a function that boots an environment. Its first call prepares the services.
func (ps *Pools) booter(host service.Host, services []*spec.Service) func() (*Environment, error) {
	withClients := sync.OnceValues(func() (service.Host, error) { return addClients(host, services) })
	var makers []func() (*service.Template, error)
	for _, s := range services {
		key := host.Bin + "\n" + s.Identity()
		if ps.templates[key] == nil {
			ps.templates[key] = sync.OnceValues(func() (*service.Template, error) {
				host, err := addClients(host, []*spec.Service{s})
				if err != nil {
					return nil, err
				}
				return kinds[s.Kind].Prepare(ps.ctx, host, s)
			})
		}
		makers = append(makers, ps.templates[key])
	}
	return func() (*Environment, error) {
		var group errgroup.Group
		templates := make([]*service.Template, len(services))
		for i, s := range services {
			group.Go(func() (err error) {
				if templates[i], err = makers[i](); err != nil {
					return &SetUpError{s, err}
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		host, err := withClients()
		if err != nil {
			return nil, err
		}
		return boot(ps.ctx, host, templates)
	}
}

// SetUpError reports a service that could not be prepared.
type SetUpError struct {
	Service *spec.Service
	Err     error
}

func (e *SetUpError) Error() string { return fmt.Sprintf("set up %s: %v", e.Service.Name, e.Err) }
func (e *SetUpError) Unwrap() error { return e.Err }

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

// Close ends every environment. None may be leased.
func (ps *Pools) Close() {
	ps.cancel()
	ps.work.Wait()
	for _, p := range ps.byKey {
		p.drain()
	}
	ps.work.Wait()
}
