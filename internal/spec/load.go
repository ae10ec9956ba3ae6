package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// Load reads the tests in the named files, and in the *.trial.yaml files under
// the named folders. Its error joins all the faults that it found.
func Load(paths []string) ([]*Test, error) {
	l := loader{projects: map[string]*Project{}, seen: map[string]bool{}}
	for _, path := range paths {
		files, err := testFiles(path)
		if err != nil {
			l.faults = append(l.faults, err)
		}
		for _, file := range files {
			l.load(file)
		}
	}
	return l.tests, JoinFaults(l.faults)
}

// JoinFaults joins errors, each only once: a fault in a project is one in all its tests.
func JoinFaults(faults []error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(faults, func(err error) bool {
		repeated := seen[err.Error()]
		seen[err.Error()] = true
		return repeated
	})...)
}

// Locate makes a path absolute, and the same however its folder is reached.
func Locate(path string) (located string, isDir bool, err error) {
	if located, err = filepath.Abs(path); err != nil {
		return "", false, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", false, missing(located, err)
	}
	if info.IsDir() {
		located, err = filepath.EvalSymlinks(located)
		return located, true, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(located))
	return filepath.Join(dir, filepath.Base(located)), false, err
}

func testFiles(path string) ([]string, error) {
	root, isDir, err := Locate(path)
	switch {
	case err != nil:
		return nil, err
	case !isDir && filepath.Base(root) == ProjectFile:
		root = filepath.Dir(root)
	case !isDir:
		return []string{root}, nil
	}
	var files []string
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			return missing(path, err)
		case path != root && entry.IsDir() && IsIgnored(name):
			return filepath.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(name, ".") && isTestFile(name):
			files = append(files, path)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there is no *.trial.yaml file under %s; seatrial init writes a first one", path)
	}
	return files, err
}

// IsIgnored reports whether a folder of this name is never searched.
func IsIgnored(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

func isTestFile(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".trial.yaml") || strings.HasSuffix(name, ".trial.yml")
}

type loader struct {
	tests    []*Test
	faults   []error
	projects map[string]*Project // by the folder of a test; nil for one with faults
	seen     map[string]bool
}

func (l *loader) load(path string) {
	if l.seen[path] {
		return
	}
	l.seen[path] = true
	project := l.project(filepath.Dir(path))
	if project == nil {
		return
	}
	l.decode(path, func(d *decoder, root node) {
		if root.given() {
			l.tests = append(l.tests, d.tests(project, root)...)
		} else {
			d.fail(root.file.pos(1, 1), "this file is empty; a test needs steps")
		}
	})
}

// decode reports whether a file had no fault.
func (l *loader) decode(path string, read func(*decoder, node)) bool {
	file, err := readFile(path)
	var root node
	if err == nil {
		root, err = file.parse()
	}
	if err != nil {
		l.faults = append(l.faults, err)
		return false
	}
	d := newDecoder(file)
	read(d, root)
	slices.SortStableFunc(d.faults, diag.ByPlace)
	l.faults = append(l.faults, d.faults...)
	return len(d.faults) == 0
}

func newDecoder(file *File) *decoder {
	return &decoder{scope: newScope(""), budget: 2_000_000 + 50*len(file.source)}
}

// ProjectDir returns the nearest folder, from dir up, that has a project file, and that file; or else dir and "".
func ProjectDir(dir string) (projectDir, file string) {
	for at := dir; ; at = filepath.Dir(at) {
		for _, name := range []string{ProjectFile, "seatrial.yml"} {
			if _, err := os.Lstat(filepath.Join(at, name)); err == nil {
				return at, filepath.Join(at, name)
			}
		}
		if at == filepath.Dir(at) {
			return dir, ""
		}
	}
}

func (l *loader) project(testDir string) *Project {
	project, known := l.projects[testDir]
	if known {
		return project
	}
	dir, path := ProjectDir(testDir)
	if project, known = l.projects[dir]; !known {
		project = &Project{Dir: dir, DiskBudget: DefaultDiskBudget, scope: newScope(dir)}
		if path != "" && !l.decode(path, func(d *decoder, root node) { d.project(project, root) }) {
			project = nil
		}
	}
	l.projects[dir], l.projects[testDir] = project, project
	return project
}

func (d *decoder) project(project *Project, root node) {
	m := d.object(root, append([]string{"build", "disk_budget"}, scopeKeys...)...)
	project.scope = d.extend(project.scope, m)
	d.scope = project.scope
	project.Build, project.DiskBudget = d.build(m.get("build")), d.size(m.get("disk_budget"), DefaultDiskBudget)
	d.faults = append(d.faults, d.unmet...)
}
