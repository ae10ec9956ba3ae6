// Package runs keeps what runs leave behind, in a project's .seatrial folder.
//
//	failed.json                 the tests that did not pass when they last ran
//	runs/N/events.jsonl         the run's events
//	runs/N/templates/KEY/       a database as its tests found it
//	runs/N/TEST/                a failed test's logs, and a patch for each database
//
// Any number of runs may share the folder. Each locks its own events while it
// lasts, and the store while it changes what they share.
package runs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/stored"
)

const (
	storeDir   = ".seatrial"
	runsDir    = "runs"
	eventsFile = "events.jsonl"
	failedFile = "failed.json"
	format     = 1
)

// Store is the folder of one project.
type Store struct {
	Project string
	dir     string
}

// Of returns a project's store. If the project cannot be written to, that is in the cache.
func Of(project string) Store {
	dir := filepath.Join(project, storeDir)
	if err := unix.Access(dir, unix.W_OK); err == nil || errors.Is(err, fs.ErrNotExist) && unix.Access(project, unix.W_OK) == nil {
		return Store{project, dir}
	}
	if root, err := cache.Dir(); err == nil {
		dir = filepath.Join(root, "projects", cache.Key(project))
	}
	return Store{project, dir}
}

// Near returns the stores of the project that holds path, and of the projects below it.
func Near(path string) ([]Store, error) {
	dir, isDir, err := spec.Locate(path)
	if err != nil {
		return nil, err
	} else if !isDir {
		dir = filepath.Dir(dir)
	}
	project, _ := spec.ProjectDir(dir)
	stores := []Store{Of(project)}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // what cannot be read holds no run of this user
		}
		if entry.Name() == storeDir && filepath.Dir(path) != project {
			stores = append(stores, Of(filepath.Dir(path)))
		}
		if !isDir || path != dir && spec.IsIgnored(entry.Name()) {
			return filepath.SkipDir
		}
		return nil
	})
	return stores, err
}

// locked creates the store if need be, and changes it alone.
func (s Store) locked(change func() error) error {
	if err := os.MkdirAll(filepath.Join(s.dir, runsDir), 0o755); err != nil {
		return err
	}
	// It tells git to ignore the folder, and is there to be locked.
	path := filepath.Join(s.dir, ".gitignore")
	lock := flock.New(path, flock.SetPermissions(0o644))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		_ = os.WriteFile(path, []byte("*\n"), 0o644)
	}
	return change()
}

// Numbers lists the runs from the oldest.
func (s Store) Numbers() []int {
	entries, _ := os.ReadDir(filepath.Join(s.dir, runsDir))
	var numbers []int
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (s Store) runDir(number int) string { return filepath.Join(s.dir, runsDir, strconv.Itoa(number)) }

// remove removes a run, unless it is running or being inspected.
func (s Store) remove(number int) (removed bool, err error) {
	lock := flock.New(filepath.Join(s.runDir(number), eventsFile))
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return false, err
	}
	return true, os.RemoveAll(s.runDir(number))
}

// Clean removes all that no run is using, and returns the bytes that it held.
func (s Store) Clean() (freed int64, err error) {
	if _, err := os.Stat(s.dir); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	before := cache.Size(s.dir)
	err = s.locked(func() error {
		errs := []error{os.RemoveAll(filepath.Join(s.dir, failedFile))}
		for _, number := range s.Numbers() {
			_, err := s.remove(number)
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
	return max(before-cache.Size(s.dir), 0), err
}

// Replay visits the events of each kept run, from the oldest.
func (s Store) Replay(visit func(run int, e event.Event)) error {
	for _, number := range s.Numbers() {
		if err := s.Events(number, func(e event.Event) { visit(number, e) }); err != nil {
			return err
		}
	}
	return nil
}

// Events visits the events of one run.
func (s Store) Events(number int, visit event.Sink) error {
	file, err := os.Open(filepath.Join(s.runDir(number), eventsFile))
	if err != nil {
		return nil // another run has just removed it
	}
	defer file.Close()
	// One that was killed, or is still running, may end in the middle of a line.
	for events := json.NewDecoder(file); ; {
		var e event.Event
		if whole := events.Decode(&e) == nil; e.RunStarted != nil && e.RunStarted.Format > event.Format {
			return stored.Check(file.Name(), e.RunStarted.Format, event.Format)
		} else if !whole {
			return nil
		}
		visit(e)
	}
}

// ID tells a test from the others in its project.
type ID struct {
	File string `json:"file"` // from the project's folder
	Name string `json:"name"`
}

type failedList struct {
	Format int  `json:"format"`
	Tests  []ID `json:"tests"`
}

// Failed returns the tests that failed or were aborted when they last ran.
func (s Store) Failed() (map[ID]bool, error) {
	var list failedList
	if err := readJSON(filepath.Join(s.dir, failedFile), &list); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	failed := map[ID]bool{}
	for _, id := range list.Tests {
		failed[id] = true
	}
	return failed, nil
}

func readJSON[T any](path string, value *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := stored.CheckJSON(path, text, format); err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s is damaged (%w); seatrial clean removes it", path, err)
	}
	return nil
}

func writeJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
