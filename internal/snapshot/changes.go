package snapshot

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Change is a path that may differ from the image.
type Change struct {
	Path string

	// Written is set for a file that is still the same file. Otherwise the
	// path is new, gone or replaced, along with all that is below it.
	Written bool
}

// Changes lists what may differ from the image. It misses nothing.
func (c *Copy) Changes() ([]Change, error) {
	if c.watcher == nil || !c.watcher.drain(c.suspects) {
		c.stopWatching()
		return c.scan(c.image.root, nil)
	}
	changes := c.checkSuspects()
	clear(c.suspects)
	for _, change := range changes {
		c.suspects[change.Path] = true
	}
	return changes, nil
}

// watch has the system report writes to the copy. Looking at each of
// a server's files instead would take longer than most tests do.
func (c *Copy) watch() {
	if c.watcher = newWatcher(); c.watcher == nil {
		return
	}
	c.suspects = map[string]bool{}
	err := c.image.root.walk(func(e *entry) error {
		if !e.mode.IsDir() {
			return nil
		}
		return c.watcher.add(c.dir, e.path)
	})
	if err != nil {
		c.stopWatching()
	}
}

func (c *Copy) stopWatching() {
	if c.watcher != nil {
		c.watcher.close()
		c.watcher, c.suspects = nil, nil
	}
}

func (c *Copy) checkSuspects() (changes []Change) {
	replaced := map[string]bool{}
suspects:
	for _, path := range slices.Sorted(maps.Keys(c.suspects)) {
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			if replaced[dir] {
				continue suspects
			}
		}
		if change, changed := c.check(unix.AT_FDCWD, filepath.Join(c.dir, path), path); changed {
			changes, replaced[path] = append(changes, change), !change.Written
		}
	}
	return changes
}

// scan looks at everything under a folder.
func (c *Copy) scan(folder *entry, changes []Change) ([]Change, error) {
	dir, err := os.Open(filepath.Join(c.dir, folder.path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if folder.children[name] == nil {
			changes = append(changes, Change{Path: filepath.Join(folder.path, name)})
		}
	}
	for name, e := range folder.children {
		if change, changed := c.check(int(dir.Fd()), name, e.path); changed {
			changes = append(changes, change)
		} else if e.mode.IsDir() && err == nil {
			changes, err = c.scan(e, changes)
		}
	}
	return changes, err
}

// check looks at one path, which is name from the folder dir. It does not look into a folder.
func (c *Copy) check(dir int, name, path string) (_ Change, changed bool) {
	var stat unix.Stat_t
	err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	e := c.image.paths[path]
	if e == nil {
		return Change{Path: path}, err != unix.ENOENT
	}
	now, was := identityOf(&stat), c.seen[e.index]
	if err != nil || now.inode != was.inode || now.mode != was.mode {
		return Change{Path: path}, true
	}
	return Change{Path: path, Written: true}, !e.mode.IsDir() && (now != was || !c.options.TrustTimes)
}
