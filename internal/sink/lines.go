package sink

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
)

const bufferSize = 32 << 10

// Lines writes each message as a line.
type Lines struct {
	*held
	to      io.WriteCloser
	pending []byte
}

// NewLines returns a sink that writes the header first, and closes w at the end.
func NewLines(w io.WriteCloser, header []byte) *Lines {
	return &Lines{held: new(held), to: w, pending: append([]byte{}, header...)}
}

// Send implements [feed.Sink].
func (l *Lines) Send(m *feed.Message, _ time.Time) error {
	if l.pending = m.AppendLine(l.pending); len(l.pending) < bufferSize {
		return nil
	}
	return l.Flush()
}

// Flush writes even nothing, which is how a pipe finds out that its reader has gone.
func (l *Lines) Flush() error {
	defer l.since(time.Now())
	_, err := l.to.Write(l.pending)
	l.pending = l.pending[:0]
	return err
}

// Finish implements [feed.Sink].
func (l *Lines) Finish() (time.Time, error) {
	if err := l.Flush(); err != nil {
		return time.Time{}, err
	}
	return time.Now(), l.to.Close()
}

// Close implements [Sink].
func (l *Lines) Close() { _ = l.to.Close() }

// TCP writes lines to a connection. A captured stream gets a connection for each that it had.
type TCP struct {
	held
	ctx     context.Context
	cancel  context.CancelFunc
	dial    func(context.Context) (net.Conn, error)
	header  []byte
	listen  Listener
	streams map[string]*Lines
	current *Lines // the one that may have bytes to write
	reading sync.WaitGroup
}

// NewTCP returns a sink that has connected, unless it is for captured streams. listen may be nil.
func NewTCP(ctx context.Context, dial func(context.Context) (net.Conn, error), header []byte, captured bool, listen Listener) (*TCP, error) {
	t := &TCP{dial: dial, header: header, listen: listen, streams: map[string]*Lines{}}
	if t.ctx, t.cancel = context.WithCancel(ctx); captured {
		return t, nil
	}
	_, err := t.stream("")
	return t, err
}

// halfCloser ends only our side, as closing with bytes unread would throw away those unsent.
type halfCloser struct{ net.Conn }

func (h halfCloser) Close() error {
	if tcp, ok := h.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (t *TCP) stream(key string) (*Lines, error) {
	if known := t.streams[key]; known != nil {
		return known, nil
	}
	conn, err := t.dial(t.ctx)
	if err != nil {
		return nil, err
	}
	lines := NewLines(halfCloser{conn}, t.header)
	lines.held, t.streams[key] = &t.held, lines
	context.AfterFunc(t.ctx, func() { _ = conn.Close() })
	t.reading.Go(func() {
		if t.listen != nil {
			ReadLines(conn, func(m *feed.Message) { t.listen(m, time.Time{}) })
		}
		_, _ = io.Copy(io.Discard, conn)
	})
	return lines, nil
}

// Send implements [feed.Sink].
func (t *TCP) Send(m *feed.Message, due time.Time) error {
	key := ""
	if m.Unframed {
		key = string(m.Key)
	}
	lines, err := t.stream(key)
	if err == nil && lines != t.current {
		err = t.Flush()
	}
	if t.current = lines; err != nil {
		return err
	} else if !m.Unframed || m.Value != nil {
		return lines.Send(m, due)
	}
	// A null is where the captured connection ended.
	t.current = nil
	delete(t.streams, key)
	_, err = lines.Finish()
	return err
}

// Flush implements [feed.Sink].
func (t *TCP) Flush() error {
	if t.current == nil || len(t.current.pending) == 0 {
		return nil
	}
	return t.current.Flush()
}

// Finish implements [feed.Sink].
func (t *TCP) Finish() (time.Time, error) {
	for _, lines := range t.streams {
		if _, err := lines.Finish(); err != nil {
			return time.Time{}, err
		}
	}
	return time.Now(), nil
}

// Close implements [Sink].
func (t *TCP) Close() {
	t.cancel()
	t.reading.Wait()
}

// LineWriter gives each line that is written to it, and is not empty, as a response without its end.
type LineWriter struct {
	Receive func(*feed.Message)
	partial []byte
}

func (w *LineWriter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		if w.partial = append(w.partial, line...); line[len(line)-1] == '\n' || len(w.partial) > record.MaxSize/8 {
			w.Flush()
		}
	}
	return len(text), nil
}

// Flush gives a last line that has no end.
func (w *LineWriter) Flush() {
	if line := bytes.TrimSuffix(bytes.TrimSuffix(w.partial, []byte("\n")), []byte("\r")); len(line) > 0 {
		w.Receive(&feed.Message{Topic: Responses, Value: line})
	}
	w.partial = w.partial[:0]
}

// ReadLines gives each line of a connection, until that ends.
func ReadLines(conn net.Conn, receive func(*feed.Message)) {
	lines := &LineWriter{Receive: receive}
	_, _ = io.Copy(lines, struct{ io.Reader }{conn})
	lines.Flush()
}
