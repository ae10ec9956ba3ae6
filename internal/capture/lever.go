package capture

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// A capture is switched through files in its folder, which works from any
// shell or container that has the folder, and opens no port.
const (
	runningFile = ".running" // locked while it runs
	askedFile   = ".off"     // there while it should be off
	pausedFile  = ".paused"  // there while it is
)

type lever struct {
	dir  string
	lock *flock.Flock
}

func newLever(dir string, on bool) (*lever, error) {
	l := &lever{dir, flock.New(filepath.Join(dir, runningFile))}
	return l, errors.Join(l.mark(askedFile, !on), l.mark(pausedFile, !on), l.lock.Lock())
}

func (l *lever) mark(name string, there bool) error {
	path := filepath.Join(l.dir, name)
	if there {
		return os.WriteFile(path, nil, 0o600)
	} else if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l *lever) has(name string) bool {
	_, err := os.Stat(filepath.Join(l.dir, name))
	return err == nil
}

func (l *lever) isOn() bool      { return !l.has(askedFile) }
func (l *lever) confirm(on bool) { _ = l.mark(pausedFile, !on) }

func (l *lever) close() {
	for _, name := range []string{askedFile, pausedFile, runningFile} {
		_ = l.mark(name, false)
	}
	_ = l.lock.Close()
}

func (l *lever) running() bool {
	if !l.has(runningFile) {
		return false
	}
	defer l.lock.Close()
	free, err := l.lock.TryRLock()
	return !free && err == nil
}

// Switch turns the capture that is writing to a folder on or off, and returns once it has.
func Switch(ctx context.Context, dir string, on bool) error {
	l := &lever{dir, flock.New(filepath.Join(dir, runningFile))}
	for start := time.Now(); l.running(); time.Sleep(5 * time.Millisecond) {
		if err := l.mark(askedFile, !on); err != nil || l.has(pausedFile) != on {
			return err
		} else if ctx.Err() != nil || time.Since(start) > 30*time.Second {
			return fmt.Errorf("the capture in %s has not answered", dir)
		}
	}
	return fmt.Errorf("no capture is writing to %s", dir)
}
