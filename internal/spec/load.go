package spec

import (
	"cmp"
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
func Load(paths []string, profile string) ([]*Test, error) {
	l := newLoader(profile)
	for _, path := range paths {
		files, err := testFiles(path)
		if err != nil {
			l.faults = append(l.faults, err)
		}
		for _, file := range files {
			l.load(file)
		}
	}
	return l.tests, l.err()
}

// LoadSystem reads the services of the project that holds a folder, as a test with no steps; or the first test in a file.
func LoadSystem(path, profile string) (*Test, error) {
	located, isDir, err := Locate(path)
	if err != nil {
		return nil, err
	}
	l := newLoader(profile)
	if !isDir && filepath.Base(located) != ProjectFile {
		l.load(located)
	} else if l.loadProject(located); l.tests == nil && l.faults == nil {
		return nil, fmt.Errorf("there is no %s in %s or above it", ProjectFile, path)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.tests[0], JoinFaults(l.tests[0].Unmet)
}

func (l *loader) loadProject(path string) {
	dir, file := ProjectDir(path)
	if project := l.project(dir); project != nil && file != "" {
		l.decode(file, func(d *decoder, root node) {
			d.scope, l.tests = project.scope, []*Test{{Project: project, File: root.file, Pos: root.file.pos(1, 1), Name: ProjectFile}}
			d.system(l.tests[0])
		})
	}
}

func newLoader(profile string) *loader {
	return &loader{profile: profile, projects: map[string]*Project{}, seen: map[string]bool{}}
}

func (l *loader) err() error {
	if l.profile != "" && l.faults == nil && !slices.Contains(l.profiles, l.profile) {
		return fmt.Errorf("there is no profile %q; %s", l.profile, diag.Suggest(l.profile, l.profiles))
	}
	return JoinFaults(l.faults)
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
	files, err := findFiles(root, nil)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there is no *.trial.yaml file under %s; seatrial init writes a first one", path)
	}
	return files, err
}

// findFiles follows links to folders, but not round in a circle.
func findFiles(root string, above []string) (files []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			return missing(path, err)
		case path != root && entry.IsDir() && IsIgnored(name):
			return filepath.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && !IsIgnored(name) && !IsTestFile(name):
			if target, isDir, _ := Locate(path); isDir && !strings.HasPrefix(root+"/", target+"/") && !slices.Contains(above, target) {
				linked, _ := findFiles(target, append(above, root))
				files = append(files, linked...)
			}
		case !entry.IsDir() && !strings.HasPrefix(name, ".") && IsTestFile(name):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

// IsIgnored reports whether a folder of this name is never searched.
func IsIgnored(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

// IsTestFile reports whether a search finds a file of this name.
func IsTestFile(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".trial.yaml") || strings.HasSuffix(name, ".trial.yml")
}

type loader struct {
	tests    []*Test
	faults   []error
	projects map[string]*Project // by the folder of a test; nil for one with faults
	seen     map[string]bool
	profile  string
	profiles []string // that the projects have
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
		if root, err = file.parse(); err != nil {
			err = cmp.Or(file.pasted(), err)
		}
	}
	if err != nil {
		l.faults = append(l.faults, err)
		return false
	}
	d := newDecoder(file)
	if read(d, root); d.faults != nil {
		if cause := file.pasted(); cause != nil {
			d.faults = slices.Insert(d.faults, 0, cause)
		}
	}
	slices.SortStableFunc(d.faults, diag.ByPlace)
	l.faults = append(l.faults, d.faults...)
	return len(d.faults) == 0
}

func newDecoder(file *File) *decoder {
	d := &decoder{scope: newScope(""), budget: 2_000_000 + 50*len(file.source)}
	d.ration(file)
	return d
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
		if path != "" && !l.decode(path, func(d *decoder, root node) { l.profiles = append(l.profiles, d.project(project, root, l.profile)...) }) {
			project = nil
		}
	}
	l.projects[dir], l.projects[testDir] = project, project
	return project
}
