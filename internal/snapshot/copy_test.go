package snapshot

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

func contents(t *rapid.T, dir string) map[string]string {
	all := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		text, _ := os.ReadFile(filepath.Join(dir, path))
		all[path] = fmt.Sprint(entry.IsDir()) + string(text)
		return err
	}))
	return all
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// disturb changes something under dir. A change that the ones before have made impossible does nothing.
func disturb(t *rapid.T, dir string) {
	paths := rapid.SampledFrom([]string{"small", "empty", "d", "d/large", "d/e", "d/e/deep", "new", "d/new", "new/inner"})
	path := filepath.Join(dir, paths.Draw(t, "path"))
	size := rapid.SampledFrom([]int64{0, 1, BlockSize - 1, BlockSize, 3*BlockSize + 5, 40 * BlockSize}).Draw(t, "size")
	switch rapid.IntRange(0, 5).Draw(t, "action") {
	case 0, 1:
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644); err == nil {
			_, _ = file.WriteAt([]byte("changed"), size)
			_ = file.Close()
		}
	case 2:
		_ = os.Truncate(path, size)
	case 3:
		_ = os.RemoveAll(path)
	case 4:
		_ = os.MkdirAll(path, 0o755)
	case 5:
		_ = os.Rename(path, filepath.Join(dir, paths.Draw(t, "to")))
	}
}

func TestRestoreAndPatchMissNothing(t *testing.T) {
	root := t.TempDir()
	original := filepath.Join(root, "image")
	must(t, os.CopyFS(original, fstest.MapFS{
		"small": {Data: []byte("small")}, "empty": {}, "d/e/deep": {Data: []byte("deep")},
		"d/large": {Data: bytes.Repeat([]byte("0123456789"), 2*BlockSize+1)},
	}))
	image, err := Open(original)
	must(t, err)
	property.Check(t, func(t *rapid.T) {
		live, revived := filepath.Join(root, "live"), filepath.Join(root, "revived")
		defer os.RemoveAll(live)
		working, err := image.Clone(live, Options{TrustTimes: rapid.Bool().Draw(t, "trust")})
		must(t, err)
		defer working.Close()
		for range 3 {
			for range rapid.IntRange(0, 5).Draw(t, "changes") {
				disturb(t, live)
			}
			var patch bytes.Buffer
			must(t, working.WritePatch(&patch))
			must(t, os.RemoveAll(revived))
			other, err := image.Clone(revived, Options{})
			must(t, err)
			if must(t, other.ApplyPatch(&patch)); !maps.Equal(contents(t, revived), contents(t, live)) {
				t.Fatal("the patch does not make the same files")
			}
			changes, err := working.Changes()
			must(t, err)
			if must(t, working.Restore(changes...)); !maps.Equal(contents(t, live), contents(t, original)) {
				t.Fatalf("restoring %v left a difference", changes)
			}
		}
	})
}
