package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// scratch is the folders that are emptied between tests.
type scratch struct {
	roots []scratchRoot
	keep  []string // paths in them that stay, with the folders that lead there

	emptied []scratchRoot // the folders that stay, as the last emptying left them
}

type scratchRoot struct {
	path string
	stat unix.Stat_t
}

func (s *scratch) add(path string) error {
	root := scratchRoot{path: path}
	if err := unix.Lstat(path, &root.stat); err != nil {
		return &os.PathError{Op: "stat", Path: path, Err: err}
	}
	s.roots = append(s.roots, root)
	return nil
}

// untouched reports whether emptying would change nothing.
func (s *scratch) untouched() bool {
	for _, dir := range s.emptied {
		var now unix.Stat_t
		if unix.Lstat(dir.path, &now) != nil || now.Mtim != dir.stat.Mtim || now.Mode != dir.stat.Mode || now.Ino != dir.stat.Ino {
			return false
		}
	}
	return true
}

// settle gives a folder that stays an old time, which any change to it replaces, however soon.
func (s *scratch) settle(path string) error {
	old := time.Now().Add(-time.Minute)
	dir := scratchRoot{path: path}
	err := errors.Join(os.Chtimes(path, old, old), unix.Lstat(path, &dir.stat))
	s.emptied = append(s.emptied, dir)
	return err
}

func (s *scratch) empty() error {
	s.emptied = s.emptied[:0]
	for _, root := range s.roots {
		if err := errors.Join(s.emptyDir(unix.AT_FDCWD, root.path, root.path, root), s.settle(root.path)); err != nil {
			return fmt.Errorf("empty %s: %w", root.path, err)
		}
	}
	for _, path := range s.keep {
		if _, err := os.Lstat(path); err != nil {
			return err
		}
	}
	return nil
}

// emptyDir never leaves the root's file system. A user's project may be
// mounted below it, and a test may have renamed the folder that leads there.
func (s *scratch) emptyDir(parent int, name, path string, root scratchRoot) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if stat.Dev != root.stat.Dev || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return fmt.Errorf("%s is no longer a private folder", path)
	}
	if stat.Mode != root.stat.Mode {
		if err := unix.Fchmodat(parent, name, uint32(root.stat.Mode&^unix.S_IFMT), 0); err != nil { //nolint:unconvert // the mode has 16 bits on macOS
			return err
		}
	}
	fd, err := unix.Openat(parent, name, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := s.remove(fd, name, filepath.Join(path, name), root); err != nil {
			return err
		}
	}
	return nil
}

func (s *scratch) remove(parent int, name, path string, root scratchRoot) error {
	switch {
	case slices.Contains(s.keep, path):
		return nil
	case slices.ContainsFunc(s.keep, func(kept string) bool { return within(kept, path) }):
		return errors.Join(s.emptyDir(parent, name, path, root), s.settle(path))
	case unix.Unlinkat(parent, name, 0) == nil:
		return nil
	}
	if err := s.emptyDir(parent, name, path, root); err != nil {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}
