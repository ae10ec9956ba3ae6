package runs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Export returns the folder of a test's evidence in the latest run, and that of each database's template.
func (s Store) Export(id ID, index int) (dir string, templates map[string]string, err error) {
	numbers := s.Numbers()
	if len(numbers) == 0 {
		return "", nil, fs.ErrNotExist
	}
	run := s.runDir(numbers[len(numbers)-1])
	name, numbered := foldersFor(id, index)
	dir = filepath.Join(run, numbered)
	if _, err := os.Stat(dir); err != nil {
		dir = filepath.Join(run, name)
	}
	var m manifest
	if err := readJSON(filepath.Join(dir, keptFile), &m); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	templates = map[string]string{}
	for _, db := range m.Databases {
		templates[db.Name] = filepath.Join(run, templatesDir, db.Template)
	}
	return dir, templates, nil
}

// Source is a folder that another machine exported.
type Source struct {
	Hash string // of its content: two machines make different templates for one key
	Size int64
	Fill func(dir string) error
}

// Import keeps a test's evidence, and returns its folder if at least its logs are there.
func (r *Run) Import(id ID, index int, files Source, templates map[string]Source) (string, error) {
	e, err := r.Keep(id, index)
	if err == nil {
		err = r.reserve(files.Size)
	}
	if err != nil {
		return "", err
	}
	if err := files.Fill(e.dir); err != nil {
		return "", errors.Join(err, os.RemoveAll(e.dir))
	}
	path := filepath.Join(e.dir, keptFile)
	var exported manifest
	if err := readJSON(path, &exported); errors.Is(err, fs.ErrNotExist) {
		return e.dir, nil
	} else if err != nil {
		return e.dir, errors.Join(err, os.Remove(path))
	}
	errs := []error{os.Remove(path)}
	for _, db := range exported.Databases {
		if t, sent := templates[db.Name]; sent {
			err := r.keepTemplate(t.Hash, t.Size, t.Fill)
			if errs = append(errs, err); err == nil {
				e.Databases = append(e.Databases, Database{db.Name, t.Hash})
			}
		}
	}
	if e.Databases != nil {
		errs = append(errs, writeJSON(path, e.manifest))
	}
	return e.dir, errors.Join(errs...)
}

// Path is the place of a file that outlasts the runs.
func (s Store) Path(name string) string { return filepath.Join(s.dir, name) }

// Create is Path, but makes the store if need be.
func (s Store) Create(name string) (string, error) {
	return s.Path(name), s.locked(func() error { return nil })
}
