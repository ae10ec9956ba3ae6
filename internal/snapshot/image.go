// Package snapshot makes working copies of a folder, and puts them back.
//
// An [Image] is a folder that never changes. A [Copy] of it finds what has
// been changed in it and restores just those blocks, so the cost follows what
// was touched. The same blocks, as a patch, keep a failed test's state in
// little space. Nothing may be writing to a copy while it is compared.
package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// BlockSize is the unit in which files are compared: one Postgres page.
const BlockSize = 8192

// An Image is safe for concurrent use.
type Image struct {
	Dir  string
	Size int64

	root  *entry
	paths map[string]*entry
}

// entry is a file or a folder of an image.
type entry struct {
	index    int
	path     string // from the image's root, which is "."
	mode     fs.FileMode
	size     int64
	target   string // of a symbolic link
	children map[string]*entry

	headers func() ([]header, error)
}

// Open reads the list of files in dir.
func Open(dir string) (*Image, error) {
	image := &Image{Dir: dir, paths: map[string]*entry{}}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		e := &entry{index: len(image.paths), path: path, mode: info.Mode()}
		switch {
		case info.IsDir():
			e.children = map[string]*entry{}
		case info.Mode().IsRegular():
			e.size = info.Size()
			e.headers = sync.OnceValues(func() ([]header, error) { return readHeaders(filepath.Join(dir, path), e.size) })
		case info.Mode().Type() != fs.ModeSymlink:
			return nil // a socket or a pipe means nothing without the program that made it
		default:
			if e.target, err = os.Readlink(filepath.Join(dir, path)); err != nil {
				return err
			}
		}
		if path != "." {
			image.paths[filepath.Dir(path)].children[found.Name()] = e
		}
		image.paths[path] = e
		image.Size += e.size
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("open the snapshot in %s: %w", dir, err)
	}
	image.root = image.paths["."]
	return image, nil
}

// Links reports whether the image holds a symbolic link.
func (im *Image) Links() bool {
	return im.root.walk(func(e *entry) error {
		if e.target != "" {
			return fs.ErrExist
		}
		return nil
	}) != nil
}

// Has reports whether the image holds path.
func (im *Image) Has(path string) bool { return im.paths[path] != nil }

// Named returns the paths that end in name.
func (im *Image) Named(name string) (paths []string) {
	for path := range im.paths {
		if filepath.Base(path) == name {
			paths = append(paths, path)
		}
	}
	return paths
}

// CopyTo writes the image to a new folder.
func (im *Image) CopyTo(dir string) error { return im.writeTo(dir, copyFile) }

// LinkTo is like CopyTo, but shares the files where the file system can.
func (im *Image) LinkTo(dir string) error {
	return im.writeTo(dir, func(from, to string, e *entry) error {
		if e.target == "" && os.Link(from, to) == nil {
			return nil
		}
		return copyFile(from, to, e)
	})
}

func (im *Image) writeTo(dir string, write func(from, to string, e *entry) error) error {
	return im.root.walk(func(e *entry) error {
		if e.mode.IsDir() {
			return os.Mkdir(filepath.Join(dir, e.path), e.mode.Perm()|0o700)
		}
		return write(filepath.Join(im.Dir, e.path), filepath.Join(dir, e.path), e)
	})
}

// walk visits a folder before what it holds.
func (e *entry) walk(visit func(*entry) error) error {
	if err := visit(e); err != nil {
		return err
	}
	for _, child := range e.children {
		if err := child.walk(visit); err != nil {
			return err
		}
	}
	return nil
}

// open skips what [os.OpenFile] does to find out whether a file can be polled, which doubles its cost.
func open(path string, flags int, mode fs.FileMode) (*os.File, error) {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, uint32(mode.Perm()))
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func copyFile(from, to string, e *entry) error {
	if e.target != "" {
		return os.Symlink(e.target, to)
	}
	target, err := open(to, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, e.mode)
	if err != nil {
		return err
	}
	if e.size == 0 {
		return target.Close()
	}
	source, err := open(from, unix.O_RDONLY, 0)
	if err == nil {
		defer source.Close()
		buffers := chunks.Get().(*[2]chunk)
		defer chunks.Put(buffers)
		_, err = io.CopyBuffer(struct{ io.Writer }{target}, io.LimitReader(source, e.size), buffers[0][:])
	}
	return errors.Join(err, target.Close())
}
