package table

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// MaxStreamed is the most that one result may take on disk, unless a test allows more.
const MaxStreamed = 10_000_000_000

// Spool is a [Source] that is written row by row, as a query gives them.
type Spool struct {
	Header Table // it may change until the last row, which may tell a type
	Limit  int64 // in bytes; 0 is [MaxStreamed]
	Count  int

	buffer  Buffer
	encoded []byte
}

// NewSpool returns an empty spool that keeps what is too much for memory in dir.
func NewSpool(dir string) *Spool { return &Spool{buffer: Buffer{Dir: dir}} }

// Append copies a row.
func (s *Spool) Append(row []Cell) error {
	s.encoded = appendRow(s.encoded[:0], nil, row)
	if limit := max(s.Limit, MaxStreamed); s.buffer.Size() > limit {
		return fmt.Errorf("the rows take more than the limit of %d GB; a test may set a larger max_output", limit/1e9)
	}
	s.Count++
	_, err := s.buffer.Write(s.encoded)
	return err
}

// Fill copies a source.
func (s *Spool) Fill(ctx context.Context, source Source) error {
	s.Header = source.Head()
	return errors.Join(Each(ctx, source, s.Append), s.Flush())
}

// Flush ends the writing.
func (s *Spool) Flush() error { return s.buffer.Flush() }

// Close empties the spool, which can then be written again.
func (s *Spool) Close() {
	s.buffer.Close()
	s.Header, s.Count = Table{}, 0
}

// Head implements [Source].
func (s *Spool) Head() Table { return s.Header }

// Open implements [Source].
func (s *Spool) Open() (Cursor, error) {
	stored, err := s.buffer.Open()
	if err != nil {
		return nil, err
	}
	return &spoolCursor{frames: newFrames(stored, min(s.buffer.Size(), bufferSize)), stored: stored}, nil
}

const (
	headerFile = "header.json"
	rowsFile   = "rows"
)

// SaveIn writes the spool to a folder, for [OpenSpool].
func (s *Spool) SaveIn(dir string) error {
	header, err := json.Marshal(s)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, headerFile), header, 0o600), s.buffer.SaveAs(filepath.Join(dir, rowsFile)))
}

// OpenSpool reads a spool that was saved.
func OpenSpool(dir string) (*Spool, error) {
	buffer, err := BufferOf(filepath.Join(dir, rowsFile))
	if err != nil {
		return nil, err
	}
	header, err := os.ReadFile(filepath.Join(dir, headerFile))
	if err != nil {
		return nil, err
	}
	s := &Spool{buffer: *buffer}
	return s, json.Unmarshal(header, s)
}

type spoolCursor struct {
	frames
	stored Stored
	row    []Cell
}

func (c *spoolCursor) Close() { _ = c.stored.Close() }

func (c *spoolCursor) Next() ([]Cell, error) {
	frame, err := c.next()
	if frame == nil {
		return nil, err
	}
	c.row = decodeRow(c.row[:0], frame)
	return c.row, nil
}

const (
	frameHead = 4
	kindBits  = 3
)

// appendRow appends a frame: its size, a prefix of the caller's, and each cell after its size and kind.
func appendRow(out, prefix []byte, row []Cell) []byte {
	start := len(out)
	out = append(append(out, 0, 0, 0, 0), prefix...)
	for _, cell := range row {
		out = append(binary.AppendUvarint(out, uint64(len(cell.Text))<<kindBits|uint64(cell.Kind)), cell.Text...)
	}
	binary.LittleEndian.PutUint32(out[start:], uint32(len(out)-start-frameHead))
	return out
}

func frameSize(frame []byte) int { return frameHead + int(binary.LittleEndian.Uint32(frame)) }

// decodeRow appends cells that borrow their text.
func decodeRow(row []Cell, encoded []byte) []Cell {
	for len(encoded) > 0 {
		head, n := binary.Uvarint(encoded)
		end := n + int(head>>kindBits)
		row, encoded = append(row, Cell{Borrow(encoded[n:end]), Kind(head & (1<<kindBits - 1))}), encoded[end:]
	}
	return row
}

// frames reads what appendRow wrote.
type frames struct {
	src          io.Reader
	buffer, rest []byte
}

func newFrames(src io.Reader, size int64) frames {
	return frames{src: src, buffer: make([]byte, size)}
}

// next returns nil at the end. A frame is valid until the next.
func (f *frames) next() ([]byte, error) {
	for {
		need := frameHead
		if len(f.rest) >= need {
			if need = frameSize(f.rest); len(f.rest) >= need {
				frame := f.rest[frameHead:need]
				f.rest = f.rest[need:]
				return frame, nil
			}
		}
		kept := copy(f.buffer, f.rest)
		f.buffer = slices.Grow(f.buffer[:kept], need-kept)
		f.buffer = f.buffer[:cap(f.buffer)]
		n, err := io.ReadAtLeast(f.src, f.buffer[kept:], need-kept)
		if f.rest = f.buffer[:kept+n]; err == io.EOF && kept == 0 {
			return nil, nil
		} else if err != nil {
			return nil, fmt.Errorf("read stored rows: %w", err)
		}
	}
}
