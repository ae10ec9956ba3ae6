package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// UnsealedVariable names the environment variable that turns the seal off.
const UnsealedVariable = "SEATRIAL_UNSEALED"

// refusal is a system's denial of namespaces, as opposed to a fault in using them.
type refusal struct{ cause string }

func (r *refusal) Error() string { return r.cause }

// A Launcher starts sandboxes that are all sealed or, if the first cannot be, all unsealed.
type Launcher struct {
	// Unsealed is why the sandboxes have no seal, or "".
	Unsealed string

	visible []string
	mu      sync.Mutex
	first   *Sandbox
}

// NewLauncher finds out whether sandboxes can be sealed here. The visible
// paths, and the programs on PATH, stay in view even under /tmp.
func NewLauncher(visible []string) (*Launcher, error) {
	if value := os.Getenv(UnsealedVariable); value != "" && value != "0" {
		return &Launcher{Unsealed: UnsealedVariable + " is set"}, nil
	}
	l := &Launcher{visible: hiddenAmong(visible, os.Getenv("PATH"))}
	var err error
	l.first, err = launch(true, l.visible)
	if refused, ok := errors.AsType[*refusal](err); ok {
		l.Unsealed, err = refused.cause, nil
	}
	return l, err
}

// Start returns a new sandbox.
func (l *Launcher) Start() (*Sandbox, error) {
	if first := l.takeFirst(); first != nil {
		return first, nil
	}
	return launch(l.Unsealed == "", l.visible)
}

// Close releases what the launcher holds. Sandboxes that it gave out live on.
func (l *Launcher) Close() {
	if first := l.takeFirst(); first != nil {
		first.Close()
	}
}

func (l *Launcher) takeFirst() *Sandbox {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := l.first
	l.first = nil
	return first
}

// StartUnsealed returns a sandbox whose programs have the machine's network
// and files, and still do not outlive the runner.
func StartUnsealed() (*Sandbox, error) { return launch(false, nil) }

func launch(sealed bool, visible []string) (*Sandbox, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := newLinkPair()
	if err != nil {
		return nil, err
	}
	warden := &exec.Cmd{
		Path:       self,
		Args:       []string{wardenName},
		Env:        []string{"GOMAXPROCS=4", "GORACE=atexit_sleep_ms=0 halt_on_error=1"},
		Dir:        "/",
		ExtraFiles: []*os.File{theirs},
		// In a session of its own, Ctrl-C reaches only the runner.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	restore := slackenTimers()
	if sealed {
		err = startSealed(warden)
	} else {
		err = warden.Start()
	}
	restore()
	_ = theirs.Close()
	if err != nil {
		_ = ours.conn.Close()
		return nil, fmt.Errorf("start a sandbox: %w", err)
	}
	s := &Sandbox{warden: warden, link: ours, sealed: sealed, waiting: map[uint64]func(reply, []*os.File){}}
	go s.receive()
	ready, files, err := s.call(context.Background(), request{Op: opSetUp, Sealed: sealed, Visible: visible, Temp: os.TempDir()})
	if err == nil && len(files) == 0 {
		err = errors.New("its folder did not arrive; are too many files open?")
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("set up a sandbox: %w", err)
	}
	s.dir, s.handle = ready.Dir, files[0]
	return s, nil
}
