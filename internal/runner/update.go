package runner

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// updates gathers what --update is to write. It waits for the end of the run, as tests may share a file.
type updates struct {
	mu    sync.Mutex
	files map[string]*update
}

type update struct {
	rows      []spec.RowsEdit
	golden    []byte
	isGolden  bool
	contested bool
	matched   bool // some check passes with the file as it is
}

func (u *updates) add(changes step.Changes) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, edit := range changes.Rows {
		file := u.file(edit.Path())
		file.rows = append(file.rows, edit)
	}
	for _, path := range changes.Matched {
		u.file(path).matched = true
	}
	for _, golden := range changes.Goldens {
		file := u.file(golden.Path)
		file.contested = file.contested || file.isGolden && !bytes.Equal(file.golden, golden.Content)
		file.golden, file.isGolden = golden.Content, true
	}
}

func (u *updates) file(path string) *update {
	if u.files == nil {
		u.files = map[string]*update{}
	}
	if u.files[path] == nil {
		u.files[path] = &update{}
	}
	return u.files[path]
}

// write returns the files that it wrote.
func (u *updates) write() (written []string, _ error) {
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(u.files)) {
		if file := u.files[path]; !file.isGolden && file.rows == nil {
			continue
		}
		err := u.files[path].write(path)
		if errs = append(errs, err); err == nil {
			written = append(written, diag.Rel(path))
		}
	}
	return written, errors.Join(errs...)
}

func (u *update) write(path string) (err error) {
	content := u.golden
	if u.contested || u.isGolden && (u.matched || u.rows != nil) {
		return fmt.Errorf("%s is not updated: the checks that share it have different results", diag.Rel(path))
	} else if u.rows != nil {
		if content, err = spec.Rewrite(u.rows); err != nil {
			return err
		}
	}
	before, _ := os.ReadFile(path)
	for _, value := range secret.Known().List() {
		if own := secret.NewSet([]secret.Value{value}); value.Name != "" && own.Hide(string(content)) != string(content) && own.Hide(string(before)) == string(before) {
			return fmt.Errorf("%s is not updated: it would hold the value of ${env.%s}; if that is no secret, list it under not_secret", diag.Rel(path), value.Name)
		}
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
