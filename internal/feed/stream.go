package feed

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"

	"github.com/seatrial/seatrial/internal/diag"
)

// A Stream yields the messages of several topics by time, in the manner of
// [bufio.Scanner]. Each topic keeps its own order, and the one that is listed
// first wins a tie. A time that steps back counts as the latest before it.
type Stream struct {
	// Header holds the distinct header lines of the topics that have one.
	Header []byte

	all         []*head
	live        heads
	begun       bool
	steppedBack int64
	err         error
}

// head is the next record of a topic.
type head struct {
	*reader
	rank int
	at   Time
}

type heads []*head

func (h heads) Len() int      { return len(h) }
func (h heads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h heads) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].rank < h[j].rank
}
func (h *heads) Push(item any) { *h = append(*h, item.(*head)) }
func (h *heads) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// OpenStream reads every record of the topics.
func OpenStream(topics []Topic) (*Stream, error) {
	paths := make([]string, len(topics))
	for i, topic := range topics {
		paths[i] = topic.Path
	}
	return openStream(&Slice{Topics: topics}, paths)
}

// openStream reads each topic of a slice from the file that holds its part.
func openStream(slice *Slice, parts []string) (*Stream, error) {
	s := &Stream{}
	for i, topic := range slice.Topics {
		var fields []field
		if topic.Time != "" {
			fields = []field{{name: topic.Time, pos: slice.Pos}}
		}
		r, err := openReader(topic, parts[i], fields)
		if err != nil {
			s.Close()
			return nil, err
		}
		if !topic.Capture && !slices.ContainsFunc(s.all, func(other *head) bool { return bytes.Equal(other.Header, r.Header) }) {
			s.Header = append(s.Header, r.Header...)
		}
		h := &head{reader: r, rank: i, at: Earliest}
		if s.all = append(s.all, h); s.advance(h) {
			heap.Push(&s.live, h)
		}
	}
	return s, nil
}

func (s *Stream) advance(h *head) bool {
	more := h.next()
	var at Time
	if more && len(h.fields) > 0 {
		at = h.time(0)
	}
	if err := h.Err(); err != nil {
		if s.err == nil && h.isPart {
			s.err = locateFault(h.topic, h.fields)
		}
		s.err = cmp.Or(s.err, err)
		return false
	}
	if more && at < h.at {
		s.steppedBack++
	}
	h.at = max(h.at, at)
	h.message.Time = h.at
	return more
}

// Next moves to the next message. It returns false at the end, or on an error.
func (s *Stream) Next() bool {
	switch {
	case !s.begun || len(s.live) == 0:
		s.begun = true
	case !s.advance(s.live[0]):
		heap.Pop(&s.live)
	case len(s.live) > 1:
		heap.Fix(&s.live, 0)
	}
	return len(s.live) > 0 && s.err == nil
}

// Message returns the current message, which is valid until the next.
func (s *Stream) Message() *Message { return &s.live[0].message }

// Topics returns them all, with those that have no message.
func (s *Stream) Topics() (topics []Topic) {
	for _, h := range s.all {
		topics = append(topics, h.topic)
	}
	return topics
}

// Topic returns the topic of the current message.
func (s *Stream) Topic() *Topic { return &s.live[0].topic }

// Pos returns where the current message is in the user's file, as far as that is known.
func (s *Stream) Pos() diag.Pos { return s.live[0].place() }

// Separator returns the byte between the fields of the current message, if it is a row.
func (s *Stream) Separator() byte { return s.live[0].Separator() }

// Err returns what stopped the stream before its end.
func (s *Stream) Err() error { return s.err }

// Close closes the stream's files.
func (s *Stream) Close() {
	for _, h := range s.all {
		_ = h.Close()
	}
}

// locateFault finds a bad record in the user's file, as its line in a part means nothing to them.
func locateFault(topic Topic, fields []field) error {
	r, err := openReader(topic, topic.Path, fields)
	if err != nil {
		return err
	}
	defer r.Close()
	for r.next() {
		if len(fields) > 0 {
			r.time(0)
		}
	}
	return r.Err()
}
