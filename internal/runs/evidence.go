package runs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/seatrial/seatrial/internal/service"
)

const (
	keptFile     = "kept.json"
	templatesDir = "templates"
)

// Evidence is the folder of one failed test.
type Evidence struct {
	run *Run
	dir string
	manifest
}

type manifest struct {
	Format    int        `json:"format"`
	Test      ID         `json:"test"`
	Databases []Database `json:"databases"`
}

// Database is a kept database: a patch to a template.
type Database struct {
	Name     string `json:"name"`
	Template string `json:"template"`
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// foldersFor returns the name for a test's evidence, and the one to use if that is taken.
func foldersFor(id ID, index int) (name, numbered string) {
	name = unsafeInName.ReplaceAllString(strings.ToLower(id.Name), "-")
	name = strings.Trim(name[:min(len(name), 48)], "-")
	return name, fmt.Sprintf("%s_%d", name, index)
}

// Keep makes a folder for a test's evidence.
func (r *Run) Keep(id ID, index int) (*Evidence, error) {
	name, numbered := foldersFor(id, index)
	e := &Evidence{run: r, dir: filepath.Join(r.dir(), name), Format: format, Test: id}
	err := fs.ErrExist
	if name != "" && name != templatesDir {
		err = os.Mkdir(e.dir, 0o755)
	}
	if errors.Is(err, fs.ErrExist) {
		e.dir = filepath.Join(r.dir(), numbered)
		err = os.Mkdir(e.dir, 0o755)
	}
	return e, err
}

// AddLog keeps a log, and returns its path.
func (e *Evidence) AddLog(name string, text []byte) (string, error) {
	path := filepath.Join(e.dir, name+".log")
	return path, e.write(path, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}

// PatchOf returns the file of a database in the folder of a test's evidence.
func PatchOf(dir, database string) string { return filepath.Join(dir, database+".patch") }

// AddDatabase keeps a database. Its template is kept once for the run.
func (e *Evidence) AddDatabase(t *service.Template, save func(patch io.Writer) error) error {
	if err := e.run.keepTemplate(t.Key, t.Image.Size, t.LinkTo); err != nil {
		return err
	}
	if err := e.write(PatchOf(e.dir, t.Name), save); err != nil {
		return err
	}
	e.Databases = append(e.Databases, Database{t.Name, t.Key})
	return writeJSON(filepath.Join(e.dir, keptFile), e.manifest)
}

// keepTemplate calls fill only the first time for a key.
func (r *Run) keepTemplate(key string, size int64, fill func(dir string) error) error {
	r.mu.Lock()
	if r.templates[key] == nil {
		r.templates[key] = sync.OnceValue(func() error {
			dir := filepath.Join(r.dir(), templatesDir, key)
			if err := r.reserve(size); err != nil {
				return err
			}
			return errors.Join(os.MkdirAll(dir, 0o755), fill(dir))
		})
	}
	keep := r.templates[key]
	r.mu.Unlock()
	return keep()
}

// budgeted is a file that grows only within the budget.
type budgeted struct {
	file *os.File
	run  *Run
	size int64
}

func (b *budgeted) Write(p []byte) (int, error) {
	if err := b.run.reserve(int64(len(p))); err != nil {
		return 0, err
	}
	b.size += int64(len(p))
	return b.file.Write(p)
}

// write leaves a whole file, or none.
func (e *Evidence) write(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := &budgeted{file: file, run: e.run}
	if err := errors.Join(fill(w), file.Close()); err != nil {
		_ = os.Remove(path)
		_ = e.run.reserve(-w.size)
		return err
	}
	return nil
}

// Kept is the databases of a test that failed in some run.
type Kept struct {
	Run       int
	Test      ID
	Databases []Database

	dir string
}

// Kept lists the tests that have a database, from the latest run back.
func (s Store) Kept() ([]Kept, error) {
	var all []Kept
	for _, number := range slices.Backward(s.Numbers()) {
		entries, _ := os.ReadDir(s.runDir(number))
		for _, entry := range entries {
			dir := filepath.Join(s.runDir(number), entry.Name())
			var m manifest
			if err := readJSON(filepath.Join(dir, keptFile), &m); err == nil {
				all = append(all, Kept{number, m.Test, m.Databases, dir})
			} else if entry.IsDir() && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return all, nil
}

// Open calls use with a database's template and patch. The run is not removed meanwhile.
func (k Kept) Open(db Database, use func(*service.Template, io.Reader) error) error {
	run := filepath.Dir(k.dir)
	lock := flock.New(filepath.Join(run, eventsFile))
	if err := lock.RLock(); err != nil {
		return err
	}
	defer lock.Close()
	t, err := service.OpenTemplate(filepath.Join(run, templatesDir, db.Template), db.Name)
	if err != nil {
		return err
	}
	patch, err := os.Open(PatchOf(k.dir, db.Name))
	if err != nil {
		return err
	}
	defer patch.Close()
	return use(t, patch)
}
