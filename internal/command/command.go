// Package command runs a program in a sandbox to its end.
//
// Whatever the program does, [Run] comes back soon after its context ends,
// and holds no more of the program's output than its writers choose to.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/seatrial/seatrial/internal/sandbox"
)

const (
	stopTime  = 500 * time.Millisecond // from SIGTERM to SIGKILL
	drainTime = 250 * time.Millisecond // for the output of what the program left running
)

// Job is a program and its standard files. A nil one is /dev/null.
type Job struct {
	sandbox.Command
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// MaxOutput ends a program that prints more bytes in all. 0 is no limit.
	MaxOutput int64

	// MaxStdout, if set, is a limit for standard output alone, which then does not count towards the other.
	MaxStdout int64
}

// TooMuchError reports a program that was ended for what it printed.
type TooMuchError struct{ Limit int64 }

func (e *TooMuchError) Error() string {
	return fmt.Sprintf("printed more than %s", humanize.Bytes(uint64(e.Limit)))
}

// Run returns how the program ended. If Run ended it, the error is the
// context's cause or a [TooMuchError]. Any other is a failure to start.
func Run(ctx context.Context, box *sandbox.Sandbox, job Job) (sandbox.Exit, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := run{job: job, cancel: cancel}
	process, err := r.start(box)
	if err != nil {
		r.finish()
		return sandbox.Exit{}, err
	}
	select {
	case <-process.Done():
	case <-ctx.Done():
		process.Stop(syscall.SIGTERM, stopTime)
		err = context.Cause(ctx)
	}
	r.finish()
	exit, startErr := process.Wait()
	if tooMuch, ok := errors.AsType[*TooMuchError](context.Cause(ctx)); ok {
		return exit, tooMuch
	}
	return exit, errors.Join(err, startErr, r.inputErr)
}

type run struct {
	job      Job
	cancel   context.CancelCauseFunc
	input    *os.File
	inputErr error
	outputs  []*os.File
	copying  sync.WaitGroup
}

type allowance struct {
	limit   int64
	printed atomic.Int64
}

func (r *run) start(box *sandbox.Sandbox) (_ *sandbox.Process, err error) {
	var stdio sandbox.Stdio
	defer func() {
		for _, file := range []*os.File{stdio.In, stdio.Out, stdio.Err} {
			if file != nil {
				_ = file.Close()
			}
		}
	}()
	if r.job.Stdin != nil {
		if stdio.In, r.input, err = os.Pipe(); err != nil {
			return nil, err
		}
		r.copying.Go(r.feed)
	}
	all := &allowance{limit: r.job.MaxOutput}
	stdout := all
	if r.job.MaxStdout > 0 {
		stdout = &allowance{limit: r.job.MaxStdout}
	}
	if stdio.Out, err = r.collect(r.job.Stdout, stdout); err != nil {
		return nil, err
	}
	if r.job.Stderr == r.job.Stdout {
		return box.Start(r.job.Command, sandbox.Stdio{In: stdio.In, Out: stdio.Out, Err: stdio.Out})
	}
	if stdio.Err, err = r.collect(r.job.Stderr, all); err != nil {
		return nil, err
	}
	return box.Start(r.job.Command, stdio)
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// feed stops quietly if the program does not want the rest.
func (r *run) feed() {
	defer r.input.Close()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	for {
		n, err := r.job.Stdin.Read(buffer[:])
		if _, unwanted := r.input.Write(buffer[:n]); unwanted != nil || err == io.EOF {
			return
		}
		if r.inputErr = err; err != nil {
			return
		}
	}
}

// collect returns a file that leads to w.
func (r *run) collect(w io.Writer, allowed *allowance) (*os.File, error) {
	if w == nil {
		return nil, nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r.outputs = append(r.outputs, ours)
	r.copying.Go(func() {
		if r.copy(w, ours, allowed) {
			_ = ours.Close()
			return
		}
		// Something that the program left running still holds the pipe, and must not die of its closing.
		go func() {
			defer ours.Close()
			_, _ = io.Copy(io.Discard, ours)
		}()
	})
	return theirs, nil
}

// copy reports whether it is done with the pipe.
func (r *run) copy(w io.Writer, pipe *os.File, allowed *allowance) (done bool) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	read, late := pipe.Read, 0
	for {
		n, err := read(buffer[:])
		if limit := allowed.limit; allowed.printed.Add(int64(n)) > limit && limit > 0 {
			r.cancel(&TooMuchError{limit})
			return true
		}
		if n > 0 {
			_, _ = w.Write(buffer[:n])
		}
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			// On a busy machine, the time may pass with the program's last words still in the pipe.
			const pipeSize = 1 << 20
			_ = pipe.SetReadDeadline(time.Time{})
			read, late = func(p []byte) (int, error) { return readNow(pipe, p) }, pipeSize
		case err != nil:
			return !errors.Is(err, syscall.EAGAIN)
		case late > 0:
			if late -= n; late <= 0 {
				return false
			}
		}
	}
}

// readNow reads what is there, without waiting.
func readNow(pipe *os.File, p []byte) (n int, err error) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	_ = raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), p) })
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return max(n, 0), err
}

// finish waits for the end of the output, but not for programs left running.
func (r *run) finish() {
	if r.input != nil {
		_ = r.input.SetWriteDeadline(time.Now())
	}
	for _, pipe := range r.outputs {
		_ = pipe.SetReadDeadline(time.Now().Add(drainTime))
	}
	r.copying.Wait()
}
