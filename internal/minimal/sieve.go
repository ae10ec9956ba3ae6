package minimal

import (
	"context"
	"math/rand/v2"

	"github.com/go-air/gini/logic"
	"github.com/go-air/gini/z"
)

// Sieve finds the signals of a growing circuit that can never be true, so that nothing more is built on them.
//
// Most signals are seen to be true in one of 64 sample settings of the
// inputs. The solver decides the rest, and each solution replaces a sample.
type Sieve struct {
	solver
	above, last int // the growth that is worth a sifting, and the size at the last call
	credit      int // solutions left to spend; a proof earns more

	random  *rand.Rand
	samples []uint64 // by variable, with a bit for each setting
	lane    int
	seen    []bool // by signal: it can be true
}

// NewSieve returns a sieve that works only when the circuit has gained more than so many gates between calls.
func NewSieve(circuit *logic.C, above int) *Sieve {
	const allowance = 16
	return &Sieve{solver: newSolver(circuit), above: above, credit: allowance, random: rand.New(rand.NewPCG(1, 2)), samples: []uint64{0, ^uint64(0)}, seen: []bool{false, false, true, false}}
}

// Sift makes false some of the signals that cannot be true. It gives up where that does not pay.
func (s *Sieve) Sift(ctx context.Context, signals []*z.Lit) {
	grown := s.circuit.Len() - s.last
	if s.last += grown; grown <= s.above || s.credit <= 0 {
		return
	}
	s.simulate(len(s.samples))
	for _, signal := range signals {
		if s.seen[*signal] || s.credit <= 0 {
			continue
		}
		s.encode(*signal)
		switch possible, err := s.satisfy(ctx, *signal); {
		case err != nil:
			return
		case possible:
			s.keepSolution()
			s.credit--
		default:
			s.add(signal.Not())
			*signal = s.circuit.F
			s.credit += 4
		}
	}
}

func (s *Sieve) sample(signal z.Lit) uint64 {
	if signal.IsPos() {
		return s.samples[signal.Var()]
	}
	return ^s.samples[signal.Var()]
}

// simulate computes the gates from a variable on, and gives each new input its samples.
func (s *Sieve) simulate(from int) {
	for v := from; v < s.circuit.Len(); v++ {
		if v == len(s.samples) {
			// An input is true in half of the settings at one end, and seldom at the other.
			bits := s.random.Uint64()
			for sparser := 1; sparser < 8; sparser++ {
				bits &= s.random.Uint64() | (1<<(8*sparser) - 1)
			}
			s.samples, s.seen = append(s.samples, bits), append(s.seen, false, false)
		}
		on, off := s.circuit.At(v), s.circuit.At(v).Not()
		if a, b := s.circuit.Ins(on); a != z.LitNull {
			s.samples[v] = s.sample(a) & s.sample(b)
			s.seen[off] = s.seen[off] || s.seen[a.Not()] || s.seen[b.Not()]
		}
		s.seen[on], s.seen[off] = s.seen[on] || s.sample(on) != 0, s.seen[off] || s.sample(off) != 0
	}
}

func (s *Sieve) keepSolution() {
	const firstVariable = 2 // after the constant
	s.lane = (s.lane + 1) % 64
	for v := firstVariable; v < len(s.samples); v++ {
		if s.samples[v] &^= 1 << s.lane; s.value(s.circuit.At(v)) {
			s.samples[v] |= 1 << s.lane
		}
	}
	s.simulate(firstVariable)
}
