package env

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/standin"
	"github.com/seatrial/seatrial/internal/spec"
)

// Plan describes the environment of a test.
type Plan struct {
	Host     service.Host
	Services []*spec.Service

	// Setup, if set, seeds a running environment. Plans with the same Key must have the same one.
	Setup func(context.Context, *Environment) error
	Key   string

	// Reels has what each recorded service answers before a test begins. It goes with the Key too.
	Reels map[string]*standin.Reel

	Wiring   Wiring
	Versions Versions

	// Booted hears of the first environment that starts for the plan.
	Booted func([]event.ServiceBoot)
}

// Versions has, for each service, a text that changes with its program. One that is running an older one is restarted.
type Versions map[string]string

// Pools has the environments of one run, or of several in turn. Only leases may be concurrent.
type Pools struct {
	ctx     context.Context
	cancel  context.CancelFunc
	standby int
	work    sync.WaitGroup

	byKey     map[string]*pool
	booked    map[*pool]bool
	seeds     map[string]func() (*seed, error)
	templates map[string]func() (*service.Template, error)
}

// NewPools returns pools that each keep so many environments ready once their tests are done.
func NewPools(ctx context.Context, standby int) *Pools {
	ps := &Pools{standby: standby, byKey: map[string]*pool{}, booked: map[*pool]bool{},
		seeds: map[string]func() (*seed, error){}, templates: map[string]func() (*service.Template, error){}}
	ps.ctx, ps.cancel = context.WithCancel(ctx)
	return ps
}

// A Ticket is good for the environments of one test. Tests with equal tickets
// should run together: a pool lasts from the first of them to the last.
type Ticket struct{ pool *pool }

// Lease waits for a fresh environment.
func (t Ticket) Lease(ctx context.Context) (*Environment, error) { return t.pool.lease(ctx) }

// Expect says that so many more leases are to come or, below zero, that they no longer are.
func (t Ticket) Expect(leases int) {
	p := t.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.left = max(p.left+leases, 0); len(p.ready) > p.wanted(); p.ready = p.ready[1:] {
		p.retire(p.ready[0])
	}
}

// Book says that a test will lease so many times, in a run of jobs tests at once.
func (ps *Pools) Book(plan Plan, times, jobs int) Ticket {
	key := plan.Host.Bin + "\n" + plan.Key
	for _, s := range plan.Services {
		key += "\n" + s.Identity()
	}
	key += fmt.Sprint(plan.Wiring.TapAll, plan.Wiring.Tapped)
	seedKey := key
	key += fmt.Sprint(plan.Wiring.Pruned)
	p := ps.byKey[key]
	if p == nil {
		// Whatever they leave out, environments start from the seed of the whole system.
		if ps.seeds[seedKey] == nil {
			ps.seeds[seedKey] = ps.seeder(plan)
		}
		p = &pool{ctx: ps.ctx, seed: ps.seeds[seedKey], wiring: plan.Wiring, work: &ps.work, store: plan.Host.Cache, changed: make(chan struct{})}
		p.exclusive = plan.Host.Launcher.Unsealed != "" && slices.ContainsFunc(plan.Services, func(s *spec.Service) bool { return s.FixedPort })
		ps.byKey[key] = p
	}
	ps.booked[p] = true
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left, p.jobs, p.versions, p.booted = p.left+times, jobs, plan.Versions, plan.Booted
	if !p.exclusive {
		p.standby = ps.standby
	}
	return Ticket{p}
}

// Settle ends a run. Pools that it did not use are closed if prune is set, and those that failed always.
func (ps *Pools) Settle(prune bool) {
	for key, p := range ps.byKey {
		if !p.settle(prune && !ps.booked[p]) {
			delete(ps.byKey, key)
		}
	}
	clear(ps.booked)
	clear(ps.seeds)
	clear(ps.templates)
}

// Close ends every environment. None may be leased.
func (ps *Pools) Close() {
	ps.cancel()
	for _, p := range ps.byKey {
		p.settle(true)
	}
	ps.work.Wait()
}
