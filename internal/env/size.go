package env

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/spec"
)

// No pool has more spares than this.
const mostSpares = 64

// demand is the tests that a pool serves.
type demand struct {
	jobs    int
	standby int // environments to keep ready when no test is left
	left    int // tests that have not yet asked
	waiting int
	leased  int
	size    int // environments, in any state
}

// wanted is how many more environments will be asked for.
func (d demand) wanted() int { return d.waiting + d.left + d.standby }

// target is the size at which tests do not wait, as far as the machine can help that.
func (d demand) target(c costs) int {
	needed := d.leased + d.waiting
	if c.boots == 0 {
		return needed
	}
	// While one test runs, so many environments must be on their way to take over from it.
	refresh, test := c.rewind, max(c.test, time.Millisecond)
	if c.rewinds == 0 && c.restarts {
		refresh = c.boot
	}
	spares := math.Ceil(float64(d.jobs) * refresh.Seconds() / test.Seconds())
	if time.Duration(d.left)*refresh <= 4*c.boot && !c.restarts {
		spares = 0 // too few tests are left to pay for another boot
	}
	// Boots that keep every core busy only slow each other, and the tests.
	spares = min(spares, math.Ceil(float64(runtime.GOMAXPROCS(0))/max(c.cpuShare, 0.01)), float64(d.left), mostSpares)
	return max(needed, min(max(needed, d.jobs)+int(spares), needed+d.left, c.fit), d.standby)
}

// costs is what a pool has measured.
type costs struct {
	boots, rewinds int
	boot, rewind   time.Duration // at their quickest, as the first time also fills caches
	test           time.Duration // a moving average
	cpuShare       float64       // of a core, during a boot
	fit            int           // environments, in half the memory that was free
	restarts       bool          // each test costs a boot of some program
}

func measure(ctx context.Context, e *Environment, took time.Duration) costs {
	c := costs{boot: took, cpuShare: 1, fit: math.MaxInt}
	if len(e.Services) == 0 {
		return c
	}
	usage := e.Box.Usage(ctx)
	c.restarts = slices.ContainsFunc(e.Services, func(s *Service) bool { return s.Kind == spec.Process && !s.Program.Keep && !s.Pruned })
	if c.restarts && usage.Memory > 0 {
		c.cpuShare = usage.CPU.Seconds() / took.Seconds()
	}
	for _, s := range e.Services {
		usage.Memory += s.Template.Image.Size
	}
	if free := freeMemory(); free > 0 {
		c.fit = 1 + int(free/2/max(usage.Memory, 1))
	}
	return c
}

func (c *costs) addBoot(measured costs) {
	if c.boots == 0 {
		*c = measured
	}
	// A boot that had to share its core seems to need less of one.
	c.boots, c.boot, c.cpuShare = c.boots+1, min(c.boot, measured.boot), max(c.cpuShare, measured.cpuShare)
}

func (c *costs) addRewind(took time.Duration) {
	if c.rewinds++; c.rewinds == 1 || took < c.rewind {
		c.rewind = took
	}
}

func (c *costs) addTest(took time.Duration) {
	if c.test == 0 {
		c.test = took
	}
	c.test += (took - c.test) / 4
}
