package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// scratch is the folders that are emptied between tests.
type scratch struct {
	roots []scratchRoot
	keep  []string // paths in them that stay, with the folders that lead there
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

func (s *scratch) empty() error {
	for _, root := range s.roots {
		if err := s.emptyDir(unix.AT_FDCWD, root.path, root.path, root); err != nil {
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
		if err := unix.Fchmodat(parent, name, uint32(root.stat.Mode&^unix.S_IFMT), 0); err != nil {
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
		return s.emptyDir(parent, name, path, root)
	case unix.Unlinkat(parent, name, 0) == nil:
		return nil
	}
	if err := s.emptyDir(parent, name, path, root); err != nil {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}
