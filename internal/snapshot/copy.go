package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"time"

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
	return c, c.create(im.root)
}

// Close frees the memory that the copy maps. Its files stay.
func (c *Copy) Close() {
	for path := range c.views {
		c.dropView(path)
	}
}

// create writes an entry, with all that it holds.
func (c *Copy) create(top *entry) error {
	return top.walk(func(e *entry) (err error) {
		c.dropView(e.path)
		path := filepath.Join(c.dir, e.path)
		if e.mode.IsDir() {
			err = os.Mkdir(path, e.mode.Perm())
		} else {
			err = copyFile(filepath.Join(c.image.Dir, e.path), path, e.mode)
		}
		return errors.Join(err, c.own(path), c.settle(e))
	})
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
	if err := os.Chtimes(path, stamp, stamp); err != nil {
		return err
	}
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	c.seen[e.index] = identityOf(&stat)
	return err
}

// Change is a path that may differ from the image.
type Change struct {
	Path string

	// Written is set for a file that is still the same file. Otherwise the
	// path is new, gone or replaced, along with all that is below it.
	Written bool
}

// Changes lists what may differ from the image. It misses nothing.
func (c *Copy) Changes() ([]Change, error) {
	var changes []Change
	err := c.scan(c.image.root, &changes)
	return changes, err
}

func (c *Copy) scan(folder *entry, changes *[]Change) error {
	dir, err := os.Open(filepath.Join(c.dir, folder.path))
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	for _, name := range names {
		if folder.children[name] == nil {
			*changes = append(*changes, Change{Path: filepath.Join(folder.path, name)})
		}
	}
	fd := int(dir.Fd())
	for name, e := range folder.children {
		var stat unix.Stat_t
		err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		switch now, was := identityOf(&stat), c.seen[e.index]; {
		case err != nil || now.inode != was.inode || now.mode != was.mode:
			*changes = append(*changes, Change{Path: e.path})
		case e.mode.IsDir():
			if err := c.scan(e, changes); err != nil {
				return err
			}
		case now != was || !c.options.TrustTimes:
			*changes = append(*changes, Change{Path: e.path, Written: true})
		}
	}
	return nil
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
	if !change.Written {
		if err := os.RemoveAll(path); err != nil || e == nil {
			return err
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
	original, err := os.Open(filepath.Join(c.image.Dir, e.path))
	if err != nil {
		return err
	}
	defer original.Close()
	live, err := os.OpenFile(filepath.Join(c.dir, e.path), os.O_RDWR, 0)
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
