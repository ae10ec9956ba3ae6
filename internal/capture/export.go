package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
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
	seen := map[*feed.Topic]bool{}
	err = e.each(ctx, open, func(s *feed.Stream, m *feed.Message) error {
		from := s.Topic()
		if !seen[from] {
			sources, seen[from] = append(sources, *from), true
		}
		if names, fields := s.Message().Row(); names != nil {
			m.Value = feed.AppendRow(nil, names, e.row(s, m.Time, names, fields))
		}
		return cmp.Or(w.Declare(feed.CaptureHeader{Topic: m.Topic, Unframed: from.Unframed, Output: from.Output}), w.Write(m))
	})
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
	for n := 0; s.Next() && ctx.Err() == nil; n++ {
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
	return cmp.Or(s.Err(), context.Cause(ctx))
}

func (e Export) rewrite(s *feed.Stream, m *feed.Message) error {
	if e.Speed == 0 && e.Masker == nil {
		return nil
	}
	if names, fields := m.Row(); names != nil {
		m.Value = joinRow(e.row(s, m.Time, names, fields), s.Separator())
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

func joinRow(fields []record.Field, separator byte) (line []byte) {
	for i, field := range fields {
		if i > 0 {
			line = append(line, separator)
		}
		if field.Quoted {
			line = append(append(append(line, '"'), bytes.ReplaceAll(field.Text, []byte(`"`), []byte(`""`))...), '"')
		} else {
			line = append(line, field.Text...)
		}
	}
	return line
}
