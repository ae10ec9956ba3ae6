package env

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/service"
)

// pool holds the environments of tests that have the same services.
type pool struct {
	ctx       context.Context
	seed      func() (*seed, error)
	wiring    Wiring
	work      *sync.WaitGroup
	store     *cache.Cache
	exclusive bool // it has a fixed port, and no seal

	mu       sync.Mutex
	changed  chan struct{} // closed, and replaced, when a waiting test may have something to take
	ready    []*Environment
	failures []error // of boots, each for one test
	broken   error   // for all tests
	failed   int     // boots in a row
	versions Versions
	booted   func([]event.ServiceBoot)
	demand
	costs
}

// loan is what a pool knows of one of its environments.
type loan struct {
	since  time.Time // when it was leased
	unlock func()    // lets go of the machine's fixed ports
}

func (p *pool) lease(ctx context.Context) (*Environment, error) {
	for again := false; ; again = true {
		e, versions, err := p.take(ctx, again)
		if err != nil {
			return nil, err
		}
		if stale := e.stale(versions); len(stale) > 0 {
			err = e.rewind(ctx, stale, versions)
		} else if death, ok := errors.AsType[*Death](context.Cause(e.Alive())); ok {
			err = death.Service.Pos.Errorf("%w", death.Err)
		}
		if e.since = time.Now(); err == nil {
			return e, nil
		}
		// It went wrong while it waited. If a new one does too, that is the test's answer.
		if e.Adopt()(); again {
			return nil, err
		}
	}
}

func (p *pool) take(ctx context.Context, again bool) (e *Environment, _ Versions, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting++; !again {
		p.left = max(p.left-1, 0)
	}
	for e == nil && err == nil {
		switch {
		case len(p.ready) > 0:
			e, p.ready = p.ready[0], p.ready[1:]
			p.leased++
		case len(p.failures) > 0:
			err, p.failures = p.failures[0], p.failures[1:]
		case p.broken != nil:
			err = p.broken
		default:
			p.grow()
			changed := p.changed
			p.mu.Unlock()
			select {
			case <-changed:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
			p.mu.Lock()
		}
	}
	p.waiting--
	p.grow()
	return e, p.versions, err
}

// grow boots what the pool lacks. Like the other methods that say so, it needs the lock.
func (p *pool) grow() {
	target := p.target(p.costs)
	if p.exclusive {
		target = min(target, 1)
	}
	for ; p.size < target && p.broken == nil && p.ctx.Err() == nil; p.size++ {
		p.work.Go(p.add)
	}
}

// notify needs the lock.
func (p *pool) notify() {
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *pool) add() {
	unlock, err := p.claimPorts()
	var e *Environment
	if err == nil {
		if e, err = p.boot(); err != nil {
			unlock()
		}
	}
	if err != nil {
		p.fail(err, false)
		return
	}
	e.pool, e.unlock = p, unlock
	p.offer(e)
}

func (p *pool) boot() (*Environment, error) {
	from, err := p.seed()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	e, err := boot(p.ctx, from, p.wiring, p.currentVersions())
	if err != nil {
		return nil, err
	}
	measured := measure(p.ctx, e, time.Since(start))
	p.mu.Lock()
	first, booted := p.boots == 0, p.booted
	p.failed = 0
	p.addBoot(measured)
	p.mu.Unlock()
	if first && booted != nil && len(e.Timeline) > 0 {
		booted(e.Timeline)
	}
	return e, nil
}

func (p *pool) currentVersions() Versions {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.versions
}

// fail gives up an environment that could not be made. It is no use trying for each test what has never worked.
func (p *pool) fail(err error, always bool) {
	const tries = 3
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size--
	if p.failed++; always || p.boots == 0 || p.failed >= tries {
		p.broken = err
	} else {
		p.failures = append(p.failures, err)
	}
	p.notify()
}

// offer hands an environment to the next test or, if no test will want it, closes it.
func (p *pool) offer(e *Environment) {
	for _, s := range e.Services {
		if deck := s.Deck(); deck != nil {
			deck.Idle()
		}
	}
	p.mu.Lock()
	wanted := len(p.ready) < p.wanted()
	if wanted {
		p.ready = append(p.ready, e)
		p.notify()
		p.grow()
	} else {
		p.retire(e)
	}
	p.mu.Unlock()
}

// retire closes an environment in the background. It needs the lock.
func (p *pool) retire(e *Environment) {
	p.size--
	p.work.Go(func() {
		e.close()
		e.unlock()
	})
}

// Adopt takes the environment out of its pool, which starts another if it needs one. The caller must call end.
func (e *Environment) Adopt() (end func()) {
	p := e.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leased, p.size = p.leased-1, p.size-1
	p.grow()
	return func() {
		e.close()
		e.unlock()
	}
}

// Release gives the environment back. It is rewound in the background.
func (e *Environment) Release() {
	p := e.pool
	p.mu.Lock()
	wanted := p.size-p.leased < p.wanted()
	p.leased--
	if p.addTest(time.Since(e.since)); !wanted {
		p.retire(e)
	}
	p.mu.Unlock()
	switch {
	case !wanted:
	case len(e.Services) == 0 && e.Box.Fresh():
		e.revive()
		p.offer(e)
	default:
		p.work.Go(func() { p.refresh(e) })
	}
}

func (p *pool) refresh(e *Environment) {
	const rewindTime = 10 * time.Minute
	ctx, cancel := context.WithTimeout(p.ctx, rewindTime)
	defer cancel()
	start := time.Now()
	err := e.rewind(ctx, e.Services, p.currentVersions())
	if err == nil {
		p.mu.Lock()
		p.addRewind(time.Since(start))
		p.mu.Unlock()
		p.offer(e)
		return
	}
	e.close()
	e.unlock()
	if _, own := errors.AsType[*service.ResetError](err); own || p.ctx.Err() != nil {
		p.fail(err, true)
	} else {
		p.add()
	}
}

// settle forgets the tests that never came, and reports whether the pool is still of use.
func (p *pool) settle(closing bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.left, p.failures = 0, nil; closing || p.broken != nil {
		p.standby = 0
	}
	for len(p.ready) > p.standby {
		p.retire(p.ready[0])
		p.ready = p.ready[1:]
	}
	return !closing && p.broken == nil
}

// claimPorts waits until no environment of any run has a fixed port on the machine.
func (p *pool) claimPorts() (unlock func(), err error) {
	if !p.exclusive {
		return func() {}, nil
	}
	return p.store.Lock(p.ctx, cache.Key("fixed ports"))
}
