package step

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/sink"
	"github.com/seatrial/seatrial/internal/spec"
)

// pacedReader is a slice that comes on schedule, from when it is first read.
type pacedReader struct {
	*io.PipeReader
	start func()
	done  <-chan struct{}
}

func (t *Trial) pacedInput(s *feed.Slice) (io.ReadCloser, error) {
	r, err := t.newReplay(s, func(*feed.Topic) *feed.Shape { return new(feed.Shape) })
	if err != nil {
		return nil, err
	}
	out, in := io.Pipe()
	r.sink = sink.NewLines(in, r.stream.Header)
	play := func(ctx context.Context) {
		r.play(ctx)
		if ctx.Err() == nil { // or else the command is being ended, and says why
			_ = in.CloseWithError(r.err)
		}
		_ = in.Close()
	}
	return &pacedReader{out, sync.OnceFunc(func() { go play(t.flows.ctx) }), r.done}, nil
}

func (p *pacedReader) Read(buffer []byte) (int, error) {
	p.start()
	return p.PipeReader.Read(buffer)
}

func (p *pacedReader) Close() error {
	err := p.PipeReader.Close()
	p.start()
	<-p.done
	return err
}

// watchStdout also gives the observer each line that a command with a paced input prints.
func (t *Trial) watchStdout(run *spec.Run, stdout io.Writer) io.Writer {
	if !t.observes(run.Stdin.Slice) {
		return stdout
	}
	lines := &sink.LineWriter{Receive: func(m *feed.Message) { t.Observer.Respond(m, time.Time{}) }}
	t.flows.unended = append(t.flows.unended, lines)
	return io.MultiWriter(lines, stdout)
}
