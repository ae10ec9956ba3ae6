package sandbox

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

const wardenName = "seatrial-sandbox"

// The folders in a sandbox's private one.
const (
	workDir  = "work"
	homeDir  = "home"
	tempDir  = "tmp"
	stateDir = "state"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == wardenName {
		// Capabilities and the IPC namespace belong to a thread, so one thread starts all programs.
		runtime.LockOSThread()
		tightenTimers()
		serve()
		os.Exit(0)
	}
}

// warden is the sandbox's side of the link.
type warden struct {
	link    *link
	sealed  bool
	dir     string
	scratch scratch
	ipc     ipc
	null    *os.File
	started chan struct{}

	mu       sync.Mutex // held while reaping, so a child's ID is not reused under its holder
	children map[int]child
	groups   []int // the process groups started since the last sweep
}

func serve() {
	const runner = 3
	syscall.CloseOnExec(runner)
	link := newLink(blockingSocket{os.NewFile(runner, "runner")})
	w := &warden{link: link, children: map[int]child{}, started: make(chan struct{}, 1)}
	// Catching these keeps the warden alive and, unlike ignoring them, is not inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go w.awaitChildren()
	defer w.end()
	for {
		var req request
		files, err := link.read(&req)
		if err != nil {
			return
		}
		w.handle(req, files)
		for _, file := range files {
			_ = file.Close()
		}
	}
}

func (w *warden) handle(req request, files []*os.File) {
	switch req.Op {
	case opSetUp:
		handle, err := w.setUp(req)
		w.answer(reply{ID: req.ID, Dir: w.dir}, handle, err)
	case opStart:
		if err := w.start(req, files); err != nil {
			w.answer(reply{ID: req.ID}, nil, err)
		}
	case opSignal:
		w.answer(reply{ID: req.ID}, nil, w.signal(req))
	case opUsage:
		w.answer(reply{ID: req.ID, Usage: usage()}, nil, nil)
	case opAlias:
		w.answer(reply{ID: req.ID}, nil, addHost(filepath.Join(w.dir, stateDir), req.Address))
	case opDial, opListen, opAttempts:
		go func() {
			socket, err := openSocket(req)
			w.answer(reply{ID: req.ID}, socket, err)
		}()
	case opSweep:
		w.answer(reply{ID: req.ID}, nil, w.sweep())
	case opReset:
		w.answer(reply{ID: req.ID}, nil, w.reset())
	}
}

// answer replies, and gives the file away.
func (w *warden) answer(r reply, file *os.File, err error) {
	var files []*os.File
	if file != nil {
		defer file.Close()
		files = append(files, file)
	}
	if err != nil {
		r.Error = err.Error()
		_, r.Refused = errors.AsType[*refusal](err)
	}
	_ = w.link.write(r, files) // if the runner has gone, the next read says so
}

func (w *warden) setUp(req request) (handle *os.File, err error) {
	syscall.Umask(0o022)
	if w.sealed = req.Sealed; w.sealed {
		w.dir, err = seal(req.Visible, &w.scratch)
	} else {
		adoptOrphans()
		w.dir, err = makeTemp(req.Temp)
	}
	if err != nil {
		return nil, err
	}
	// A forgotten slash, as in ${dir.work}out.txt, writes beside the folders.
	for _, name := range []string{"", workDir, homeDir, tempDir, stateDir} {
		path := filepath.Join(w.dir, name)
		if err := os.MkdirAll(path, 0o755); err != nil {
			return nil, err
		}
		if name != "" {
			w.scratch.keep = append(w.scratch.keep, path)
		}
		if name != stateDir {
			err = w.scratch.add(path)
		}
		if err != nil {
			return nil, err
		}
	}
	if w.sealed {
		w.ipc.watch(filepath.Join(w.dir, stateDir))
	}
	if err := w.scratch.empty(); err != nil {
		return nil, err
	}
	if w.null, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	return os.Open(w.dir)
}

func makeTemp(parent string) (string, error) {
	parent, err := filepath.EvalSymlinks(parent)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "seatrial-")
	if err != nil {
		return "", err
	}
	if os.Geteuid() == 0 {
		return dir, os.Chmod(dir, 0o711) // services of other users live in it
	}
	return dir, nil
}

func (w *warden) reset() error {
	if err := w.sweep(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sealed && w.ipc.used() {
		if err := w.ipc.renew(filepath.Join(w.dir, stateDir)); err != nil {
			return err
		}
	}
	if w.scratch.untouched() {
		return nil
	}
	return w.scratch.empty()
}

// end cleans up what the kernel does not when process 1 of a namespace exits.
func (w *warden) end() {
	if w.sealed || w.dir == "" {
		return
	}
	_ = w.sweep()
	w.stopServices()
	_ = w.sweep()
	_ = w.scratch.empty() // unlike RemoveAll, this gets past read-only folders
	_ = os.RemoveAll(w.dir)
}

func openSocket(req request) (*os.File, error) {
	var socket interface{ Close() error }
	var err error
	switch req.Op {
	case opAttempts:
		return openAttempts()
	case opDial:
		socket, err = net.Dial(req.Network, req.Address)
	default:
		socket, err = net.Listen(req.Network, req.Address)
	}
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if listener, ok := socket.(*net.UnixListener); ok {
		listener.SetUnlinkOnClose(false)
	}
	return socket.(interface{ File() (*os.File, error) }).File()
}
