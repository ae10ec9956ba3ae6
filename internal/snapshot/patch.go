package snapshot

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

// A patch is a zstd stream of gob-encoded edits.
type edit struct {
	Action action
	Path   string
	Offset int64 // where Data goes, or the size to give the file
	Data   []byte
}

type action uint8

const (
	remove action = iota + 1
	makeDir
	resize // creates the file if need be
	write
	finish // shows that the patch is whole
)

// WritePatch writes what turns a fresh copy into this one.
func (c *Copy) WritePatch(w io.Writer) error {
	changes, err := c.Changes()
	if err != nil {
		return err
	}
	compressed, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
	if err != nil {
		return err
	}
	patch := patchWriter{gob.NewEncoder(compressed)}
	for _, change := range changes {
		if e := c.image.paths[change.Path]; change.Written && e.target == "" && e.mode&0o200 != 0 {
			err = c.writeBlocks(patch, e)
		} else {
			err = c.writeTree(patch, change.Path)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(patch.Encode(edit{Action: finish, Path: "."}), compressed.Close())
}

type patchWriter struct{ *gob.Encoder }

// copyRange adds a part of a file to the patch.
func (p patchWriter) copyRange(path string, file *os.File, start, end int64) error {
	var block [BlockSize]byte
	for ; start < end; start += BlockSize {
		data := block[:min(BlockSize, end-start)]
		if _, err := file.ReadAt(data, start); err != nil {
			return err
		}
		if err := p.Encode(edit{Action: write, Path: path, Offset: start, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) writeBlocks(patch patchWriter, e *entry) error {
	return c.withFiles(e, func(original, live *os.File, size int64) error {
		return errors.Join(
			patch.Encode(edit{Action: resize, Path: e.path, Offset: size}),
			c.changedBlocks(e, original, live, size, func(offset int64) error {
				return patch.copyRange(e.path, live, offset, min(offset+BlockSize, size))
			}),
			patch.copyRange(e.path, live, e.size, size),
		)
	})
}

// writeTree replaces a path with what is there now. If it is a symbolic link,
// as a new tablespace is, it becomes what it leads to.
func (c *Copy) writeTree(patch patchWriter, path string) error {
	if err := patch.Encode(edit{Action: remove, Path: path}); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(c.dir), path, func(path string, found fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case found.IsDir():
			return patch.Encode(edit{Action: makeDir, Path: path})
		case !found.Type().IsRegular():
			return nil
		}
		file, err := os.Open(filepath.Join(c.dir, path))
		if err != nil {
			return err
		}
		defer file.Close()
		size, err := file.Seek(0, io.SeekEnd)
		return errors.Join(err, patch.Encode(edit{Action: resize, Path: path, Offset: size}), patch.copyRange(path, file, 0, size))
	})
}

// ApplyPatch turns a fresh copy into the one that wrote the patch.
func (c *Copy) ApplyPatch(r io.Reader) error {
	decompressed, err := zstd.NewReader(r)
	if err != nil {
		return err
	}
	defer decompressed.Close()
	for patch := gob.NewDecoder(decompressed); ; {
		var e edit
		if err := patch.Decode(&e); err != nil {
			return fmt.Errorf("the patch is damaged: %w", err)
		}
		if e.Action == finish {
			return nil
		}
		if err := c.apply(e); err != nil {
			return err
		}
	}
}

func (c *Copy) apply(e edit) error {
	path := filepath.Join(c.dir, e.Path)
	switch {
	case !filepath.IsLocal(e.Path):
		return fmt.Errorf("the patch is damaged: it names %s", e.Path)
	case e.Action == remove:
		return os.RemoveAll(path)
	case e.Action == makeDir:
		return errors.Join(os.Mkdir(path, 0o700), c.own(path))
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if e.Action == resize {
		err = errors.Join(file.Truncate(e.Offset), c.own(path))
	} else {
		_, err = file.WriteAt(e.Data, e.Offset)
	}
	return errors.Join(err, file.Close())
}
