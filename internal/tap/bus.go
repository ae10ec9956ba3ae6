package tap

import (
	"bytes"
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

// packet is a message or a subscription that has not been read yet.
type packet struct {
	Call
	size int64

	// answer, if set, gives the sender what the bus would have after a drop or an error. It reports whether it could.
	answer func(FaultKind) bool

	// again, if set, makes the duplicate.
	again func(whole []byte) []byte
}

// passMessage passes on a packet, but for its fault.
func (l *link) passMessage(from *side, p packet) error {
	body := p.Body
	p.Body = nil
	kept, fault, err := l.start(from, p.Call)
	if l.journal.addBody(kept, body); err != nil {
		return err
	}
	to := from.other.out
	switch l.journal.end(kept, outcomeOf(fault.Kind)); fault.Kind {
	case Error, Drop:
		if answered := p.answer != nil && p.answer(fault.Kind); !answered && fault.Kind == Error {
			return errBroken
		}
		return from.pass(p.size, io.Discard, nil)
	case Duplicate:
		var whole bytes.Buffer
		if err := from.pass(p.size, &whole, nil); err != nil {
			return err
		}
		// The copy goes first, so that the bus has both by the time it answers.
		if p.again == nil {
			_, _ = to.Write(whole.Bytes())
		} else {
			_, _ = to.Write(p.again(whole.Bytes()))
		}
		_, err := whole.WriteTo(to)
		return err
	}
	if err := from.pass(p.size, to, nil); err != nil || fault.Kind != LostReply {
		return err
	}
	_ = to.Flush()
	// A reset would take with it what has just been sent.
	_, _ = from.other.conn.CloseWrite(), from.conn.Close()
	return errCut
}

func outcomeOf(fault FaultKind) string {
	switch fault {
	case Error:
		return "error"
	case Drop:
		return "dropped"
	case LostReply:
		return noAnswer
	}
	return "ok"
}
