package feed

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
)

// The buffers of all outputs share this much memory.
const bufferBudget = 16 << 20

// output is a slice being written. It holds no file open, as a run may have more slices than it may open files.
type output struct {
	key, path string
	buffer    []byte
}

func (o *output) write(header, raw []byte, bufferSize int) error {
	if o.buffer == nil {
		o.buffer = append(make([]byte, 0, bufferSize), header...)
	}
	if len(o.buffer)+len(raw) > bufferSize {
		return o.flush(raw)
	}
	o.buffer = append(o.buffer, raw...)
	return nil
}

func (o *output) flush(more []byte) error {
	file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(o.buffer)
	if o.buffer = o.buffer[:0]; err == nil {
		_, err = file.Write(more)
	}
	return errors.Join(err, file.Close())
}

// pass is one reading of a topic, for any number of slices.
type pass struct {
	topic   Topic
	fields  []field
	time    int // the index of the time among the fields, or -1
	filters []*filter
	whole   *output // for the slices that choose everything
}

func (p *pass) add(s *Slice, topic Topic, out *output) {
	if len(s.Where) == 0 && s.Window == nil {
		p.whole = out
		return
	}
	f := &filter{window: Window{Earliest, Latest}, out: out}
	for _, condition := range s.Where {
		values := slices.Compact(slices.Sorted(slices.Values(condition.Values)))
		f.tests = append(f.tests, valueTest{p.need(topic.field(condition.Field), condition.Pos), values})
	}
	if s.Window != nil {
		f.window, p.time = *s.Window, p.need(topic.Time, s.Pos)
	}
	p.filters = append(p.filters, f)
}

func (p *pass) need(name string, pos diag.Pos) int {
	if i := slices.IndexFunc(p.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return i
	}
	p.fields = append(p.fields, field{name: name, pos: pos})
	return len(p.fields) - 1
}

// run writes every output. One with no record is an empty file.
func (p *pass) run(ctx context.Context) error {
	if p.whole != nil {
		if err := p.copyWhole(); err != nil || len(p.filters) == 0 {
			return err
		}
	}
	r, err := openReader(p.topic, p.topic.Path, p.fields)
	if err != nil {
		return err
	}
	defer r.Close()
	index, values := newIndex(p.filters, len(p.fields)), make([]string, len(p.fields))
	bufferSize := min(max(bufferBudget/len(p.filters), 2<<10), 256<<10)
	var matches []*filter
	for n := 0; r.next(); n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for i := range values {
			values[i] = r.value(i)
		}
		var at Time
		if p.time >= 0 {
			at = r.time(p.time)
		}
		matches = index.appendMatches(matches[:0], values, at)
		for _, f := range matches {
			if err := f.out.write(r.Header, r.Raw(), bufferSize); err != nil {
				return err
			}
		}
	}
	if err := r.Err(); err != nil {
		return err
	}
	for _, f := range p.filters {
		if err := f.out.flush(nil); err != nil {
			return err
		}
		f.out.buffer = nil
	}
	return r.unseen()
}

// copyWhole keeps even malformed records: they may be what the test is about.
func (p *pass) copyWhole() error {
	r, err := openReader(p.topic, p.topic.Path, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	if !r.next() && r.Err() == nil {
		return p.whole.flush(nil)
	}
	source, err := record.Open(p.topic.Path)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(p.whole.path)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if _, isIO := errors.AsType[*os.PathError](err); err != nil && !isIO {
		err = diag.Pos{File: diag.Rel(p.topic.Path)}.Errorf("cannot decompress: %w", err)
	}
	return errors.Join(err, target.Close())
}
