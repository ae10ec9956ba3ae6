package feed

import (
	"bytes"
	"cmp"
	"context"
	"slices"
)

// merge joins the parts of a slice, one for each topic.
type merge struct {
	slice *Slice
	parts []string
	out   *output
}

// head is the next record of a part.
type head struct {
	*reader
	at Time
}

func (h *head) advance() bool {
	if !h.next() {
		return false
	}
	h.at = h.time(0)
	return h.err == nil
}

// run writes each distinct header, then the records by time. Each topic keeps
// its own order, and the one that is listed first wins a tie.
func (m merge) run(ctx context.Context) error {
	var all, live []*head
	var header []byte
	for i, topic := range m.slice.Topics {
		r, err := openReader(topic, m.parts[i], []field{{name: topic.Time, pos: m.slice.Pos}})
		if err != nil {
			return err
		}
		defer r.Close()
		h := &head{reader: r}
		if !slices.ContainsFunc(all, func(other *head) bool { return bytes.Equal(other.Header, r.Header) }) {
			header = append(header, r.Header...)
		}
		if all = append(all, h); h.advance() {
			live = append(live, h)
		}
	}
	w := newWriter(header, 1)
	for len(live) > 0 && ctx.Err() == nil && !w.failed.Load() {
		first := slices.MinFunc(live, func(a, b *head) int { return cmp.Compare(a.at, b.at) })
		raw := first.Raw()
		if !bytes.HasSuffix(raw, []byte("\n")) {
			raw = append(slices.Clip(raw), '\n')
		}
		if w.write(m.out, raw); !first.advance() {
			live = slices.DeleteFunc(live, func(h *head) bool { return h == first })
		}
	}
	w.finish(m.out)
	if err := cmp.Or(w.close(), context.Cause(ctx)); err != nil {
		return err
	}
	for _, h := range all {
		if err := h.Err(); err != nil {
			return cmp.Or(locateFault(h.topic, h.fields), err)
		}
	}
	return nil
}

// locateFault finds a bad record in the user's file, as its line in a part means nothing to them.
func locateFault(topic Topic, fields []field) error {
	r, err := openReader(topic, topic.Path, fields)
	if err != nil {
		return err
	}
	defer r.Close()
	for h := (head{reader: r}); h.advance(); {
	}
	return r.Err()
}
