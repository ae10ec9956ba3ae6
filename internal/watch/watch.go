// Package watch tells which of a project's sources have changed.
package watch

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/spec"
)

// Tree has a stamp for each source, by its path.
type Tree map[string]Stamp

// Stamp changes when a file is written.
type Stamp struct{ Size, Modified int64 }

// StampOf returns the zero stamp for a file that is not there.
func StampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}
	}
	return Stamp{info.Size(), info.ModTime().UnixNano()}
}

// Programs and editors leave these beside the sources.
var leftovers = []string{".log", ".pid", ".out", ".tmp", ".pyc", ".swp", ".swx", ".sock", ".prof"}

// IsSource reports whether a file is one that people write, as far as its name and mode tell.
func IsSource(entry fs.DirEntry) bool {
	name := entry.Name()
	if ext := filepath.Ext(name); ext != "" || strings.HasSuffix(name, "file") {
		return !slices.Contains(leftovers, ext) && !strings.HasSuffix(name, "~")
	}
	info, err := entry.Info()
	return err == nil && info.Mode()&0o111 != 0
}

// Scan lists the named files, and the sources under the named folders.
func Scan(roots ...string) Tree {
	tree := Tree{}
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil: // it is gone, which shows as a change
			case entry.IsDir() && path != root && spec.IsIgnored(entry.Name()):
				return filepath.SkipDir
			case !entry.IsDir() && (path == root || IsSource(entry)):
				tree[path] = StampOf(path)
			}
			return nil
		})
	}
	return tree
}

// Changed lists the paths that differ between two trees.
func (t Tree) Changed(before Tree) []string {
	all := maps.Clone(t)
	maps.Copy(all, before)
	maps.DeleteFunc(all, func(path string, _ Stamp) bool { return t[path] == before[path] })
	return slices.Sorted(maps.Keys(all))
}

// Loop calls act at once, and again whenever a source under the roots has
// changed, until ctx ends. It is given the changed paths, and returns the roots.
func Loop(ctx context.Context, roots []string, act func(changed []string) (roots []string)) {
	var changed []string
	echoes := map[string]int{} // how many runs in a row a file has changed with
	for ctx.Err() == nil {
		before := Scan(roots...)
		if next := act(changed); !slices.Equal(next, roots) {
			fresh := Scan(next...)
			maps.Copy(fresh, before)
			before, roots = fresh, next
		}
		// A file that changes with every run is a run's own output, and must not start another.
		const most = 2
		ended := time.Now()
		for changed = nil; changed == nil && ctx.Err() == nil; {
			start := time.Now()
			now := Scan(roots...)
			for _, path := range now.Changed(before) {
				if echoes[path]++; now[path].Modified > ended.UnixNano() {
					echoes[path] = 0
				}
				if echoes[path] <= most {
					changed = append(changed, path)
				}
			}
			if before = now; changed == nil {
				time.Sleep(max(4*time.Since(start), 25*time.Millisecond))
			}
		}
		time.Sleep(10 * time.Millisecond) // for an editor that saves in several steps
	}
}
