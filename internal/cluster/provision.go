package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/spec"
)

// A cluster that is left costs money, so its teardown is started first, and waits on a pipe. It goes ahead when the
// pipe closes: when the client says so, or when both the client and its provision have ended, however they did.
const (
	waitForPipe = `read -r word; [ "$word" = keep ] || exec "$@" </dev/null`
	holdPipe    = `trap : INT; "$@" 3>&-; exit $?`
)

// hook is a command that outlives the client. It writes to a file, as a pipe would break.
type hook struct {
	*exec.Cmd
	what string
	spec.Command
	log *os.File
}

func (s Site) hook(what string, c spec.Command, script string) (*hook, error) {
	path, err := runs.Of(s.Project.Dir).Create(what + ".log")
	if err != nil {
		return nil, err
	}
	expanded := command.Expand(c, command.WithVariable(os.Environ(), "PWD", c.Dir), func(spec.Ref) string { return "" })
	h := &hook{Cmd: exec.Command("/bin/sh", append([]string{"-c", script, what}, expanded.Args...)...), what: what, Command: c}
	_ = os.Remove(path) // another run's hook may still be writing to it
	output, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	h.Cmd.Dir, h.Cmd.Env, h.Stdout, h.Stderr, h.SysProcAttr = expanded.Dir, expanded.Env, output, output, &syscall.SysProcAttr{Setsid: true}
	h.log, err = os.Open(path)
	return h, err
}

// finish shows what the command prints until it ends.
func (h *hook) finish(sink event.Sink) error {
	defer h.log.Close()
	defer h.Stdout.(*os.File).Close()
	phase(sink, "running "+h.what)
	ended := make(chan error, 1)
	go func() { ended <- h.Wait() }()
	lines, partial := bufio.NewReader(h.log), ""
	for running, err := true, error(nil); ; {
		line, atEnd := lines.ReadString('\n')
		if partial += line; partial != "" && (atEnd == nil || !running) {
			note(sink, "%s: %s", h.what, strings.TrimRight(partial, "\r\n"))
			partial = ""
		}
		switch {
		case atEnd == nil:
		case running:
			select {
			case err = <-ended:
				running = false
			case <-time.After(100 * time.Millisecond):
			}
		case err != nil:
			return h.Pos.Errorf("%s failed: %w", h.what, err)
		default:
			return nil
		}
	}
}

// provisioning is a cluster that is to be torn down. It may be nil.
type provisioning struct {
	teardown *hook
	pipe     *os.File
}

func (s Site) armTeardown() (*provisioning, error) {
	h, err := s.hook("teardown", *s.Teardown, waitForPipe)
	if err != nil {
		return nil, err
	}
	in, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	h.Stdin = in
	if err := h.Start(); err != nil {
		return nil, err
	}
	return &provisioning{h, out}, nil
}

func (p *provisioning) say(word string) {
	_, _ = io.WriteString(p.pipe, word+"\n")
	_ = p.pipe.Close()
}

// tearDown is not cut short by Ctrl-C.
func (p *provisioning) tearDown(sink event.Sink) error {
	if p == nil {
		return nil
	}
	p.say("now")
	return p.teardown.finish(sink)
}

func (p *provisioning) keep() {
	if p != nil {
		p.say("keep")
		_ = p.teardown.finish(func(event.Event) {})
	}
}

// provisionForRun returns what is to be torn down even with an error.
func (s Site) provisionForRun(ctx context.Context, sink event.Sink) (up *provisioning, err error) {
	if s.Teardown != nil {
		up, err = s.armTeardown()
	}
	if err != nil || s.Cluster.Provision == nil {
		return up, err
	}
	h, err := s.hook("provision", *s.Cluster.Provision, holdPipe)
	if err != nil {
		return up, err
	}
	if up != nil {
		h.ExtraFiles = []*os.File{up.pipe}
	}
	if err := h.Start(); err != nil {
		return up, err
	}
	// One interrupt lets a tool such as Terraform save its state.
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-h.Process.Pid, syscall.SIGINT) })()
	err = h.finish(sink)
	return up, errors.Join(err, context.Cause(ctx))
}

// Provision makes a cluster that the checkout's runs use, and leave, until [Site.TearDown]. If that fails, it tears down what there is.
func (s Site) Provision(ctx context.Context, sink event.Sink) error {
	if s.Cluster.Provision == nil {
		return usage{errors.New("the project has no cluster.provision command")}
	}
	up, err := s.provisionForRun(ctx, sink)
	if err == nil {
		err = s.remember(provisionedFile, time.Now().UTC().Format(time.RFC3339))
	}
	if err != nil && s.recall(provisionedFile) == "" {
		return errors.Join(err, up.tearDown(sink))
	}
	up.keep() // an earlier provision's cluster may be in use
	return err
}

// TearDown runs the project's teardown.
func (s Site) TearDown(sink event.Sink) error {
	if s.Teardown == nil {
		return usage{errors.New("the project has no cluster.teardown command")}
	}
	up, err := s.armTeardown()
	if err == nil {
		err = up.tearDown(sink)
	}
	if err != nil {
		return err
	}
	if err := os.Remove(runs.Of(s.Project.Dir).Path(provisionedFile)); !errors.Is(err, fs.ErrNotExist) && err != nil {
		return fmt.Errorf("the cluster is gone, but runs will not provision another: %w", err)
	}
	return nil
}
