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
	return service.CopyFiles(dir.Outside, files, false)
}

func (db *database) load(ctx context.Context, path string) error {
	file, err := service.OpenScript(path)
	if err != nil {
		return err
	}
	defer file.Close()
	const maxScript = 256 << 20
	text, err := io.ReadAll(io.LimitReader(file, maxScript+1))
	if err != nil {
		return diag.At(path, 1).After(string(text)).Errorf("%w", err)
	} else if len(text) > maxScript {
		return diag.At(path, 1).Errorf("this script is larger than the limit of %d MiB; split it, or load it with a command", maxScript>>20)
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

// New implements [service.Kind].
func (Kind) New(place service.Place, t *service.Template) (service.Instance, error) {
	dir, err := place.Box.State(t.Name)
	dir = dir.Join(filesDir)
	return &database{image: t.Image, dir: dir, path: dir.Join(fileName)}, err
}

type database struct {
	image     *snapshot.Image
	dir, path sandbox.Folder
	files     *snapshot.Copy
}

func (db *database) Boot(context.Context) (err error) {
	db.files, err = db.image.Clone(db.dir.Outside, snapshot.Options{})
	return err
}

func (db *database) Revive(ctx context.Context, patch io.Reader) error {
	if err := db.Boot(ctx); err != nil {
		return err
	}
	return db.files.ApplyPatch(patch)
}

func (db *database) Capture(_ context.Context, files string) (service.Template, error) {
	return service.Template{Kind: spec.SQLite}, service.CopyFiles(db.dir.Outside, files, false)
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

func (db *database) Rewind(context.Context) error { return db.files.Reset() }
func (db *database) Save(patch io.Writer) error   { return db.files.WritePatch(patch) }
func (db *database) Log() []byte                  { return nil }
func (db *database) Close()                       { db.files.Close() }
