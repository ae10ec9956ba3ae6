package service

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/snapshot"
)

// Template is a database as each test finds it. On disk it is a folder that never changes.
type Template struct {
	Name  string          `json:"-"`
	Key   string          `json:"-"`
	Image *snapshot.Image `json:"-"`

	Kind string `json:"kind"`

	// For Postgres:
	Bin          string `json:"bin,omitempty"`
	Version      int    `json:"version,omitempty"`
	User         string `json:"user,omitempty"`
	Database     string `json:"database,omitempty"`
	Password     string `json:"password,omitempty"`
	RewindFolder string `json:"rewind_folder,omitempty"` // of the database, if it can be rewound while the server runs
	LogsHints    bool   `json:"logs_hints,omitempty"`    // no page changes without a new position in the WAL
}

const (
	templateFile = "template.json"
	filesDir     = "files"
)

// OpenTemplate reads the template in dir, for the named service.
func OpenTemplate(dir, name string) (*Template, error) {
	text, err := os.ReadFile(filepath.Join(dir, templateFile))
	if err != nil {
		return nil, err
	}
	t := &Template{Name: name, Key: filepath.Base(dir)}
	if err := json.Unmarshal(text, t); err != nil {
		return nil, err
	}
	t.Image, err = snapshot.Open(filepath.Join(dir, filesDir))
	return t, err
}

// LinkTo puts the template in another folder, sharing its files if it can.
func (t *Template) LinkTo(dir string) error {
	return errors.Join(t.describeIn(dir), t.Image.LinkTo(filepath.Join(dir, filesDir)))
}

func (t *Template) describeIn(dir string) error {
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, templateFile), text, 0o600)
}

// Maker makes a template. It writes the files to a new folder, and returns the rest.
type Maker func(files string) (Template, error)

// Stateless is the maker for a kind of service that has no files.
func Stateless(kind string) Maker {
	return func(files string) (Template, error) { return Template{Kind: kind}, os.Mkdir(files, 0o755) }
}

// Template returns the cached template for key, after making it if need be.
// Without a key, it is made for this run alone.
func (h Host) Template(ctx context.Context, name, key string, maker Maker) (*Template, error) {
	fill := func(dir string) error {
		t, err := maker(filepath.Join(dir, filesDir))
		if err != nil {
			return err
		}
		return t.describeIn(dir)
	}
	var dir string
	var err error
	if key != "" {
		dir, err = h.Cache.Folder(ctx, cache.Snapshots, key, fill)
	} else if dir, err = h.Cache.Scratch(); err == nil {
		err = fill(dir)
	}
	if err != nil {
		return nil, err
	}
	return OpenTemplate(dir, name)
}

// CopyFiles copies a stopped service to the folder that a [Maker] was given. links allows symbolic ones.
func CopyFiles(from, files string, links bool) error {
	image, err := snapshot.Open(from)
	if err != nil {
		return err
	}
	if image.Links() && !links {
		return errors.New("the database has files outside its folder, such as a tablespace, which cannot be rewound")
	}
	return image.CopyTo(files)
}
