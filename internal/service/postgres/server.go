package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/snapshot"
)

const (
	superuser = "postgres"
	host      = "127.0.0.1"
	usualPort = 5432
	startTime = time.Minute
	stopTime  = 30 * time.Second
)

// server is one Postgres, with a data folder of its own.
type server struct {
	*service.Template
	box   *sandbox.Sandbox
	state sandbox.Folder
	files *snapshot.Copy
	port  int

	process *sandbox.Process
	log     command.Log
	logged  chan struct{} // closed once the process and its children have gone
	rewinder
}

// account is who runs the server if that cannot be the runner: Postgres refuses to be root.
var account = sync.OnceValue(func() *sandbox.User {
	if os.Geteuid() != 0 {
		return nil
	}
	const nobody = 65534
	found, err := user.Lookup(superuser)
	if err != nil {
		return &sandbox.User{UID: nobody, GID: nobody}
	}
	uid, _ := strconv.Atoi(found.Uid)
	gid, _ := strconv.Atoi(found.Gid)
	return &sandbox.User{UID: uid, GID: gid}
})

// newServer prepares a place for a server, but no data.
func newServer(box *sandbox.Sandbox, t *service.Template) (_ *server, err error) {
	s := &server{Template: t, box: box}
	if s.state, err = box.State(t.Name); err != nil {
		return nil, err
	}
	if s.port, err = box.Port(usualPort); err != nil {
		return nil, err
	}
	if owner := account(); owner != nil {
		if err := os.Chown(s.state.Outside, owner.UID, owner.GID); err != nil {
			return nil, err
		}
	}
	// Without a seal, the other users of the machine can reach the port.
	method := "password"
	if box.Sealed() {
		method = "trust"
	}
	rules := fmt.Sprintf("host all all all %s\nhost replication all all %[1]s\n", method)
	return s, os.WriteFile(s.rules().Outside, []byte(rules), 0o644)
}

func (s *server) data() sandbox.Folder  { return s.state.Join("data") }
func (s *server) rules() sandbox.Folder { return s.state.Join("hba.conf") }

func (s *server) clone(image *snapshot.Image) (err error) {
	options := snapshot.Options{TrustTimes: true}
	if s.LogsHints {
		options.TrustHeaders = s.isLogged
	}
	if owner := account(); owner != nil {
		options.Chown, options.UID, options.GID = true, owner.UID, owner.GID
	}
	s.files, err = image.Clone(s.data().Outside, options)
	return err
}

func (s *server) command(program string, args ...string) sandbox.Command {
	return sandbox.Command{
		Args: append([]string{filepath.Join(s.Bin, program)}, args...),
		Env:  []string{"PATH=" + s.Bin + ":/usr/bin:/bin", "TZ=UTC", "LC_ALL=C"},
		Dir:  s.state.Inside,
		User: account(),
	}
}

// start returns once the server takes connections.
func (s *server) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTime, diag.Timeout(startTime))
	defer cancel()
	for attempt := 0; ; attempt++ {
		s.log.Reset()
		if err := s.launch(); err != nil {
			return err
		}
		err := s.awaitReady(ctx)
		// Without a seal, another program may take the port first.
		if err == nil || s.box.Sealed() || attempt == 5 || !bytes.Contains(s.log.Bytes(), []byte("could not bind")) {
			return err
		}
		if s.port, err = s.box.Port(usualPort); err != nil {
			return err
		}
	}
}

func (s *server) launch() error {
	addresses := host
	if s.box.Sealed() {
		addresses += ",::1"
	}
	c := s.command("postgres", "-D", s.data().Inside, "-h", addresses, "-p", strconv.Itoa(s.port), "-k", "", "-c", "hba_file="+s.rules().Inside)
	c.Service = syscall.SIGQUIT
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		defer ours.Close()
		_, _ = io.Copy(&s.log, ours)
	}()
	s.logged = logged
	s.process, err = s.box.Start(c, sandbox.Stdio{Out: theirs, Err: theirs})
	return err
}

func (s *server) awaitReady(ctx context.Context) error {
	for pause := 200 * time.Microsecond; ctx.Err() == nil; pause += pause / 20 {
		if status, _ := os.ReadFile(s.data().Join("postmaster.pid").Outside); bytes.Contains(status, []byte("\nready")) {
			s.log.Reset()
			return nil
		}
		if err := s.Err(); err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("waiting for Postgres to start: %w\n%s", context.Cause(ctx), s.log.Last())
}

// stop ends the server: with SIGINT cleanly, and with SIGQUIT at once.
func (s *server) stop(signal syscall.Signal) error {
	s.dropAdmin()
	command.Stop(s.process, signal, stopTime)
	exit, err := s.process.Wait()
	if err == nil && exit.Signal != 0 {
		// Its children may outlive it, and go on writing.
		err = fmt.Errorf("the server %s", exit)
	}
	return errors.Join(err, s.awaitLog())
}

func (s *server) awaitLog() error {
	select {
	case <-s.logged:
		return nil
	case <-time.After(time.Second):
		return errors.New("a process of the server is still running")
	}
}

func (s *server) Err() error {
	if !s.process.Ended() {
		return nil
	}
	exit, err := s.process.Wait()
	if err != nil {
		return err
	}
	_ = s.awaitLog()
	return fmt.Errorf("the Postgres server %s\n%s", exit, s.log.Last())
}

func (s *server) Log() []byte { return s.log.Bytes() }

func (s *server) Save(patch io.Writer) error {
	// After a crash, the files are still worth keeping: Postgres recovers from them.
	_ = s.stop(syscall.SIGINT)
	return s.files.WritePatch(patch)
}

func (s *server) Close() {
	s.dropAdmin()
	if s.files != nil {
		s.files.Close()
	}
}

func (s *server) Field(name string) string {
	addr := net.JoinHostPort(host, strconv.Itoa(s.port))
	switch name {
	case "host":
		return host
	case "port":
		return strconv.Itoa(s.port)
	case "addr":
		return addr
	case "user":
		return s.User
	case "password":
		return s.password()
	case "database":
		return s.Database
	case "jdbc":
		query := url.Values{"user": {s.User}, "password": {s.password()}, "sslmode": {"disable"}}
		return "jdbc:postgresql://" + addr + "/" + url.QueryEscape(s.Database) + "?" + query.Encode()
	}
	return "postgresql://" + url.UserPassword(s.User, s.password()).String() + "@" + addr + "/" + url.PathEscape(s.Database) + "?sslmode=disable"
}

// password is the same everywhere behind a seal, so that output which holds it is too.
func (s *server) password() string {
	if s.box.Sealed() {
		return superuser
	}
	return s.Password
}

// startKept starts a server from a failed test's files, which a crash may have left locked.
func (s *server) startKept(ctx context.Context) error {
	if err := os.RemoveAll(s.data().Join("postmaster.pid").Outside); err != nil {
		return err
	}
	return s.start(ctx)
}
