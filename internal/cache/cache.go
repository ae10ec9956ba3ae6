// Package cache keeps what is costly to make, under a hash of what it was made from.
//
// An entry is built under a temporary name and then renamed, so it is whole
// or absent, whatever happens to its maker. Once there, it never changes. Any
// number of runs may share a cache: each holds a shared lock, and nothing is
// removed without the exclusive one.
package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Variable names the environment variable that moves the cache.
const Variable = "SEATRIAL_CACHE"

// Shelf is a kind of entry, and the folder that holds them.
type Shelf string

// The shelves.
const (
	Slices    Shelf = "slices"
	Snapshots Shelf = "snapshots"
	Data      Shelf = "data"
	Oracles   Shelf = "oracles"
	hashes    Shelf = "hashes"
	locks     Shelf = "locks"
	scratch   Shelf = "scratch"
)

var shelves = []Shelf{Slices, Snapshots, Data, Oracles, hashes, locks, scratch}

// layout holds the shelves. It keeps them apart from whatever else is in a
// folder that a user chose, and changes when their format does.
const layout = "seatrial-v1"

// A Cache is safe for concurrent use.
type Cache struct {
	root    string
	scratch string
	inUse   *flock.Flock
	hashed  sync.Map // fileIdentity to its hash

	// Remote, if set, shares the entries that are folders with other machines.
	Remote Remote
}

// A Remote is a second cache. It may fail, which only costs time.
type Remote interface {
	// Fetch reports whether it has put the whole entry in dir.
	Fetch(ctx context.Context, key, dir string) bool

	// Offer is given each entry that had to be made here.
	Offer(key, dir string)
}

// Dir returns the cache's folder.
func Dir() (string, error) {
	dir := os.Getenv(Variable)
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("find a cache folder: %w; set %s", err, Variable)
		}
		dir = filepath.Join(user, "seatrial")
	}
	return filepath.Abs(filepath.Join(dir, layout))
}

// Open opens the cache for one run.
func Open() (*Cache, error) {
	root, err := Dir()
	if err != nil {
		return nil, err
	}
	c := &Cache{root: root, inUse: useLock(root)}
	if err := c.open(); err != nil {
		_ = c.inUse.Close()
		return nil, fmt.Errorf("open the cache: %w; set %s to a folder that you can write to", err, Variable)
	}
	return c, nil
}

func useLock(root string) *flock.Flock { return flock.New(filepath.Join(root, "lock")) }

func (c *Cache) open() (err error) {
	if err := os.MkdirAll(c.root, 0o700); err != nil {
		return err
	}
	if err := c.inUse.RLock(); err != nil {
		return err
	}
	for _, shelf := range shelves {
		if err := os.MkdirAll(c.Path(shelf, ""), 0o700); err != nil {
			return err
		}
	}
	c.scratch, err = os.MkdirTemp(c.Path(scratch, ""), "")
	return err
}

// Close removes this run's scratch folder and, if no other run is using the cache, tidies it.
func (c *Cache) Close() {
	_ = os.RemoveAll(c.scratch)
	_ = c.inUse.Close()
	if alone, _ := c.inUse.TryLock(); alone {
		c.tidy(time.Now())
		_ = c.inUse.Close()
	}
}

// Root is the folder that holds every path that the cache gives out.
func (c *Cache) Root() string { return c.root }

// Path is where an entry is, or will be.
func (c *Cache) Path(shelf Shelf, key string) string {
	return filepath.Join(c.root, string(shelf), key)
}

// Scratch creates a folder that lasts until Close. What is made in it can be published.
func (c *Cache) Scratch() (string, error) { return os.MkdirTemp(c.scratch, "") }

// Has reports whether an entry is there, and marks it as used.
func (c *Cache) Has(shelf Shelf, key string) bool {
	path := c.Path(shelf, key)
	info, err := os.Stat(path)
	if now := time.Now(); err == nil && now.Sub(info.ModTime()) > day {
		_ = os.Chtimes(path, now, now)
	}
	return err == nil
}

// Publish makes a finished file or folder the entry for key. If another run
// was faster, the entry is as good.
func (c *Cache) Publish(shelf Shelf, key, made string) error {
	if err := os.Rename(made, c.Path(shelf, key)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Folder returns an entry that is a folder, after calling fill if it is not there yet.
func (c *Cache) Folder(ctx context.Context, shelf Shelf, key string, fill func(dir string) error) (string, error) {
	path := c.Path(shelf, key)
	if c.Has(shelf, key) {
		return path, nil
	}
	unlock, err := c.Lock(ctx, key)
	if err != nil {
		return "", err
	}
	defer unlock()
	if c.Has(shelf, key) {
		return path, nil
	}
	dir, err := c.Scratch()
	if err != nil {
		return "", err
	}
	if c.Remote != nil {
		if c.Remote.Fetch(ctx, key, dir) {
			return path, c.Publish(shelf, key, dir)
		} else if dir, err = c.Scratch(); err != nil {
			return "", err
		}
	}
	if err = fill(dir); err == nil {
		err = c.Publish(shelf, key, dir)
	}
	if err == nil && c.Remote != nil {
		c.Remote.Offer(key, path)
	}
	return path, err
}

// Lock waits until no other run or goroutine holds the key.
func (c *Cache) Lock(ctx context.Context, key string) (unlock func(), err error) {
	lock := flock.New(c.Path(locks, key))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
