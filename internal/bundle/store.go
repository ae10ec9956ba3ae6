package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/cache"
)

// Store is a bucket as one run uses it. It is safe for concurrent use.
type Store struct {
	Bucket  *bucket.Bucket
	Run     string
	Hashes  *cache.Cache // needed only to send
	Secrets Secrets

	Sent atomic.Int64 // the bytes of packs that were not there yet

	folders sync.Map // by its path, what sends each
}

// Tree is a folder in the bucket.
type Tree struct {
	Packs []string `json:"packs"`
	Size  int64    `json:"size"`
}

// TreeOf returns the folder that some packs make up.
func TreeOf(packs []Pack) (t Tree) {
	for _, p := range packs {
		t.Packs = append(t.Packs, p.Hash)
		for _, f := range p.Files {
			t.Size += f.size
		}
	}
	return t
}

// Hash is the same for two trees only if their content is.
func (t Tree) Hash() string { return cache.Key(t.Packs...) }

// Group puts files that are under root in packs.
func Group(ctx context.Context, hashes *cache.Cache, root string, files []File, grain Grain) ([]Pack, error) {
	packs, err := group(root, files, grain)
	if err != nil {
		return nil, err
	}
	each := make([]*Pack, len(packs))
	for i := range packs {
		each[i] = &packs[i]
	}
	return packs, bucket.Each(ctx, each, func(_ context.Context, p *Pack) (err error) {
		p.Hash, err = p.hash(hashes)
		return err
	})
}

// Send uploads the packs that the bucket lacks, and keeps all of them for as long as the run is kept.
func (s *Store) Send(ctx context.Context, packs []Pack) error {
	if err := s.hold(ctx, TreeOf(packs)); err != nil {
		return err
	}
	return bucket.Each(ctx, packs, func(ctx context.Context, p Pack) error {
		if has, err := s.Bucket.Has(ctx, packsDir+p.Hash); has || err != nil {
			return err
		}
		file, err := os.CreateTemp("", "seatrial-pack-")
		if err != nil {
			return err
		}
		defer file.Close()
		if err := errors.Join(os.Remove(file.Name()), p.write(file, s.Secrets)); err != nil {
			return err
		}
		// Under the wrong name, it would reach every run that has the right content.
		if hash, err := p.hash(s.Hashes); err != nil || hash != p.Hash {
			return changed(p.Files[0].Path)
		}
		size, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		s.Sent.Add(size)
		return s.Bucket.Put(ctx, packsDir+p.Hash, io.NewSectionReader(file, 0, size), size)
	})
}

// SendFolder sends all that is in a folder that no longer changes, once.
func (s *Store) SendFolder(ctx context.Context, dir string) (Tree, error) {
	send, _ := s.folders.LoadOrStore(dir, sync.OnceValues(func() (Tree, error) { return s.sendFolder(ctx, dir) }))
	return send.(func() (Tree, error))()
}

func (s *Store) sendFolder(ctx context.Context, dir string) (Tree, error) {
	var files []File
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if f := (File{Path: path}); err == nil && path != dir {
			if entry.Type() == fs.ModeSymlink {
				f.Link, err = os.Readlink(path)
			}
			files = append(files, f)
		}
		return err
	})
	var packs []Pack
	if err == nil {
		packs, err = Group(ctx, s.Hashes, dir, files, Coarse)
	}
	if err == nil {
		err = s.Send(ctx, packs)
	}
	return TreeOf(packs), err
}

// Fetch writes a tree into a folder.
func (s *Store) Fetch(ctx context.Context, t Tree, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return bucket.Each(ctx, t.Packs, func(ctx context.Context, hash string) error {
		// The client repeats a request that fails, but not one that breaks off.
		for tries := 3; ; tries-- {
			content, err := s.Bucket.Get(ctx, packsDir+hash)
			if err != nil {
				return err
			}
			err = unpack(content, root)
			if _ = content.Close(); err == nil {
				return nil
			} else if tries == 1 {
				return fmt.Errorf("unpack %s from %s: %w", hash, s.Bucket.URL, err)
			}
		}
	})
}
