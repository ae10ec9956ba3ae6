package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// stamp is the modification time of every unchanged file. With natural times,
// a write in the same tick of the clock as the restore would go unseen.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// Options say what is known about the program that writes to a copy.
type Options struct {
	// Chown gives the files to UID and GID.
	Chown    bool
	UID, GID int

	// TrustTimes promises that no file is written through mmap, which leaves
	// its time alone. Otherwise every file is compared by content.
	TrustTimes bool

	// TrustHeaders, if set, names the files in which a block never changes
	// without a change to its first [HeaderSize] bytes.
	TrustHeaders func(path string) bool
}

// A Copy is a working copy of an image.
type Copy struct {
	image   *Image
	dir     string
	options Options
	seen    []identity        // of each entry, when it last equalled the image's
	views   map[string][]byte // mapped files

	watcher  *watcher        // nil where the system cannot tell what was written
	suspects map[string]bool // with a watcher, the only paths that may have changed
}

type identity struct {
	inode    uint64
	mode     uint32
	size     int64
	modified int64
}

func identityOf(stat *unix.Stat_t) identity {
	return identity{stat.Ino, uint32(stat.Mode), stat.Size, stat.Mtim.Nano()} //nolint:unconvert // the mode has 16 bits on macOS
}

// Clone makes a working copy in dir, which must not exist.
func (im *Image) Clone(dir string, options Options) (*Copy, error) {
	c := &Copy{image: im, dir: dir, options: options, seen: make([]identity, len(im.paths)), views: map[string][]byte{}}
	if err := c.create(im.root); err != nil {
		return c, err
	}
	if options.TrustTimes {
		c.watch()
	}
	return c, nil
}

// Close frees what the copy holds in memory. Its files stay. A nil copy holds nothing.
func (c *Copy) Close() {
	if c == nil {
		return
	}
	for path := range c.views {
		c.dropView(path)
	}
	c.stopWatching()
}

// create writes an entry, with all that it holds.
func (c *Copy) create(top *entry) error {
	var files []*entry
	err := top.walk(func(e *entry) error {
		if c.dropView(e.path); !e.mode.IsDir() {
			files = append(files, e)
			return nil
		}
		path := filepath.Join(c.dir, e.path)
		return errors.Join(os.Mkdir(path, e.mode.Perm()|0o700), c.own(path), c.settle(e))
	})
	if err != nil {
		return err
	}
	var group errgroup.Group
	for batch := range slices.Chunk(files, len(files)/min(runtime.GOMAXPROCS(0), 4)+1) {
		group.Go(func() error {
			for _, e := range batch {
				path := filepath.Join(c.dir, e.path)
				if err := errors.Join(copyFile(filepath.Join(c.image.Dir, e.path), path, e), c.own(path), c.settle(e)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *Copy) own(path string) error {
	if !c.options.Chown {
		return nil
	}
	return os.Lchown(path, c.options.UID, c.options.GID)
}

// settle notes that an entry equals the image's.
func (c *Copy) settle(e *entry) error {
	path := filepath.Join(c.dir, e.path)
	if e.target == "" {
		if err := os.Chtimes(path, stamp, stamp); err != nil {
			return err
		}
	}
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	c.seen[e.index] = identityOf(&stat)
	return err
}

// Reset makes the whole copy equal to the image again.
func (c *Copy) Reset() error {
	changes, err := c.Changes()
	if err != nil {
		return err
	}
	return c.Restore(changes...)
}

// Restore makes the changed paths equal to the image again, in the order given.
func (c *Copy) Restore(changes ...Change) error {
	for _, change := range changes {
		if err := c.restore(change); err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) restore(change Change) error {
	e, path := c.image.paths[change.Path], filepath.Join(c.dir, change.Path)
	if !change.Written || e.target != "" || e.mode&0o200 == 0 {
		if err := os.RemoveAll(path); err != nil || e == nil {
			return err
		}
		if e.mode.IsDir() {
			c.stopWatching()
		}
		return c.create(e)
	}
	return c.withFiles(e, func(original, live *os.File, size int64) error {
		var block [BlockSize]byte
		putBack := func(offset int64) error {
			part := block[:min(BlockSize, e.size-offset)]
			if _, err := original.ReadAt(part, offset); err != nil {
				return err
			}
			_, err := live.WriteAt(part, offset)
			return err
		}
		if err := c.changedBlocks(e, original, live, size, putBack); err != nil {
			return err
		}
		if size > e.size {
			if err := live.Truncate(e.size); err != nil {
				return err
			}
		}
		return c.settle(e)
	})
}

// withFiles opens a file in both the image and the copy.
func (c *Copy) withFiles(e *entry, use func(original, live *os.File, liveSize int64) error) error {
	original, err := open(filepath.Join(c.image.Dir, e.path), unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer original.Close()
	live, err := open(filepath.Join(c.dir, e.path), unix.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer live.Close()
	info, err := live.Stat()
	if err != nil {
		return err
	}
	return use(original, live, info.Size())
}
