package feed

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
)

// pass is one reading of a topic, for any number of slices.
type pass struct {
	topic   Topic
	fields  []field
	time    int // the index of the time among the fields, or -1
	filters []*filter
	whole   *output // for the slices that choose everything
}

func (p *pass) add(s *Slice, topic Topic, out *output) {
	if s.choosesAll() {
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
	w := newWriter(r.Header, len(p.filters))
	var matches []*filter
	for n := 0; r.next(); n++ {
		if n%4096 == 0 && (ctx.Err() != nil || w.failed.Load()) {
			break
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
			w.write(f.out, r.Raw())
		}
	}
	for _, f := range p.filters {
		w.finish(f.out)
	}
	return cmp.Or(w.close(), context.Cause(ctx), r.Err(), r.unseen())
}

// copyWhole keeps even malformed records: they may be what the test is about.
func (p *pass) copyWhole() error {
	r, err := openReader(p.topic, p.topic.Path, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	if !r.next() && r.Err() == nil && (p.topic.Format != "" || r.Header == nil) {
		return os.WriteFile(p.whole.path, nil, 0o600)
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
