package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	day      = 24 * time.Hour
	lifetime = 14 * day // of an entry that nothing uses
)

// ErrInUse reports a cache that a run has open.
var ErrInUse = errors.New("a run is using the cache")

// tidy removes what killed runs left and, once a day, the entries that have gone unused.
func (c *Cache) tidy(now time.Time) {
	stamp := filepath.Join(c.root, "tidied")
	if info, err := os.Stat(stamp); err != nil || now.Sub(info.ModTime()) > day {
		_ = os.WriteFile(stamp, nil, 0o600)
		_ = c.removeOlder(now.Add(-lifetime))
	}
	left, _ := os.ReadDir(c.Path(scratch, ""))
	for _, entry := range left {
		_ = os.RemoveAll(c.Path(scratch, entry.Name()))
	}
}

// removeOlder moves entries to the scratch shelf, so that none is ever half removed.
func (c *Cache) removeOlder(limit time.Time) error {
	var errs []error
	for _, shelf := range []Shelf{Slices, Snapshots, Data, Oracles, hashes, locks} {
		entries, _ := os.ReadDir(c.Path(shelf, ""))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && info.ModTime().Before(limit) {
				errs = append(errs, os.Rename(c.Path(shelf, entry.Name()), c.Path(scratch, string(shelf)+entry.Name())))
			}
		}
	}
	return errors.Join(errs...)
}

// Clean empties the cache, and returns the bytes that it held.
func Clean() (int64, error) {
	root, err := Dir()
	if err != nil {
		return 0, err
	}
	c := &Cache{root: root, inUse: useLock(root)}
	defer c.inUse.Close()
	switch alone, err := c.inUse.TryLock(); {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil
	case err != nil:
		return 0, err
	case !alone:
		return 0, ErrInUse
	}
	size := Size(root)
	if err := os.MkdirAll(c.Path(scratch, ""), 0o700); err != nil {
		return 0, err
	}
	return size, errors.Join(c.removeOlder(time.Now().Add(lifetime)), os.RemoveAll(c.Path(scratch, "")))
}

// Size adds up the files under path, as far as they can be read.
func Size(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
