package feed

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// A Sink takes the messages of a replay, in order, from one goroutine.
type Sink interface {
	// Send may hold a message back until the next Flush. It must copy what it keeps.
	Send(m *Message, due time.Time) error

	// Flush is called before each wait, and now and then during a long one.
	Flush() error

	// Finish returns once every message is accepted, with the time when the last one went out.
	Finish() (time.Time, error)

	// Held is how long, in all, the receiver has kept the sink waiting.
	Held() time.Duration
}

// A Watcher hears how a replay goes.
type Watcher interface {
	// Began comes first, with the time when the first message is due.
	Began(start time.Time, survey Survey)

	// Sending comes just before a message is sent. lag is how late that is through no fault of the receiver.
	Sending(m *Message, due time.Time, lag time.Duration) error
}

// Replay sends a slice.
type Replay struct {
	Speed   float64 // 0 is as fast as it is accepted
	Shape   func(*Topic) *Shape
	Watcher Watcher // may be nil
}

// Outcome is how a replay went.
type Outcome struct {
	Survey
	Sent int64
	Took time.Duration // from the first message to the last
	Lag  time.Duration // of the last message, through no fault of the receiver
}

// SendError is a sink's error, as opposed to a fault in the data.
type SendError struct{ Err error }

func (e SendError) Error() string { return e.Err.Error() }
func (e SendError) Unwrap() error { return e.Err }

// Play sends each message at its own deadline, which no earlier delay moves.
func (r Replay) Play(ctx context.Context, s *Stream, survey Survey, sink Sink) (Outcome, error) {
	ahead := readAhead(ctx, s, r.Shape)
	defer ahead.stop()
	p := pacer{Replay: r, sink: sink, Survey: survey}
	for b := range ahead.full {
		if p.start.IsZero() {
			if p.start = time.Now(); r.Watcher != nil {
				r.Watcher.Began(p.start, survey)
			}
		}
		for i := range b.messages {
			if err := p.send(ctx, &b.messages[i]); err != nil {
				return p.Outcome, cmp.Or(context.Cause(ctx), err)
			}
		}
		ahead.spare <- b
	}
	if err := cmp.Or(context.Cause(ctx), ahead.err); err != nil {
		return p.Outcome, err
	}
	end, err := sink.Finish()
	if err != nil {
		return p.Outcome, cmp.Or(context.Cause(ctx), error(SendError{err}))
	}
	p.Took = end.Sub(p.start)
	p.Lag = p.lag(p.Took - survey.Length(r.Speed))
	return p.Outcome, nil
}

type pacer struct {
	Replay
	Outcome
	sink    Sink
	start   time.Time
	elapsed time.Duration // when the clock was last read
	excused time.Duration // what the sink had been held when the replay was last on time
}

func (p *pacer) lag(late time.Duration) time.Duration { return max(late-(p.sink.Held()-p.excused), 0) }

func (p *pacer) send(ctx context.Context, m *Message) error {
	var offset time.Duration
	if p.Speed > 0 {
		offset = scale(m.Time-p.First, p.Speed)
	}
	if offset > p.elapsed || p.Watcher != nil {
		if err := p.wait(ctx, offset); err != nil {
			return err
		}
	}
	due := p.start.Add(offset)
	if p.Watcher != nil {
		if err := p.Watcher.Sending(m, due, p.lag(p.elapsed-offset)); err != nil {
			return err
		}
	}
	if err := p.sink.Send(m, due); err != nil {
		return SendError{err}
	}
	p.Sent++
	return nil
}

func (p *pacer) wait(ctx context.Context, offset time.Duration) error {
	const (
		shortest = 100 * time.Microsecond // so that a dense feed goes out in batches
		precise  = 2 * time.Millisecond   // the runtime's timers may be a millisecond late
		longest  = 100 * time.Millisecond
	)
	for p.elapsed = time.Since(p.start); p.elapsed < offset; p.elapsed = time.Since(p.start) {
		if err := p.sink.Flush(); err != nil {
			return SendError{err}
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// What the sink has handed to another goroutine would otherwise wait behind the system call.
		runtime.Gosched()
		left := offset - time.Since(p.start)
		if left <= 0 {
			continue
		}
		if p.excused = p.sink.Held(); left > precise {
			time.Sleep(min(left-precise, longest))
		} else {
			_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(int64(max(left, shortest)))))
		}
	}
	return nil
}

// ahead reads on another core, so that a slow read makes no message late.
type ahead struct {
	full, spare chan *batch
	cancel      context.CancelFunc
	err         error // set when full is closed
}

type batch struct {
	messages []Message
	arena
}

func readAhead(ctx context.Context, s *Stream, shapeOf func(*Topic) *Shape) *ahead {
	const batches, batchSize, batchBytes = 64, 128, 32 << 10
	a := &ahead{full: make(chan *batch, batches), spare: make(chan *batch, batches)}
	for range batches {
		a.spare <- &batch{}
	}
	shapes := make([]*Shape, len(s.all))
	for i, h := range s.all {
		if shapes[i] = new(Shape); shapeOf != nil {
			shapes[i] = shapeOf(&h.topic)
		}
	}
	ctx, a.cancel = context.WithCancel(ctx)
	go func() {
		defer close(a.full)
		for more := s.Next(); more && a.err == nil && ctx.Err() == nil; {
			var b *batch
			select {
			case b = <-a.spare:
			case <-ctx.Done():
				return
			}
			if b.messages, b.arena = b.messages[:0], b.arena[:0]; b.arena == nil || cap(b.arena) > 8*batchBytes {
				b.arena = make(arena, 0, 4<<10)
			}
			for ; more && len(b.messages) < batchSize && len(b.arena) < batchBytes; more = s.Next() {
				var m Message
				if m, a.err = shapes[s.live[0].rank].apply(&b.arena, s.Message()); a.err != nil {
					return
				}
				b.messages = append(b.messages, m)
			}
			a.full <- b
		}
		a.err = s.Err()
	}()
	return a
}

// stop returns once the stream is no longer in use.
func (a *ahead) stop() {
	a.cancel()
	for range a.full {
		continue
	}
}
