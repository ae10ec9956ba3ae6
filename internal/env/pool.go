package env

import (
	"context"
	"sync"
	"time"
)

// pool holds the environments of tests that have the same services.
type pool struct {
	ctx   context.Context // of the run
	boot  func() (*Environment, error)
	limit int
	work  *sync.WaitGroup
	ready chan offer

	mu        sync.Mutex
	left      int // tests that have not yet asked
	waiting   int
	size      int // environments, leased or not
	leased    int
	booting   time.Duration // at its quickest, as the first time also fills caches
	rewinding time.Duration
}

type offer struct {
	env *Environment
	err error
}

func (p *pool) lease(ctx context.Context) (*Environment, error) {
	p.mu.Lock()
	p.left--
	p.waiting++
	if p.size-p.leased < p.waiting || p.needsSpare() {
		p.size++
		p.work.Go(p.add)
	}
	p.mu.Unlock()

	var o offer
	select {
	case o = <-p.ready:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting--; o.err != nil {
		p.size--
	} else {
		p.leased++
	}
	return o.env, o.err
}

// needsSpare reports whether one more environment would pay for its boot, by
// saving the tests that are left their wait for a rewind.
func (p *pool) needsSpare() bool {
	return len(p.ready) < p.waiting && p.size < p.limit && p.booting > 0 && time.Duration(p.left)*p.rewinding > 4*p.booting
}

func (p *pool) add() {
	start := time.Now()
	env, err := p.boot()
	if err == nil {
		env.pool = p
	}
	p.offer(offer{env, err}, &p.booting, start)
}

// offer hands an environment to the next test or, if no test will want it, closes it.
func (p *pool) offer(o offer, took *time.Duration, since time.Time) {
	p.mu.Lock()
	if *took == 0 || time.Since(since) < *took {
		*took = time.Since(since)
	}
	wanted := len(p.ready) < p.waiting+p.left
	if wanted {
		p.ready <- o
	} else {
		p.size--
	}
	p.mu.Unlock()
	if !wanted && o.env != nil {
		o.env.close()
	}
}

// Release gives the environment back. It is rewound in the background.
func (e *Environment) Release() {
	p := e.pool
	p.mu.Lock()
	wanted := p.size-p.leased < p.waiting+p.left
	if p.leased--; !wanted {
		p.size--
	}
	p.mu.Unlock()
	if wanted && len(e.Services) == 0 && e.Box.Fresh() {
		p.offer(offer{env: e}, &p.rewinding, time.Now())
		return
	}
	p.work.Go(func() {
		start := time.Now()
		if wanted && e.rewind(p.ctx) == nil {
			p.offer(offer{env: e}, &p.rewinding, start)
			return
		}
		if e.close(); wanted {
			p.add()
		}
	})
}

// drain closes the environments that are ready.
func (p *pool) drain() {
	for len(p.ready) > 0 {
		if o := <-p.ready; o.env != nil {
			p.work.Go(o.env.close)
		}
	}
}
