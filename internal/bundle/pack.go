// Package bundle moves folders through a bucket, by content.
//
// A folder's files are grouped in packs, each named by a hash of what it
// holds. Where one pack ends depends only on the file at that place, so a
// change to a file changes its own pack and few others. A folder is then a
// list of packs: two branches share those that are equal, and neither can see
// the other's files.
//
//	packs/HASH       a compressed tar archive
//	leases/RUN       until when a run may be alive
//	holds/RUN/HASH   packs that the run needs
//	runs/RUN/…       the run's own documents
//	snapshots/KEY    the packs of an entry of the cache
//	sweeps/ID        a sign that packs are being removed
package bundle

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
)

// File is a file, a folder without what it holds, or a symbolic link.
type File struct {
	Path string
	Link string // if set, it stays a link to this; any other is followed

	mode fs.FileMode
	size int64
}

// Pack is files under one folder.
type Pack struct {
	Hash  string
	Files []File

	root string
}

// Grain is the usual size of a pack: smaller ones mean less to send after a change, and more requests.
type Grain int64

// The grains.
const (
	Fine   Grain = 256 << 10
	Coarse Grain = 4 << 20
)

// group keeps the order of the files.
func group(root string, files []File, grain Grain) (packs []Pack, _ error) {
	open := false
	for _, f := range files {
		if f.Link == "" {
			info, err := os.Stat(f.Path)
			if err != nil {
				return nil, err
			}
			if f.mode = info.Mode(); !info.IsDir() {
				f.size = info.Size()
			}
		}
		if !open || f.size >= int64(grain) {
			packs = append(packs, Pack{root: root})
		}
		last := &packs[len(packs)-1]
		last.Files = append(last.Files, f)
		const header = 512
		draw := sha256.Sum256([]byte(last.name(f)))
		open = int64(binary.BigEndian.Uint32(draw[:]))%int64(grain) >= f.size+header
	}
	return packs, nil
}

func (p Pack) name(f File) string {
	name, _ := filepath.Rel(p.root, f.Path)
	return name
}

func (p Pack) hash(hashes *cache.Cache) (string, error) {
	var parts []string
	for _, f := range p.Files {
		content, err := f.Link, error(nil)
		switch {
		case f.Link != "" || f.mode.IsDir():
		case f.size >= int64(Fine):
			content, err = hashes.HashFile(f.Path)
		default:
			var text []byte
			text, err = os.ReadFile(f.Path)
			content = fmt.Sprintf("%x", sha256.Sum256(text))
		}
		if err != nil {
			return "", err
		}
		parts = append(parts, p.name(f), fmt.Sprint(f.Link != "", f.mode, f.size), content)
	}
	return cache.Key(parts...), nil
}

var compressors = sync.Pool{New: func() any {
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return compressor
}}

// write fails with a [*Leak] if a file holds a secret.
func (p Pack) write(w io.Writer, secrets Secrets) error {
	compressor := compressors.Get().(*zstd.Encoder)
	defer compressors.Put(compressor)
	compressor.Reset(w)
	archive, buffer := tar.NewWriter(compressor), make([]byte, 64<<10)
	for _, f := range p.Files {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: p.name(f), Mode: int64(f.mode.Perm()), Size: f.size, Linkname: f.Link}
		if f.Link != "" {
			header.Typeflag = tar.TypeSymlink
		} else if f.mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		} else if header.Typeflag != tar.TypeReg {
			continue
		}
		file, err := os.Open(f.Path)
		if err != nil {
			return err
		}
		n, err := io.CopyBuffer(io.MultiWriter(secrets.guard(f.Path), archive), struct{ io.Reader }{file}, buffer)
		if _ = file.Close(); errors.Is(err, tar.ErrWriteTooLong) || err == nil && n != f.size {
			return changed(f.Path)
		} else if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressor.Close())
}

func changed(path string) error {
	return fmt.Errorf("%s, or a file near it, changed while it was being bundled", diag.Rel(path))
}

// unpack writes nothing outside the folder.
func unpack(r io.Reader, into *os.Root) error {
	decompressor, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	made, buffer := ".", make([]byte, 64<<10)
	for archive, files := tar.NewReader(decompressor), 0; ; files++ {
		header, err := archive.Next()
		if err == io.EOF && files > 0 {
			_, err = io.Copy(io.Discard, decompressor) // the checksum is at the end
			return err
		} else if err != nil {
			return err
		}
		// Packs arrive in any order, so a folder may come after what it holds.
		if dir := filepath.Dir(header.Name); dir != made {
			made, err = dir, into.MkdirAll(dir, 0o755)
		}
		switch mode := fs.FileMode(header.Mode).Perm(); {
		case err != nil:
		case header.Typeflag == tar.TypeDir:
			err = errors.Join(into.MkdirAll(header.Name, 0o755), into.Chmod(header.Name, mode|0o700))
		case header.Typeflag == tar.TypeSymlink:
			_ = into.Remove(header.Name) // a download may be tried again
			err = into.Symlink(header.Linkname, header.Name)
		default:
			var file *os.File
			if file, err = into.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode|0o600); err == nil {
				_, err = io.CopyBuffer(struct{ io.Writer }{file}, archive, buffer)
				err = errors.Join(err, file.Close())
			}
		}
		if err != nil {
			return err
		}
	}
}
