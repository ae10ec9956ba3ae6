package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/mask"
	"github.com/seatrial/seatrial/internal/record"
)

// Export writes a stream out again: merged, and perhaps sped up or masked.
type Export struct {
	Speed  float64      // shrinks the gaps between times; 0 leaves them
	Masker *mask.Masker // or nil
}

// Opener opens the same stream anew each time.
type Opener func() (*feed.Stream, error)

// Lines writes the records one after another, with no wrapper.
func (e Export) Lines(ctx context.Context, open Opener, w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var line []byte
	first := true
	err := e.each(ctx, open, func(s *feed.Stream, m *feed.Message) error {
		if line = line[:0]; first {
			line, first = append(line, s.Header...), false
		}
		line = m.AppendLine(line)
		_, err := out.Write(line)
		return err
	})
	return cmp.Or(err, out.Flush())
}

// Capture writes the records as a capture, with a file for each topic. Rows of CSV become JSON objects.
func (e Export) Capture(ctx context.Context, open Opener, dir string) (Summary, error) {
	w, err := feed.CreateCapture(dir)
	if err != nil {
		return Summary{}, err
	}
	var sources []feed.Topic
	err = e.each(ctx, open, func(s *feed.Stream, m *feed.Message) error {
		if sources == nil {
			sources = s.Topics()
		}
		if names, fields := s.Message().Row(); names != nil {
			m.Value = feed.AppendRow(nil, names, e.row(s, m.Time, names, fields))
		}
		return cmp.Or(declare(w, s.Topic(), m), w.Write(m))
	})
	for _, source := range sources { // for those that were silent
		m := &feed.Message{Topic: source.Name}
		if e.Masker != nil {
			err = cmp.Or(err, e.Masker.Apply(m))
		}
		err = cmp.Or(err, declare(w, &source, m))
	}
	// A copy lacks what its source did, and says so in the same way.
	summary, whole := Summary{Topics: w.Topics()}, true
	for _, source := range slices.DeleteFunc(sources, func(t feed.Topic) bool { return !t.Capture }) {
		end := source.End()
		summary.Dropped, whole = max(summary.Dropped, end.Dropped), whole && end.End
	}
	if err != nil || !whole {
		return summary, cmp.Or(err, w.Flush())
	}
	return summary, w.Close(summary.Dropped)
}

func declare(w *feed.CaptureWriter, source *feed.Topic, m *feed.Message) error {
	return w.Declare(feed.CaptureHeader{Topic: m.Topic, Unframed: source.Unframed, Output: source.Output})
}

// each writes nothing until every rule of the mask is known to find something.
func (e Export) each(ctx context.Context, open Opener, write func(*feed.Stream, *feed.Message) error) error {
	if e.Masker != nil {
		if err := e.pass(ctx, open, func(*feed.Stream, *feed.Message) error { return nil }); err != nil {
			return err
		} else if unused := e.Masker.Unused(); unused != nil {
			return fmt.Errorf("no record has %s, so nothing was written", strings.Join(unused, " or "))
		}
	}
	return e.pass(ctx, open, write)
}

func (e Export) pass(ctx context.Context, open Opener, write func(*feed.Stream, *feed.Message) error) error {
	s, err := open()
	if err != nil {
		return err
	}
	defer s.Close()
	var origin feed.Time
	n := 0
	for ; s.Next() && ctx.Err() == nil; n++ {
		m := *s.Message()
		if n == 0 {
			origin = m.Time
		}
		if e.Speed != 0 && s.Topic().Time == "" {
			return s.Pos().Errorf("a speed needs the time of each record; name its field in the data's time key")
		} else if e.Speed != 0 {
			m.Time = origin + feed.Time(feed.Survey{First: origin, Last: m.Time}.Length(e.Speed))
		}
		if err := e.rewrite(s, &m); err != nil {
			return s.Pos().Errorf("%w", err)
		} else if err := write(s, &m); err != nil {
			return err
		}
	}
	if err = cmp.Or(s.Err(), context.Cause(ctx)); err == nil && n == 0 {
		err = errors.New("there is no record to write")
	}
	return err
}

func (e Export) rewrite(s *feed.Stream, m *feed.Message) error {
	if e.Speed == 0 && e.Masker == nil {
		return nil
	}
	if names, fields := m.Row(); names != nil {
		m.Value = record.Join(e.row(s, m.Time, names, fields), s.Separator())
		return nil
	}
	if name := s.Topic().Time; e.Speed != 0 && name != feed.TimeField {
		if old := feed.NewField(name).In(m); old.Index > 0 {
			stamp := m.Time.Like(strings.TrimSpace(feed.Text(old)))
			if old.Raw[0] == '"' {
				stamp = `"` + stamp + `"`
			}
			m.Value = slices.Concat(m.Value[:old.Index], []byte(stamp), m.Value[old.Index+len(old.Raw):])
		}
	}
	if e.Masker != nil {
		return e.Masker.Apply(m)
	}
	return nil
}

func (e Export) row(s *feed.Stream, at feed.Time, names []string, fields []record.Field) []record.Field {
	fields = slices.Clone(fields)
	if found := record.Find(names, s.Topic().Time); e.Speed != 0 && found != nil {
		fields[found[0]].Text = []byte(at.Like(string(bytes.TrimSpace(fields[found[0]].Text))))
	}
	if e.Masker != nil {
		e.Masker.Row(s.Topic().Name, names, fields)
	}
	return fields
}
