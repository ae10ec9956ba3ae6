package tap

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
)

// A head must fit in this to be read.
const bufferSize = 32 << 10

// A protocol has a pump for each direction. A pump takes nothing from its
// reader that it does not pass on, so it can give up at any point, by returning nil.
type protocol struct {
	opens      func(first []byte) bool // given the first bytes of a client
	greets     func(first []byte) bool // given those of a server that speaks first
	newSession func(*link) session
}

type session interface {
	requests() error
	replies() error
}

var protocols = []protocol{
	{opens: opensHTTP1, newSession: newHTTP1},
	{opens: opensPostgres, newSession: newPostgres},
	{opens: opensRedis, newSession: newRedis},
	{greets: greetsNATS, newSession: newNATS},
	{opens: opensMQTT, newSession: newMQTT},
	{opens: opensKafka, newSession: newKafka},
}

// link is one connection through a tap.
type link struct {
	*door
	ctx       context.Context // ends with the connection
	cancel    context.CancelFunc
	near, far *side // the caller's, and the service's

	choice  sync.Once
	chosen  chan struct{}
	session session
}

// side is one end of a link. Only one pump reads it, and only the other writes to it.
type side struct {
	conn   *net.TCPConn
	socket socket
	in     *bufio.Reader
	out    *bufio.Writer
	other  *side
}

// Read passes on what has been read so far before it waits for more.
func (s *side) Read(p []byte) (int, error) {
	if err := s.other.out.Flush(); err != nil {
		return 0, err
	}
	return s.socket.Read(p)
}

var sides = sync.Pool{New: func() any {
	s := &side{out: bufio.NewWriterSize(nil, bufferSize)}
	s.in = bufio.NewReaderSize(s, bufferSize)
	return s
}}

func newSide(conn *net.TCPConn) *side {
	s := sides.Get().(*side)
	s.conn = conn
	s.in.Reset(s)
	s.socket.attach(conn)
	s.out.Reset(&s.socket)
	return s
}

func (d *door) dial() (*net.TCPConn, error) {
	conn, err := d.network.Dial(d.ctx, "tcp", d.Target)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// relay connects at once, as some servers speak first.
func (d *door) relay(near *net.TCPConn) {
	far, err := d.dial()
	if err != nil {
		reset(near)
		return
	}
	defer far.Close()
	l := &link{door: d, near: newSide(near), far: newSide(far), chosen: make(chan struct{})}
	l.near.other, l.far.other = l.far, l.near
	l.ctx, l.cancel = context.WithCancel(d.ctx)
	defer l.cancel()
	defer context.AfterFunc(l.ctx, func() { _, _ = near.Close(), far.Close() })()

	var replies sync.WaitGroup
	replies.Go(func() {
		// An HTTP/2 server sends its settings unasked.
		if first := l.far.first(); !isSettingsFrame(first) {
			l.choose(first, func(p protocol) func([]byte) bool { return p.greets })
		}
		if <-l.chosen; l.session != nil {
			l.pump(l.far, l.session.replies)
		}
	})
	first := l.near.first()
	if opensHTTP2(first) {
		l.choice.Do(func() { close(l.chosen) })
	}
	if l.choose(first, func(p protocol) func([]byte) bool { return p.opens }); l.session == nil {
		_ = far.Close()
		replies.Wait()
		d.relayHTTP2(near, l.near.in)
		return
	}
	l.pump(l.near, l.session.requests)
	replies.Wait()
	sides.Put(l.near)
	sides.Put(l.far)
}

// first waits for some bytes, and leaves them to be read.
func (s *side) first() []byte {
	_, _ = s.in.Peek(1)
	return s.buffered()
}

func (s *side) buffered() []byte {
	buffered, _ := s.in.Peek(s.in.Buffered())
	return buffered
}

func (l *link) choose(first []byte, test func(protocol) func([]byte) bool) {
	l.choice.Do(func() {
		defer close(l.chosen)
		for _, p := range protocols {
			if is := test(p); is != nil && is(first) {
				l.session = p.newSession(l)
				return
			}
		}
		l.session = newTCP(l)
	})
}

var (
	errBroken = errors.New("the connection is broken on purpose") // as by a failure of the network
	errCut    = errors.New("the connection is ended on purpose")  // the other pump finds that out
)

// pump runs one direction to its end. One side may finish sending while the other goes on.
func (l *link) pump(from *side, read func() error) {
	to, err := from.other, read()
	if err == nil || errors.Is(err, io.EOF) {
		err = from.copyRest(nil)
	}
	if err == nil {
		_ = to.conn.CloseWrite()
		return
	}
	if !errors.Is(err, errBroken) {
		_ = to.out.Flush()
	}
	// A write fails once the other side has gone, but what that sent before must still be passed on.
	if failed, ok := errors.AsType[*net.OpError](err); err != errCut && (!ok || failed.Op != "write") {
		reset(from.conn)
		reset(to.conn)
		l.cancel()
	}
}

// pass copies the next bytes, and also to a second writer if that is not nil.
func (s *side) pass(size int64, to, also io.Writer) error {
	for size > 0 {
		if _, err := s.in.Peek(1); err != nil {
			return err
		}
		part := s.buffered()
		part = part[:min(size, int64(len(part)))]
		if also != nil {
			_, _ = also.Write(part)
		}
		if _, err := to.Write(part); err != nil {
			return err
		}
		_, _ = s.in.Discard(len(part))
		size -= int64(len(part))
	}
	return nil
}

// peekUntil waits until end finds the end of something, and returns it unread. It is nil if it does not fit.
func (s *side) peekUntil(end func([]byte) int) ([]byte, error) {
	for {
		buffered := s.buffered()
		if n := end(buffered); n >= 0 {
			return buffered[:n], nil
		} else if _, err := s.in.Peek(len(buffered) + 1); errors.Is(err, bufio.ErrBufferFull) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// peek returns the start of the next size bytes unread: all of them, if they fit.
func (s *side) peek(size int) ([]byte, error) { return s.in.Peek(min(size, bufferSize)) }

// start notes a call that the pump of from has come to, and sits out any fault that comes before it.
func (l *link) start(from *side, call Call) (*Call, Fault, error) {
	call.Edge = l.Edge
	kept, fault := l.begin(&call)
	if fault.Kind == "" {
		return kept, fault, nil
	} else if err := from.other.out.Flush(); err != nil {
		return kept, fault, err
	} else if !fault.await(l.ctx, call.IsMessage()) {
		l.journal.end(kept, noAnswer)
		return kept, fault, errBroken
	}
	return kept, fault, nil
}

// awaited is the calls that have been passed on, and whose replies will come in the same order.
type awaited[T any] struct {
	mu    sync.Mutex
	calls []T
}

func (a *awaited[T]) push(call T) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(a.calls, call)
}

// popIf takes the next call if there is one, and if it is wanted.
func (a *awaited[T]) popIf(wanted func(T) bool) (call T, ok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ok = len(a.calls) > 0 && (wanted == nil || wanted(a.calls[0])); ok {
		call, a.calls = a.calls[0], a.calls[1:]
	}
	return call, ok
}

func (a *awaited[T]) pop() (T, bool) { return a.popIf(nil) }
