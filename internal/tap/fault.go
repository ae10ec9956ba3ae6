package tap

import (
	"context"
	"time"
)

// FaultKind is a way for a call to go wrong.
type FaultKind string

// The kinds of fault. Each protocol acts them out in its own terms.
const (
	Error     FaultKind = "error"
	Refuse    FaultKind = "refuse"
	Reset     FaultKind = "reset"
	Delay     FaultKind = "delay"
	Hang      FaultKind = "hang"
	LostReply FaultKind = "lost-reply"
	Drop      FaultKind = "drop"
	Duplicate FaultKind = "duplicate"
	Crash     FaultKind = "crash"
)

// FaultKinds names them all.
var FaultKinds = []string{string(Error), string(Refuse), string(Reset), string(Delay), string(Hang), string(LostReply), string(Drop), string(Duplicate), string(Crash)}

// Suits reports whether a tap can do this to the call.
func (k FaultKind) Suits(call *Call) bool {
	switch fetched := call.Protocol == Kafka && call.Method == Deliver; k {
	case Drop:
		return !fetched // a consumer goes by offsets, and would only fetch again
	case Duplicate:
		return call.IsMessage() && !fetched || call.Protocol == HTTP || call.Protocol == Redis
	}
	return true
}

// Fault is what happens to one call. The zero Fault is none.
type Fault struct {
	Kind   FaultKind
	Delay  time.Duration
	Status int // of an error in HTTP

	// Lifted ends a hang or a delay early.
	Lifted <-chan struct{}
}

const faultText = "a fault injected by Seatrial"

// An Injector chooses the fault of a call as it begins. It must be safe for concurrent use.
type Injector func(*Call) Fault

// Inject gives every later call to the injector, which may be nil.
func (b *Board) Inject(injector Injector) {
	if injector == nil {
		b.faults.Store(nil)
	} else {
		b.faults.Store(&injector)
	}
}

// Refuse stops the taps on some edges from taking connections, and lets all others take them. With nil, that is all.
func (b *Board) Refuse(refuses func(Edge) bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shift.refuses = refuses
	for _, d := range b.shift.doors {
		if refuses != nil && refuses(d.Edge) {
			d.shut()
		} else if b.shift.ctx.Err() == nil {
			if err := d.open(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Refused notes a connection that was tried while its tap took none.
func (b *Board) Refused(edge Edge) {
	b.mu.Lock()
	s := b.shift
	b.mu.Unlock()
	call, _ := s.begin(&Call{Edge: edge, Protocol: TCP, Method: "CONNECT"})
	s.journal.end(call, "refused")
}

// begin notes a call. It returns what the journal keeps of it, which may be nil, and its fault.
func (s *shift) begin(call *Call) (*Call, Fault) {
	if injector := s.faults.Load(); injector != nil {
		call.Fault = (*injector)(call)
	}
	return s.journal.begin(call), call.Fault
}

// await sits out a delay or a hang, and reports whether the call goes on. To drop a request is to leave it hanging.
func (f Fault) await(ctx context.Context, isMessage bool) bool {
	var over <-chan time.Time
	switch f.Kind {
	case Refuse, Reset, Crash:
		return false
	case Delay:
		over = time.After(f.Delay)
	case Hang:
	case Drop:
		if isMessage {
			return true
		}
	default:
		return true
	}
	select {
	case <-over:
	case <-f.Lifted:
	case <-ctx.Done():
		return false
	}
	return f.Kind == Delay
}
