// Package up lets `seatrial up` run the tests of `seatrial test --reuse`, in the environments that it keeps warm.
//
// The client sends its options over a Unix socket, and gets the run's events back.
package up

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
)

type request struct {
	Dir     string
	Options runner.Options
}

// socketOf returns a short path, in a folder that only this user can enter.
func socketOf(project string) (string, error) {
	dir := fmt.Sprint("/tmp/seatrial-up-", os.Geteuid())
	_ = os.Mkdir(dir, 0o700)
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a private folder of this user", dir)
	}
	return filepath.Join(dir, cache.Key(project)), nil
}

// Listen claims a project, for which only one may be up.
func Listen(project string) (net.Listener, error) {
	path, err := socketOf(project)
	if err != nil {
		return nil, err
	}
	if conn, err := net.Dial("unix", path); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s is up already", project)
	}
	_ = os.Remove(path) // one that was killed leaves it
	return net.Listen("unix", path)
}

// Serve runs each client's tests in turn, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, workspace *runner.Workspace) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		serve(ctx, conn, workspace)
	}
}

func serve(ctx context.Context, conn net.Conn, workspace *runner.Workspace) {
	var listening sync.WaitGroup
	defer listening.Wait()
	defer conn.Close()
	var req request
	if json.NewDecoder(conn).Decode(&req) != nil || diag.Chdir(req.Dir) != nil {
		return
	}
	// A client that is interrupted closes its half.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	listening.Go(func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel(errors.New("interrupted"))
	})
	events := json.NewEncoder(conn)
	workspace.Run(ctx, req.Options, func(e event.Event) { _ = events.Encode(e) })
}

// Run has the `seatrial up` of a project run tests, and returns their exit code.
func Run(ctx context.Context, project string, options runner.Options, sink event.Sink) int {
	fail := func(code int, err error) int {
		sink(event.Event{RunFinished: &event.Summary{Exit: code, Errors: event.Quoted(err)}})
		return code
	}
	path, err := socketOf(project)
	if err != nil {
		return fail(event.ExitUndecided, err)
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return fail(event.ExitInvalid, fmt.Errorf("--reuse needs seatrial up to be running in %s", project))
	}
	defer conn.Close()
	dir, err := os.Getwd()
	if err == nil {
		err = json.NewEncoder(conn).Encode(request{dir, options})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })()
	for events := json.NewDecoder(conn); err == nil; {
		var e event.Event
		if err = events.Decode(&e); err == nil {
			if sink(e); e.RunFinished != nil {
				return e.RunFinished.Exit
			}
		}
	}
	return fail(event.ExitUndecided, fmt.Errorf("seatrial up ended before the tests did: %w", err))
}
