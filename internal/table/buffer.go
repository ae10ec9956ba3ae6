package table

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
)

const bufferSize = 256 << 10

// Buffer holds bytes: a few in memory, and more in a file. The zero Buffer
// uses the system's temporary folder. Write it, then Flush it, then read it.
type Buffer struct {
	Dir string

	text  []byte // what is not in the file
	path  string
	file  *os.File
	size  int64
	err   error
	lasts bool // the file is not the buffer's own
}

// BufferOf reads a file that [Buffer.SaveAs] wrote.
func BufferOf(path string) (*Buffer, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return &Buffer{path: path, size: info.Size(), lasts: true}, nil
}

// Write fails again and again once it has, and so does Flush.
func (b *Buffer) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	if b.path != "" && len(b.text) == 0 && len(p) >= bufferSize/8 {
		b.spill(p)
	} else if b.text = append(b.text, p...); len(b.text) >= bufferSize {
		b.spill(b.text)
	}
	return len(p), b.err
}

func (b *Buffer) spill(text []byte) {
	if b.err == nil && b.path == "" {
		if b.file, b.err = os.CreateTemp(b.Dir, "rows-"); b.err == nil {
			b.path = b.file.Name()
		}
	}
	if b.text = b.text[:0]; b.err == nil {
		_, b.err = b.file.Write(text)
	}
}

// Flush ends the writing.
func (b *Buffer) Flush() error {
	if b.file != nil {
		b.spill(b.text)
		b.text, b.file, b.err = nil, nil, cmp.Or(b.err, b.file.Close())
	}
	return b.err
}

// Size is how much has been written.
func (b *Buffer) Size() int64 { return b.size }

// Stored is the content of a buffer.
type Stored interface {
	io.ReadCloser
	io.ReaderAt
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// Open reads the content from its start.
func (b *Buffer) Open() (Stored, error) {
	if b.path == "" {
		return inMemory{bytes.NewReader(b.text)}, nil
	}
	return os.Open(b.path)
}

// Tail returns the last bytes, or all if there are fewer.
func (b *Buffer) Tail(size int64) ([]byte, error) {
	stored, err := b.Open()
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	text := make([]byte, min(size, b.size))
	_, err = io.ReadFull(io.NewSectionReader(stored, b.size-int64(len(text)), int64(len(text))), text)
	return text, err
}

// SaveAs gives the content a file that outlives the buffer, on the same file system as Dir.
func (b *Buffer) SaveAs(path string) error {
	if b.path != "" && os.Link(b.path, path) == nil {
		return nil
	}
	stored, err := b.Open()
	if err != nil {
		return err
	}
	defer stored.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, stored)
	return errors.Join(err, file.Close())
}

// Close empties the buffer.
func (b *Buffer) Close() {
	if b.file != nil {
		_ = b.file.Close()
	}
	if b.path != "" && !b.lasts {
		_ = os.Remove(b.path)
	}
	*b = Buffer{Dir: b.Dir}
}
