package prune

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/stored"
)

const format = 1

// Learned is what a project's tests can do without. It is only ever a guess, so a file that cannot be read is none.
type Learned struct {
	Format int              `json:"format"`
	Tests  map[string]Entry `json:"tests"`

	Later error `json:"-"` // set if the file is of a later version, which is then neither used nor replaced

	path    string
	changed bool
}

// Entry holds while the test's services, and the programs of those that are left out, stay the same.
type Entry struct {
	LeftOut []string `json:"left_out"`
	Version string   `json:"version"`
}

func pathOf(project string) string { return filepath.Join(project, ".seatrial", "pruned.json") }

// Load reads what has been learned of a project.
func Load(project string) *Learned {
	l := &Learned{path: pathOf(project)}
	text, err := os.ReadFile(l.path)
	if l.Later = stored.CheckJSON(diag.Rel(l.path), text, format); err != nil || json.Unmarshal(text, l) != nil || l.Format != format || l.Tests == nil {
		l.Format, l.Tests = format, map[string]Entry{}
	}
	return l
}

func keyOf(test *spec.Test) string {
	file, name := test.ID()
	return file + ": " + name
}

// Of returns a test's entry, which is empty if it has none.
func (l *Learned) Of(test *spec.Test) Entry { return l.Tests[keyOf(test)] }

// Set replaces a test's entry.
func (l *Learned) Set(test *spec.Test, entry Entry) {
	if l.Tests[keyOf(test)], l.changed = entry, true; entry.LeftOut == nil {
		delete(l.Tests, keyOf(test))
	}
}

// Save writes any change.
func (l *Learned) Save() error {
	if !l.changed {
		return nil
	} else if l.Later != nil {
		return fmt.Errorf("%w, or start again with seatrial prune --forget", l.Later)
	}
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(l.path, append(text, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(l.path)))
}

// Forget makes each test of a project run whole again.
func Forget(project string) error {
	if err := os.Remove(pathOf(project)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
