package snapshot

import (
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/zstd"
)

// WriteContents writes the bytes of each file, one after another, to be searched.
func (im *Image) WriteContents(w io.Writer) error {
	root := os.DirFS(im.Dir)
	return fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := root.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	})
}

// ExpandPatch writes a patch as it is before compression, to be searched.
func ExpandPatch(w io.Writer, patch io.Reader) error {
	expanded, err := zstd.NewReader(patch)
	if err != nil {
		return err
	}
	defer expanded.Close()
	_, err = expanded.WriteTo(w)
	return err
}
