// Package sqlite gives each test a SQLite file, with nothing to install.
package sqlite

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/snapshot"
	"github.com/seatrial/seatrial/internal/spec"
)

const (
	filesDir = "files"
	fileName = "data.db"
)

// Kind is the SQLite kind of service.
type Kind struct{}

// Clients returns none: SQLite is built in.
func (Kind) Clients(*spec.Service) ([]string, error) { return nil, nil }

// Prepare implements [service.Kind].
func (Kind) Prepare(ctx context.Context, host service.Host, s *spec.Service) (*service.Template, error) {
	key, cached, err := host.InitKey(s.Init, spec.SQLite)
	if err != nil {
		return nil, err
	}
	if cached < len(s.Init) {
		key = ""
	}
	return host.Template(ctx, s.Name, key, func(files string) (service.Template, error) {
		return service.Template{Kind: spec.SQLite}, initialize(ctx, host, s, files)
	})
}

func initialize(ctx context.Context, host service.Host, s *spec.Service, files string) error {
	box, err := host.Launcher.Start()
	if err != nil {
		return err
	}
	defer box.Close()
	dir, err := box.State(s.Name)
	if err != nil {
		return err
	}
	db := &database{path: dir.Join(fileName)}
	if err := os.WriteFile(db.path.Outside, nil, 0o644); err != nil {
		return err
	}
	for _, step := range s.Init {
		if step.Command != nil {
			err = host.RunInit(ctx, box, *step.Command, db.Field)
		} else {
			err = db.load(ctx, step.File)
		}
		if err != nil {
			return err
		}
	}
	return service.CopyFiles(dir.Outside, files)
}

func (db *database) load(ctx context.Context, path string) error {
	file, err := service.OpenScript(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return diag.At(path, 1).After(string(text)).Errorf("%w", err)
	}
	session, err := db.connect()
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Query(ctx, string(text), nil)
	if refusal, ok := errors.AsType[*service.Refusal](err); ok {
		return diag.At(path, 1).After(string(text[:refusal.Offset])).Errorf("%w", err)
	}
	if err == nil && !session.conn.GetAutocommit() {
		return diag.At(path, 1).After(string(text)).Errorf("%w", service.ErrUncommitted)
	}
	return err
}

// Start implements [service.Kind].
func (Kind) Start(_ context.Context, box *sandbox.Sandbox, t *service.Template, patch io.Reader) (service.Instance, error) {
	dir, err := box.State(t.Name)
	if err != nil {
		return nil, err
	}
	dir = dir.Join(filesDir)
	files, err := t.Image.Clone(dir.Outside, snapshot.Options{})
	if err == nil && patch != nil {
		err = files.ApplyPatch(patch)
	}
	return &database{path: dir.Join(fileName), files: files}, err
}

type database struct {
	path  sandbox.Folder
	files *snapshot.Copy
}

func (db *database) Field(name string) string {
	switch name {
	case "url":
		return "file:" + db.path.Inside
	case "jdbc":
		return "jdbc:sqlite:" + db.path.Inside
	}
	return db.path.Inside
}

func (db *database) Connect(context.Context) (service.Session, error) { return db.connect() }

func (db *database) Rewind(context.Context) error {
	changes, err := db.files.Changes()
	if err != nil {
		return err
	}
	return db.files.Restore(changes...)
}

func (db *database) Save(patch io.Writer) error { return db.files.WritePatch(patch) }
func (db *database) Err() error                 { return nil }
func (db *database) Log() []byte                { return nil }
func (db *database) Close()                     { db.files.Close() }
