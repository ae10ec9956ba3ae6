package service

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/sandbox"
)

// Daemon is a service's program, which may be started any number of times.
type Daemon struct {
	Title  string // how to speak of it
	Output command.Log

	run *daemonRun
}

type daemonRun struct {
	*sandbox.Process
	logged chan struct{} // closed once the program and its children have gone
	halted atomic.Bool
}

// Launch starts the program, and does not wait for it.
func (d *Daemon) Launch(box *sandbox.Sandbox, c sandbox.Command) error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	run := &daemonRun{logged: make(chan struct{})}
	go func() {
		defer close(run.logged)
		defer ours.Close()
		_, _ = io.Copy(&d.Output, ours)
	}()
	if run.Process, err = box.Start(c, sandbox.Stdio{Out: theirs, Err: theirs}); err == nil {
		d.run = run
	}
	return err
}

// Running reports whether the program has been started, and has not ended.
func (d *Daemon) Running() bool { return d.run != nil && !d.run.Ended() }

// Done is closed once the program that was last launched has ended.
func (d *Daemon) Done() <-chan struct{} { return d.run.Done() }

// Watch calls died, if that is not nil, should the program end without being halted.
func (d *Daemon) Watch(died func(error)) {
	go func(run *daemonRun) {
		if <-run.Done(); died != nil && !run.halted.Load() {
			died(d.describe(run))
		}
	}(d.run)
}

// Err reports a program that has ended without being halted.
func (d *Daemon) Err() error {
	if d.run == nil || !d.run.Ended() || d.run.halted.Load() {
		return nil
	}
	return d.describe(d.run)
}

func (d *Daemon) describe(run *daemonRun) error {
	exit, err := run.Wait()
	if err != nil {
		return fmt.Errorf("%s ended (%w)", d.Title, err)
	}
	run.awaitLog(100 * time.Millisecond)
	return fmt.Errorf("%s %s\n%s", d.Title, exit, d.Output.Last())
}

func (r *daemonRun) awaitLog(limit time.Duration) bool {
	select {
	case <-r.logged:
		return true
	case <-time.After(limit):
		return false
	}
}

// Halt ends the program, and reports if any part of it may still be running.
func (d *Daemon) Halt(signal syscall.Signal, grace time.Duration) error {
	if d.run == nil {
		return nil
	}
	d.run.halted.Store(true)
	if d.run.StopGroup(signal, grace); !d.run.awaitLog(100 * time.Millisecond) {
		return errors.New("a process of " + d.Title + " is still running")
	}
	return nil
}

// Log returns what the program has printed.
func (d *Daemon) Log() []byte { return d.Output.Bytes() }
