// Package sandbox runs programs apart from the machine and from each other.
//
// A [Sandbox] is a child process, the warden, that starts programs on the
// runner's behalf. Sealed, it is process 1 of its own network, PID, mount and
// IPC namespaces. Where those are refused it is only a watchdog. Either way it
// ends everything that it started once its socket to the runner closes, which
// the kernel does even for a runner that was killed.
//
// [Sandbox.Dial] and [Sandbox.Listen] are the only ways across the seal. The
// warden is this same executable: importing the package is all that it takes.
package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrGone reports a sandbox that has ended.
var ErrGone = errors.New("the sandbox has ended")

// A Sandbox is safe for concurrent use.
type Sandbox struct {
	warden *exec.Cmd
	link   *link
	sealed bool
	dir    string   // its private folder, as programs see it
	handle *os.File // the same folder, from outside

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]func(reply, []*os.File) // nil once the warden has gone
	fresh   uint64                             // the last request after which there was nothing to reset
	ports   []int
	closing sync.Once
}

// Sealed reports whether the sandbox has namespaces of its own.
func (s *Sandbox) Sealed() bool { return s.sealed }

// Work is the scratch folder of the current test.
func (s *Sandbox) Work() string { return filepath.Join(s.dir, workDir) }

// Home is the HOME of programs, empty at the start of each test.
func (s *Sandbox) Home() string { return filepath.Join(s.dir, homeDir) }

// Temp is the TMPDIR of programs, empty at the start of each test.
func (s *Sandbox) Temp() string { return filepath.Join(s.dir, tempDir) }

// Folder is one place under its two names.
type Folder struct {
	Inside  string // for programs in the sandbox
	Outside string // for the runner
}

// Join returns a place in the folder.
func (f Folder) Join(name string) Folder {
	return Folder{filepath.Join(f.Inside, name), filepath.Join(f.Outside, name)}
}

// State creates a private folder for a service. [Sandbox.Reset] leaves it alone.
func (s *Sandbox) State(service string) (Folder, error) {
	root := Folder{Inside: s.dir, Outside: s.dir}
	if s.sealed {
		root.Outside = fmt.Sprintf("/proc/self/fd/%d", s.handle.Fd())
	}
	folder := root.Join(stateDir).Join(service)
	return folder, os.MkdirAll(folder.Outside, 0o755)
}

// FromOutside rewrites the paths of the sandbox's private folder in text, for any program of this user.
func (s *Sandbox) FromOutside(text string) string {
	if !s.sealed {
		return text
	}
	return strings.ReplaceAll(text, s.dir+"/", fmt.Sprintf("/proc/%d/fd/%d/", os.Getpid(), s.handle.Fd()))
}

// Port returns a TCP port for a service: behind a seal the usual one, or the
// next after it; otherwise one that is free on the machine just now.
func (s *Sandbox) Port(usual int) (int, error) {
	if !s.sealed {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return 0, err
		}
		return listener.Addr().(*net.TCPAddr).Port, listener.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for slices.Contains(s.ports, usual) {
		usual++
	}
	s.ports = append(s.ports, usual)
	return usual, nil
}

// Dial connects to an address in the sandbox.
func (s *Sandbox) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	file, err := s.socket(ctx, request{Op: opDial, Network: network, Address: address})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileConn(file)
}

// Listen accepts connections from programs in the sandbox.
func (s *Sandbox) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	file, err := s.socket(ctx, request{Op: opListen, Network: network, Address: address})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileListener(file)
}

func (s *Sandbox) socket(ctx context.Context, req request) (*os.File, error) {
	_, files, err := s.call(ctx, req)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("the sandbox's socket did not arrive; are too many files open?")
	}
	return files[0], nil
}

// Alias makes a host's name stand for a loopback address of its own, inside the seal, and returns that.
func (s *Sandbox) Alias(ctx context.Context, name string) (address string, err error) {
	sum := sha256.Sum256([]byte(name))
	address = fmt.Sprintf("127.%d.%d.%d", sum[0]|1, sum[1], sum[2]&^1)
	_, _, err = s.call(ctx, request{Op: opAlias, Address: address + " " + name})
	return address, err
}

// Usage is what the programs in a sandbox have taken. It is zero where that cannot be told.
type Usage struct {
	CPU    time.Duration
	Memory int64
}

// Usage measures the programs that are running, with the children that they have waited for.
func (s *Sandbox) Usage(ctx context.Context) Usage {
	r, _, _ := s.call(ctx, request{Op: opUsage})
	return r.Usage
}

// Ping returns once the warden has dealt with every earlier request.
func (s *Sandbox) Ping(ctx context.Context) { _, _, _ = s.call(ctx, request{Op: opSignal}) }

// Sweep ends every program but the services, with all that it forked.
func (s *Sandbox) Sweep(ctx context.Context) error {
	_, _, err := s.call(ctx, request{Op: opSweep})
	return err
}

// Reset sweeps, then removes the files and the shared memory that programs
// left. After an error, the sandbox is not fit for another test.
func (s *Sandbox) Reset(ctx context.Context) error {
	_, _, err := s.call(ctx, request{Op: opReset})
	return err
}

// Fresh reports whether the sandbox is known to need no reset: nothing has
// happened in it since a program ended and left nothing behind.
func (s *Sandbox) Fresh() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fresh == s.lastID && s.waiting != nil
}

// Close ends everything in the sandbox, and waits until it has gone.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		if s.handle != nil {
			_ = s.handle.Close()
		}
		_ = s.link.conn.Close()
		_ = s.warden.Wait()
	})
}

// send passes a request to the warden. Unless it returns an error, done is
// called once, with the reply.
func (s *Sandbox) send(req request, files []*os.File, done func(reply, []*os.File)) (uint64, error) {
	s.mu.Lock()
	if s.waiting == nil {
		s.mu.Unlock()
		return 0, ErrGone
	}
	s.lastID++
	req.ID = s.lastID
	s.waiting[req.ID] = done
	s.mu.Unlock()
	if err := s.link.write(req, files); err != nil {
		_ = s.link.conn.Close() // half a message spoils the stream; receive answers all that wait
	}
	return req.ID, nil
}

func (s *Sandbox) call(ctx context.Context, req request) (reply, []*os.File, error) {
	type answer struct {
		reply
		files []*os.File
	}
	answered := make(chan answer, 1)
	if _, err := s.send(req, nil, func(r reply, files []*os.File) { answered <- answer{r, files} }); err != nil {
		return reply{}, nil, err
	}
	select {
	case a := <-answered:
		return a.reply, a.files, a.err()
	case <-ctx.Done():
		return reply{}, nil, context.Cause(ctx)
	}
}

func (s *Sandbox) receive() {
	for {
		var r reply
		files, err := s.link.read(&r)
		if err != nil {
			break
		}
		s.mu.Lock()
		done := s.waiting[r.ID]
		delete(s.waiting, r.ID)
		if r.Fresh {
			s.fresh = r.ID
		}
		s.mu.Unlock()
		done(r, files)
	}
	s.mu.Lock()
	waiting := s.waiting
	s.waiting = nil
	s.mu.Unlock()
	for _, done := range waiting {
		done(reply{Gone: true}, nil)
	}
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
