package table

import (
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"slices"
)

// place is where a row comes in a sorter's order.
type place struct {
	group  uint64  // a hash of all that rows must have in common to be equal
	value  float64 // of the pivot, a column with a tolerance
	number int     // of the row in its source
}

const placeSize = 24

func (p place) before(q place) bool {
	if p.group != q.group {
		return p.group < q.group
	}
	return p.value < q.value || p.value == q.value && p.number < q.number
}

// sorter orders rows by place. Whenever they pass its budget, it writes them to disk as a sorted run.
type sorter struct {
	budget         int
	rows           []byte
	entries, spare []entry
	disk           Buffer
	ends           []int64   // of the runs
	_              [128]byte // keeps the two sides out of one line of the processor's cache
}

type entry struct {
	group  uint64
	value  float64
	offset int
}

func (s *sorter) add(p place, row []Cell) error {
	var prefix [placeSize]byte
	binary.LittleEndian.PutUint64(prefix[0:], p.group)
	binary.LittleEndian.PutUint64(prefix[8:], math.Float64bits(p.value))
	binary.LittleEndian.PutUint64(prefix[16:], uint64(p.number))
	if len(s.rows) > s.budget/16 && cap(s.rows) < s.budget/2 {
		// Growing by steps would leave several times the budget as garbage.
		share := s.budget/(len(s.rows)+2*placeSize*len(s.entries)) + 1
		s.rows, s.entries = slices.Grow(s.rows, share*len(s.rows)), slices.Grow(s.entries, share*len(s.entries))
	}
	s.entries = append(s.entries, entry{p.group, p.value, len(s.rows)})
	if s.rows = appendRow(s.rows, prefix[:], row); len(s.rows)+2*placeSize*len(s.entries) < s.budget {
		return nil
	}
	return s.writeRun()
}

// sort first deals the entries out by the top bits of their hash, which leaves few to compare.
func (s *sorter) sort() {
	shift := 64 - min(bits.Len(uint(len(s.entries))), 15)
	ends := make([]int32, 1<<(64-shift)+1)
	for _, e := range s.entries {
		ends[e.group>>shift+1]++
	}
	for i := range ends[1:] {
		ends[i+1] += ends[i]
	}
	dealt := slices.Grow(s.spare[:0], len(s.entries))[:len(s.entries)]
	for _, e := range s.entries {
		dealt[ends[e.group>>shift]] = e
		ends[e.group>>shift]++
	}
	start := int32(0)
	for _, end := range ends[:len(ends)-1] {
		if end-start > 1 {
			slices.SortFunc(dealt[start:end], func(a, b entry) int {
				if a.group != b.group {
					return cmp.Compare(a.group, b.group)
				} else if a.value != b.value {
					return cmp.Compare(a.value, b.value)
				}
				return a.offset - b.offset
			})
		}
		start = end
	}
	s.entries, s.spare = dealt, s.entries
}

func (s *sorter) writeRun() (err error) {
	s.sort()
	var sizes [64]int
	var text []byte
	for batch := range slices.Chunk(s.entries, len(sizes)) {
		// In a loop of their own, the waits for memory overlap.
		for i, e := range batch {
			sizes[i] = frameSize(s.rows[e.offset:])
		}
		text = text[:0]
		for i, e := range batch {
			text = append(text, s.rows[e.offset:e.offset+sizes[i]]...)
		}
		_, err = s.disk.Write(text)
	}
	s.rows, s.entries, s.ends = s.rows[:0], s.entries[:0], append(s.ends, s.disk.Size())
	return err
}

// finish ends the adding, and frees the memory.
func (s *sorter) finish() error {
	err := s.writeRun()
	s.rows, s.entries, s.spare = nil, nil, nil
	return cmp.Or(err, s.disk.Flush())
}

// merged yields the rows of a finished sorter in order.
type merged struct {
	runs   []*sortedRun // a heap
	stored Stored
	err    error
}

type sortedRun struct {
	place
	cells []byte
	frames
}

func (s *sorter) merge() (*merged, error) {
	stored, err := s.disk.Open()
	if err != nil {
		return nil, err
	}
	m, start := &merged{stored: stored}, int64(0)
	for _, end := range s.ends {
		run := &sortedRun{frames: newFrames(io.NewSectionReader(stored, start, end-start), min(end-start, 64<<10))}
		if start = end; m.read(run) {
			m.runs = append(m.runs, run)
		}
	}
	for i := len(m.runs) / 2; i >= 0; i-- {
		m.sink(i)
	}
	return m, nil
}

// head returns the current row, or nil after the last. It is valid until advance.
func (m *merged) head() *sortedRun {
	if len(m.runs) == 0 {
		return nil
	}
	return m.runs[0]
}

// in returns the current row if it is of the group.
func (m *merged) in(group uint64) *sortedRun {
	if run := m.head(); run != nil && run.group == group {
		return run
	}
	return nil
}

func (m *merged) advance() {
	if last := len(m.runs) - 1; !m.read(m.runs[0]) {
		m.runs[0], m.runs = m.runs[last], m.runs[:last]
	}
	m.sink(0)
}

func (m *merged) read(run *sortedRun) bool {
	frame, err := run.next()
	if frame == nil {
		m.err = cmp.Or(m.err, err)
		return false
	}
	run.place = place{binary.LittleEndian.Uint64(frame), math.Float64frombits(binary.LittleEndian.Uint64(frame[8:])), int(binary.LittleEndian.Uint64(frame[16:]))}
	run.cells = frame[placeSize:]
	return true
}

// sink is container/heap's Fix, which takes three times as long through its interface.
func (m *merged) sink(i int) {
	for runs := m.runs; 2*i+1 < len(runs); {
		child := 2*i + 1
		if child+1 < len(runs) && runs[child+1].before(runs[child].place) {
			child++
		}
		if !runs[child].before(runs[i].place) {
			return
		}
		runs[i], runs[child], i = runs[child], runs[i], child
	}
}
