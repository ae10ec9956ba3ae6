package dataset

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
)

// OfCapture turns a set whose file is part of a capture into one that is made from that file.
// Programs get the values of its messages, as a slice has them, and SQL gets their other parts too.
func (s *Set) OfCapture() error {
	s.Captured = new(s.Topic)
	return s.Locate()
}

func (s *Set) writeCaptured(ctx context.Context, w io.Writer, appendLine func(*feed.Message, []byte) []byte) error {
	topic := *s.Captured
	topic.Time = feed.TimeField // even if a feed goes by a field
	stream, err := feed.OpenStream([]feed.Topic{topic})
	if err != nil {
		return err
	}
	defer stream.Close()
	out := bufio.NewWriterSize(w, 256<<10)
	for err == nil && ctx.Err() == nil && stream.Next() {
		_, err = out.Write(appendLine(stream.Message(), out.AvailableBuffer()))
	}
	return cmp.Or(err, stream.Err(), context.Cause(ctx), out.Flush())
}

// rowsFile returns the file that holds the set's rows.
func (s *Set) rowsFile(ctx context.Context, store *cache.Cache) (string, error) {
	if s.Captured == nil {
		return s.Path, s.Make(ctx, store)
	}
	const name = "rows.jsonl"
	dir, err := store.Folder(ctx, cache.Data, cache.Key(name, s.Path), func(dir string) error {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		return cmp.Or(s.writeCaptured(ctx, file, newRowWriter()), file.Close())
	})
	return filepath.Join(dir, name), err
}

// place returns where the user's file has a line of the rows.
func (s *Set) place(line int) diag.Pos {
	if s.Captured != nil {
		line++ // for its header
	}
	return diag.At(s.Source(), line)
}

// newRowWriter returns a function that appends a message as a row: its fields, its time, and the key and the headers that it has.
func newRowWriter() func(*feed.Message, []byte) []byte {
	var parts []feed.Field
	return func(m *feed.Message, line []byte) []byte {
		if parts = parts[:0]; m.Key != nil {
			parts = append(parts, feed.Field{Name: feed.KeyField})
		}
		for _, h := range m.Headers {
			parts = append(parts, feed.Field{Name: feed.HeaderPrefix + strings.ToLower(h.Name)})
		}
		line = m.AppendFields(append(line, '{'), parts)
		return append(line, `"`+feed.TimeField+`":"`+m.Time.Like("")+"\"}\n"...)
	}
}
