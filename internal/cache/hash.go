package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Key hashes a list of strings. No two lists give the same key.
func Key(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// fileIdentity changes whenever a file is written. Programs can set a file's
// modification time back, but not its change time.
type fileIdentity struct {
	path              string
	inode             uint64
	size              int64
	modified, changed int64
}

// A file may be written again within one tick of a coarse clock, so its
// identity proves nothing until it is this old.
const settled = 2 * time.Second

func identify(path string) (fileIdentity, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return fileIdentity{}, &os.PathError{Op: "read", Path: path, Err: err}
	}
	return fileIdentity{path, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}, nil
}

// HashFile returns a hash of a file's content. An unchanged file is read only once.
func (c *Cache) HashFile(path string) (string, error) {
	identity, err := identify(path)
	if err != nil {
		return "", err
	}
	if hash, ok := c.hashed.Load(identity); ok {
		return hash.(string), nil
	}
	key := Key(fmt.Sprint(identity))
	if hash, err := os.ReadFile(c.Path(hashes, key)); err == nil && len(hash) == 2*sha256.Size {
		c.hashed.Store(identity, string(hash))
		return string(hash), nil
	}
	isSettled := time.Since(time.Unix(0, identity.changed)) > settled
	hash, err := hashContent(path, identity.size)
	if err != nil {
		return "", err
	}
	c.hashed.Store(identity, hash)
	if isSettled {
		_ = os.WriteFile(c.Path(hashes, key), []byte(hash), 0o600) // one that is cut short is not trusted
	}
	return hash, nil
}

// hashContent hashes the hashes of a file's parts, so that all cores can share a large one.
func hashContent(path string, size int64) (string, error) {
	const partSize = 32 << 20
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	sums := make([]byte, (size/partSize+1)*sha256.Size)
	for part := range size/partSize + 1 {
		group.Go(func() error {
			hash := sha256.New()
			_, err := io.CopyBuffer(hash, io.NewSectionReader(file, part*partSize, partSize), make([]byte, min(size+1, 256<<10)))
			copy(sums[part*sha256.Size:], hash.Sum(nil))
			return err
		})
	}
	err = group.Wait()
	sum := sha256.Sum256(sums)
	return hex.EncodeToString(sum[:]), err
}

// HashTree returns a hash of a file, or of the names and contents under a
// folder. It follows symbolic links, as a program that reads them would.
func (c *Cache) HashTree(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.Mode().IsRegular():
		return c.HashFile(path)
	case !info.IsDir():
		return "", nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, entry := range entries {
		if name := entry.Name(); name != ".git" && name != ".seatrial" {
			hash, err := c.HashTree(filepath.Join(path, name))
			if err != nil {
				return "", err
			}
			parts = append(parts, name, hash)
		}
	}
	return Key(parts...), nil
}
