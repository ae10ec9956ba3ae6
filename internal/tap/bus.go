package tap

import (
	"bytes"
	"cmp"
	"io"
)

// What a client of a bus does.
const (
	Publish   = "PUBLISH"
	Subscribe = "SUBSCRIBE"
	Deliver   = "DELIVER" // the bus hands it a message
)

// IsMessage reports whether the call is a message on its way to or from a bus.
func (c *Call) IsMessage() bool {
	return (c.Method == Publish || c.Method == Deliver) && (c.Protocol == NATS || c.Protocol == MQTT || c.Protocol == Kafka)
}

// passMessage passes on a message that has no answer, but for its fault. fail, if it is not nil, acts out an error.
func (l *link) passMessage(from *side, call Call, size int64, fail func() error) error {
	kept, fault, err := l.start(from, call)
	if err != nil {
		return err
	}
	to := from.other.out
	switch fault.Kind {
	case Error:
		if l.journal.end(kept, "error"); fail == nil {
			return errBroken
		}
		return cmp.Or(from.pass(size, io.Discard, nil), fail())
	case Drop:
		l.journal.end(kept, "dropped")
		return from.pass(size, io.Discard, nil)
	}
	l.journal.end(kept, "ok")
	if err := from.passAs(fault, size); err != nil || fault.Kind != LostReply {
		return err
	}
	_ = to.Flush()
	// A reset would take with it what has just been sent.
	_, _ = from.other.conn.CloseWrite(), from.conn.Close()
	return errCut
}

// passAs passes on the next bytes, twice if they are to be duplicated.
func (s *side) passAs(fault Fault, size int64) error {
	if fault.Kind != Duplicate {
		return s.pass(size, s.other.out, nil)
	}
	var again bytes.Buffer
	err := s.pass(size, s.other.out, &again)
	_, _ = again.WriteTo(s.other.out)
	return err
}
