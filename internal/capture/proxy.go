package capture

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/forward"
	"github.com/seatrial/seatrial/internal/spec"
)

// The topics of a capture in front of a service.
const (
	requests  = "requests"
	responses = spec.Responses
)

func (s *session) attachProxy(target *url.URL) error {
	if target.Scheme == "tcp" && target.Port() == "" {
		return Invalid{errors.New("a TCP service needs its port")}
	}
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return err
	}
	s.Say("Listening on " + listener.Addr().String() + ".")
	if target.Scheme == "tcp" {
		s.proxyTCP(listener, target.Host)
	} else {
		s.proxyHTTP(listener, target)
	}
	return nil
}

// proxyTCP records each direction by lines or as it is read. A message's key is the number of its connection.
func (s *session) proxyTCP(listener net.Listener, address string) {
	var connections atomic.Int64
	dial := func(ctx context.Context) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		key := strconv.AppendInt(nil, connections.Add(1), 10)
		return &tapped{Conn: conn, in: stream{session: s, topic: requests, key: key}, out: stream{session: s, topic: responses, key: key}}, nil
	}
	forwarder := forward.Start(listener, dial, func(err error) { s.Say(err.Error()) })
	s.stops = append(s.stops, func() { _ = forwarder.Close() })
}

// tapped is a connection to the service.
type tapped struct {
	net.Conn
	in, out stream
}

func (t *tapped) Write(text []byte) (int, error) {
	t.in.carry(text)
	return t.Conn.Write(text)
}

func (t *tapped) Read(text []byte) (int, error) {
	n, err := t.Conn.Read(text)
	if t.out.carry(text[:n]); err != nil {
		t.out.end()
	}
	return n, err
}

func (t *tapped) CloseWrite() error {
	t.in.end()
	return t.Conn.(*net.TCPConn).CloseWrite()
}

func (t *tapped) Close() error {
	t.in.end()
	return t.Conn.Close()
}

// stream is one direction of a connection.
type stream struct {
	session *session
	topic   string
	key     []byte

	mu      sync.Mutex
	partial []byte
	skipped bool // the current line is too long to be masked
	ended   bool
}

func (s *stream) record(value []byte) {
	s.session.add(&feed.Message{Topic: s.topic, Key: s.key, Value: value, Unframed: true})
}

func (s *stream) carry(text []byte) {
	const longestLine = 1 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session.Chunks && len(text) > 0 {
		s.record(text)
		return
	}
	for line := range bytes.Lines(text) {
		whole := line[len(line)-1] == '\n'
		if s.partial = append(s.partial, line...); !whole && len(s.partial) < longestLine {
			continue
		}
		if !whole && !s.skipped && s.session.Masker != nil {
			s.session.drop(1)
			s.skipped = true
		} else if !s.skipped {
			s.record(s.partial)
		}
		s.partial, s.skipped = s.partial[:0], s.skipped && !whole
	}
}

// end records the rest and, for the client's side, a null.
func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.partial) > 0 && !s.skipped {
		s.record(s.partial)
	}
	if s.topic == requests && !s.ended {
		s.record(nil)
	}
	s.partial, s.ended = nil, true
}
