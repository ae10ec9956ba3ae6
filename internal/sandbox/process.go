package sandbox

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Command says what to start.
type Command struct {
	Args []string // the first is looked up on the PATH in Env
	Env  []string
	Dir  string

	// A service outlives a sweep. If an unsealed sandbox ends first, the
	// service gets this signal, and a moment to clean up.
	Service syscall.Signal

	// User runs the program, and can still read what the runner can. Only root may set it.
	User *User
}

// User is an account on the machine.
type User struct{ UID, GID int }

// Stdio is a program's standard files. A nil one is /dev/null.
type Stdio struct{ In, Out, Err *os.File }

// Exit is how a program ended.
type Exit struct {
	Code   int
	Signal syscall.Signal // if one ended it; Code is then 128 more, as in a shell
}

func (e Exit) String() string {
	if e.Signal != 0 {
		return "was ended by " + unix.SignalName(e.Signal)
	}
	return fmt.Sprintf("exited with %d", e.Code)
}

// A Process is a program in a sandbox.
type Process struct {
	box   *Sandbox
	id    uint64
	done  chan struct{}
	reply reply
}

// Start starts a program in a process group of its own. It does not wait to
// hear back, so a program that cannot be started is an error from Wait.
func (s *Sandbox) Start(command Command, stdio Stdio) (*Process, error) {
	req := request{Op: opStart, Command: command}
	var files []*os.File
	for i, file := range []*os.File{stdio.In, stdio.Out, stdio.Err} {
		if req.Stdio[i] = file != nil; file != nil {
			files = append(files, file)
		}
	}
	p := &Process{box: s, done: make(chan struct{})}
	var err error
	p.id, err = s.send(req, files, func(r reply, _ []*os.File) {
		p.reply = r
		close(p.done)
	})
	return p, err
}

// Done is closed once the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Ended reports whether the program has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait returns how the program ended, or why it did not start.
func (p *Process) Wait() (Exit, error) {
	<-p.done
	return p.reply.Exit, p.reply.err()
}

// Signal signals the program's process group, if the program still runs.
func (p *Process) Signal(signal syscall.Signal) {
	_, _ = p.box.send(request{Op: opSignal, Process: p.id, Signal: signal}, nil, func(reply, []*os.File) {})
}

// Stop signals the program's group, kills the program if it is still there after the grace, and waits for it.
func (p *Process) Stop(signal syscall.Signal, grace time.Duration) {
	p.Signal(signal)
	timer := time.AfterFunc(grace, func() { p.Signal(syscall.SIGKILL) })
	defer timer.Stop()
	<-p.done
}

// StopGroup is like Stop, but goes on until the rest of the group has ended
// too: a shell ends at once, and the server that it started takes longer.
func (p *Process) StopGroup(signal syscall.Signal, grace time.Duration) {
	start, long := time.Now(), p.Ended()
	p.Stop(signal, grace)
	// The ID of a group that ended long ago may be another's by now.
	for next := syscall.Signal(0); !long && p.reply.Group > 0 && time.Since(start) < grace+sweepTime; time.Sleep(time.Millisecond) {
		if time.Since(start) > grace {
			next = syscall.SIGKILL
		}
		if _, _, err := p.box.call(context.Background(), request{Op: opSignal, Group: p.reply.Group, Signal: next}); err != nil {
			return
		}
	}
}
