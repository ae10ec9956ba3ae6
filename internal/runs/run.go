package runs

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/stored"
)

// keptRuns is how many runs stay, however little room they take.
const keptRuns = 20

// Run is the folder of a run in progress. Keep is safe for concurrent use.
type Run struct {
	store  Store
	number int
	lock   *flock.Flock
	file   *os.File
	events *bufio.Writer
	failed map[ID]bool // of the tests that were judged

	mu        sync.Mutex
	budget    int64
	used      int64
	older     []olderRun // from the oldest; nil until room is first needed
	templates map[string]func() error
}

type olderRun struct {
	number int
	size   int64
}

// Begin starts a run. All the evidence in the store stays within budget bytes.
func (s Store) Begin(budget int64) (*Run, error) {
	r := &Run{store: s, budget: budget, failed: map[ID]bool{}, templates: map[string]func() error{}}
	err := s.locked(func() (err error) {
		r.number = slices.Max(append(s.Numbers(), 0)) + 1
		if err := os.Mkdir(r.dir(), 0o755); err != nil {
			return err
		}
		path := filepath.Join(r.dir(), eventsFile)
		if r.file, err = os.Create(path); err != nil {
			return err
		}
		r.events, r.lock = bufio.NewWriter(r.file), flock.New(path)
		return r.lock.RLock()
	})
	if err != nil {
		return nil, fmt.Errorf("make a folder for the run: %w", err)
	}
	return r, nil
}

func (r *Run) dir() string { return r.store.runDir(r.number) }

// Record adds an event to the run's own.
func (r *Run) Record(e event.Event) { _ = json.NewEncoder(r.events).Encode(e) } // End reports a failed write

// Judge notes whether a test has failed. Once is enough, however often it is repeated.
func (r *Run) Judge(id ID, failed bool) { r.failed[id] = r.failed[id] || failed }

// End closes the run, and removes the oldest ones.
func (r *Run) End() error {
	defer r.lock.Close()
	return errors.Join(r.events.Flush(), r.file.Close(), r.store.locked(func() error {
		numbers := r.store.Numbers()
		for _, number := range numbers[:max(len(numbers)-keptRuns, 0)] {
			_, _ = r.store.remove(number) // it may be another user's
		}
		failed, err := r.store.Failed()
		if _, later := errors.AsType[*stored.Later](err); later {
			return nil // it is left to its own version, and --failed says so
		} else if err != nil {
			failed = map[ID]bool{} // a damaged list is replaced
		}
		before := maps.Clone(failed)
		maps.Copy(failed, r.failed)
		if maps.DeleteFunc(failed, func(_ ID, has bool) bool { return !has }); maps.Equal(before, failed) {
			return nil
		}
		tests := slices.SortedFunc(maps.Keys(failed), func(a, b ID) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Name, b.Name)) })
		return writeJSON(filepath.Join(r.store.dir, failedFile), failedList{format, tests})
	}))
}

// reserve takes bytes from the budget, or gives them back. Older runs make room.
func (r *Run) reserve(size int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.older == nil {
		r.older = []olderRun{}
		for _, number := range slices.DeleteFunc(r.store.Numbers(), func(n int) bool { return n == r.number }) {
			r.older = append(r.older, olderRun{number, cache.Size(r.store.runDir(number))})
		}
	}
	room := r.budget - r.used - size
	fits := room >= 0
	for _, older := range r.older {
		room -= older.size
	}
	for i := 0; fits && room < 0 && i < len(r.older); i++ {
		older := &r.older[i]
		_ = r.store.locked(func() error {
			if removed, _ := r.store.remove(older.number); removed {
				room, older.size = room+older.size, 0
			}
			return nil
		})
	}
	if room < 0 && size > 0 {
		return fmt.Errorf("the disk_budget of %s is used up", humanize.Bytes(uint64(r.budget)))
	}
	r.used += size
	return nil
}
