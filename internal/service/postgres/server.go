package postgres

import (
	"bytes"
	"cmp"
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

	died func(error)

	service.Daemon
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
func newServer(place service.Place, t *service.Template) (_ *server, err error) {
	box := place.Box
	s := &server{Template: t, box: box, port: place.Port, died: place.Died, Title: "the Postgres server"}
	if s.state, err = box.State(t.Name); err != nil {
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
		if err := s.launch(); err != nil {
			return err
		}
		err := s.awaitReady(ctx)
		// Without a seal, another program may take the port first.
		if err == nil || s.box.Sealed() || attempt == 5 || !bytes.Contains(s.Log(), []byte("could not bind")) {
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
	return s.Launch(s.box, c)
}

func (s *server) awaitReady(ctx context.Context) error {
	for pause := 200 * time.Microsecond; ctx.Err() == nil; pause += pause / 20 {
		if status, _ := os.ReadFile(s.data().Join("postmaster.pid").Outside); bytes.Contains(status, []byte("\nready")) {
			s.Watch(s.died)
			return nil
		}
		if err := s.Err(); err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("waiting for Postgres to start: %w\n%s", context.Cause(ctx), s.Output.Last())
}

// stop ends the server: with SIGINT cleanly, and with SIGQUIT at once.
func (s *server) stop(signal syscall.Signal) error {
	s.dropAdmin()
	return s.Halt(signal, stopTime)
}

func (s *server) Stop() error { return s.stop(syscall.SIGINT) }

func (s *server) Kill() { _ = s.stop(syscall.SIGQUIT) }

func (s *server) Start(ctx context.Context) error { return s.start(ctx) }

func (s *server) Boot(ctx context.Context) error {
	if err := s.clone(s.Image); err != nil {
		return err
	}
	return s.startFresh(ctx)
}

func (s *server) Save(patch io.Writer) error {
	// After a crash, the files are still worth keeping: Postgres recovers from them.
	_ = s.stop(syscall.SIGINT)
	return s.files.WritePatch(patch)
}

func (s *server) Close() {
	s.dropAdmin()
	s.files.Close()
}

func (s *server) Field(name string) string {
	return Field(&url.URL{
		Scheme: "postgresql", User: url.UserPassword(s.User, s.password()), Host: net.JoinHostPort(host, strconv.Itoa(s.port)),
		Path: "/" + s.Database, RawPath: "/" + url.PathEscape(s.Database), RawQuery: "sslmode=disable",
	}, name)
}

// password is the same everywhere behind a seal, so that output which holds it is too.
func (s *server) password() string {
	if s.box.Sealed() {
		return superuser
	}
	return s.Password
}

func (s *server) Revive(ctx context.Context, patch io.Reader) error {
	if err := s.clone(s.Image); err != nil {
		return err
	}
	// A crash leaves the folder locked.
	if err := errors.Join(s.files.ApplyPatch(patch), os.RemoveAll(s.data().Join("postmaster.pid").Outside)); err != nil {
		return err
	}
	return s.start(ctx)
}

func (s *server) Capture(ctx context.Context, files string) (service.Template, error) {
	// The template that this server came from is shared.
	s.Template = new(*s.Template)
	s.dropAdmin()
	if !s.Running() {
		if err := s.start(ctx); err != nil {
			return *s.Template, err
		}
	}
	if err := cmp.Or(s.finish(ctx), s.Stop()); err != nil {
		return *s.Template, err
	}
	return *s.Template, service.CopyFiles(s.data().Outside, files, false)
}
