package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// privateDirs are replaced by empty ones behind a seal.
var privateDirs = []string{"/run", "/tmp", "/var/tmp", "/dev/shm"}

func isHidden(path string) bool {
	return slices.ContainsFunc(privateDirs, func(dir string) bool { return within(path, dir) })
}

// Shows reports whether a sandbox with the given visible paths has path in view.
func Shows(visible []string, path string) bool {
	return !isHidden(path) || slices.ContainsFunc(visible, func(dir string) bool { return within(path, dir) })
}

// hiddenAmong returns what a seal would hide of the given paths and of the
// programs on searchPath. No path in the result is inside another.
func hiddenAmong(paths []string, searchPath string) []string {
	for _, dir := range filepath.SplitList(searchPath) {
		paths = append(paths, programPaths(dir)...)
	}
	var hidden []string
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			hidden = append(hidden, filepath.Clean(path), resolved)
		}
	}
	hidden = slices.DeleteFunc(hidden, func(path string) bool { return !isHidden(path) })
	slices.Sort(hidden)
	var outermost []string
	for _, path := range hidden {
		// A private folder that is itself a project is shared whole, which settles all that is in it.
		if !slices.ContainsFunc(outermost, func(dir string) bool { return within(path, dir) }) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

// programPaths returns what the programs in one folder of PATH need to run.
func programPaths(dir string) []string {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || !filepath.IsAbs(dir) || !isHidden(dir) && !isHidden(resolved) {
		return nil
	}
	paths := []string{Installation(dir)}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() && slices.Contains(privateDirs, resolved) && isProgram(path) {
			paths = append(paths, path)
		} else if entry.Type()&os.ModeSymlink != 0 && isProgram(path) {
			target, _ := filepath.EvalSymlinks(path)
			paths = append(paths, path, target, Installation(filepath.Dir(target)))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(privateDirs, filepath.Clean(path)) })
}

// Installation widens a folder of programs to the virtualenv, node_modules or
// other prefix that holds their libraries.
func Installation(dir string) string {
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(filepath.Join(parent, "lib")); (err == nil || filepath.Base(dir) == ".bin") && !slices.Contains(privateDirs, parent) {
		return parent
	}
	return dir
}
