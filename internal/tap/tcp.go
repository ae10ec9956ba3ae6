package tap

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// tcpSession is a connection in no known protocol. It is one call, and one more each time that the faults change.
type tcpSession struct {
	*link
	mu       sync.Mutex
	begun    atomic.Bool
	injector atomic.Pointer[Injector] // that the call began under
	call     *Call
	lost     atomic.Bool
	asked    atomic.Bool // what the server sends now is no greeting
}

func newTCP(l *link) session { return &tcpSession{link: l} }

// note runs before any bytes are passed on.
func (s *tcpSession) note(from *side) error {
	if s.begun.Load() && (from == s.far || s.injector.Load() == s.faults.Load()) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.begun.Load() && s.injector.Load() == s.faults.Load() {
		return nil
	}
	s.injector.Store(s.faults.Load())
	call, fault, err := s.start(from, Call{Protocol: TCP, Method: "CONNECT"})
	if s.call = call; fault.Kind == Error {
		err = errBroken // plain TCP has no other way to say no
	}
	s.lost.Store(fault.Kind == LostReply)
	s.begun.Store(true)
	return err
}

func (s *tcpSession) requests() error {
	return s.near.copyRest(func() error {
		err := s.note(s.near)
		s.asked.Store(true)
		return err
	})
}

func (s *tcpSession) replies() error {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.journal.end(s.call, "closed")
	}()
	return s.far.copyRest(func() error {
		if err := s.note(s.far); err != nil {
			return err
		} else if s.lost.Load() && s.asked.Load() {
			return errBroken
		}
		return nil
	})
}

// copyRest passes on all that is left. It calls before, unless that is nil, ahead of each piece.
func (s *side) copyRest(before func() error) error {
	use := func(piece []byte) (err error) {
		if before != nil && len(piece) > 0 {
			err = before()
		}
		if err == nil {
			_, err = s.other.socket.Write(piece)
		}
		return err
	}
	if err := cmp.Or(s.other.out.Flush(), use(s.buffered())); err != nil {
		return err
	}
	_, _ = s.in.Discard(s.in.Buffered())
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	return s.socket.stream(buffer[:], use)
}
