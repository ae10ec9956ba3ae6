package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sweepTime   = 5 * time.Second
	serviceTime = 2 * time.Second
)

// child is a program that the warden started, and has not yet reaped.
type child struct {
	request uint64
	service syscall.Signal
}

func (w *warden) start(req request, files []*os.File) error {
	command := req.Command
	path, err := LookPath(command)
	if err != nil {
		return err
	}
	attr := &syscall.ProcAttr{Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{Setpgid: true}}
	for _, given := range req.Stdio {
		file := w.null
		if given && len(files) == 0 {
			return errors.New("the program's standard files did not arrive; are too many files open?")
		} else if given {
			file, files = files[0], files[1:]
		}
		attr.Files = append(attr.Files, file.Fd())
	}
	if user := command.User; user != nil {
		attr.Sys.Credential = &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
		defer lendReadAccess(attr.Sys)()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	pid, err := syscall.ForkExec(path, command.Args, attr)
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", command.Args[0], err)
	}
	w.children[pid] = child{request: req.ID, service: command.Service}
	if !w.sealed {
		w.groups = append(w.groups, pid)
	}
	select {
	case w.started <- struct{}{}:
	default:
	}
	return nil
}

// LookPath returns the file that a command would run.
func LookPath(command Command) (string, error) {
	name := command.Args[0]
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(command.Dir, path)
	}
	if strings.Contains(name, "/") {
		return inDir(name), nil
	}
	for _, variable := range command.Env {
		if list, ok := strings.CutPrefix(variable, "PATH="); ok {
			for _, dir := range filepath.SplitList(list) {
				if path := inDir(filepath.Join(dir, name)); isProgram(path) {
					return path, nil
				}
			}
		}
	}
	if isProgram(inDir(name)) {
		return "", fmt.Errorf("cannot start %s: it is not on PATH; for the one in this folder, write ./%[1]s", name)
	}
	return "", fmt.Errorf("cannot start %s: it is not on PATH", name)
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func (w *warden) signal(req request) error {
	if req.Group > 1 {
		return unix.Kill(-req.Group, req.Signal)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for pid, child := range w.children {
		// A program that has left its group is signalled alone.
		if child.request == req.Process && unix.Kill(-pid, req.Signal) != nil {
			_ = unix.Kill(pid, req.Signal)
		}
	}
	return nil
}

// awaitChildren reports each child's end as it comes.
func (w *warden) awaitChildren() {
	for range w.started {
		for w.reap() {
			awaitChild()
		}
	}
}

// reap collects the children that have ended, and reports whether any is left.
func (w *warden) reap() (left bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var ended []reply
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			left = !errors.Is(err, unix.ECHILD)
			break
		}
		child, ours := w.children[pid]
		if !ours {
			continue // an adopted orphan
		}
		delete(w.children, pid)
		exit := Exit{Code: status.ExitStatus()}
		if status.Signaled() {
			exit = Exit{Code: 128 + int(status.Signal()), Signal: status.Signal()}
		}
		ended = append(ended, reply{ID: child.request, Exit: exit, Group: pid})
	}
	for _, r := range ended {
		r.Fresh = w.sealed && !left && w.scratch.untouched() && !w.ipc.renewed && !w.ipc.used()
		w.answer(r, nil, nil)
	}
	return left
}

// sweep kills children until only services are left. The warden adopts the
// children of each that dies, so this reaches a whole tree, daemons included.
func (w *warden) sweep() error {
	w.mu.Lock()
	isService := func(group int) bool { return w.children[group].service != 0 }
	killGroups(slices.DeleteFunc(slices.Clone(w.groups), isService))
	w.groups = slices.DeleteFunc(w.groups, func(group int) bool { return !isService(group) })
	w.mu.Unlock()
	for deadline := time.Now().Add(sweepTime); w.reap(); pause() {
		strays, err := w.killStrays()
		if err != nil || strays == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d processes could not be ended", strays)
		}
	}
	return nil
}

// pause sleeps on this thread, as Go's timers are slack here.
func pause() {
	timeout := unix.NsecToTimeval(int64(200 * time.Microsecond))
	_, _ = unix.Select(0, nil, nil, nil, &timeout)
}

func (w *warden) killStrays() (strays int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	pids, err := listChildren()
	for _, pid := range pids {
		group, _ := unix.Getpgid(pid)
		if w.children[pid].service != 0 || w.children[group].service != 0 {
			continue
		}
		strays++
		// Killing the group too outruns a program that keeps forking.
		if group != os.Getpid() && group > 1 {
			_ = unix.Kill(-group, unix.SIGKILL)
		}
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	return strays, err
}

// stopServices lets each service end by itself, so that it frees its shared
// memory, and then leaves the rest to a sweep.
func (w *warden) stopServices() {
	w.mu.Lock()
	for pid, c := range w.children {
		_ = unix.Kill(pid, c.service)
		w.children[pid] = child{request: c.request}
	}
	w.mu.Unlock()
	for deadline := time.Now().Add(serviceTime); w.reap() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}
