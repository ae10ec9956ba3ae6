package sandbox

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDialAndListenCrossTheSeal(t *testing.T) {
	launcher, err := NewLauncher(nil)
	must(t, err)
	if launcher.Unsealed != "" {
		t.Fatal(launcher.Unsealed)
	}
	// Both take the same port, and each hears only from its own programs.
	for _, word := range []string{"one", "two"} {
		box, err := launcher.Start()
		must(t, err)
		defer box.Close()
		address, err := box.Alias(t.Context(), "same.test")
		must(t, err)
		listener, err := box.Listen(t.Context(), "tcp", address+":80")
		must(t, err)
		defer listener.Close()
		process, err := box.Start(Command{Args: []string{"bash", "-c", "printf " + word + " >/dev/tcp/same.test/80"}, Env: os.Environ(), Dir: "/"}, Stdio{})
		must(t, err)
		if exit, err := process.Wait(); exit.Code != 0 || err != nil {
			t.Fatal(exit, err)
		}
		hears(t, listener, word)

		path := filepath.Join(box.Work(), "socket")
		socket, err := box.Listen(t.Context(), "unix", path)
		must(t, err)
		defer socket.Close()
		for _, target := range []net.Listener{listener, socket} {
			conn, err := box.Dial(t.Context(), target.Addr().Network(), target.Addr().String())
			must(t, err)
			_, err = io.WriteString(conn, word)
			must(t, errors.Join(err, conn.Close()))
			hears(t, target, word)
		}
	}
}

func hears(t *testing.T, listener net.Listener, want string) {
	t.Helper()
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	if got, err := io.ReadAll(conn); string(got) != want || err != nil {
		t.Errorf("want %q, got %q: %v", want, got, err)
	}
}

func TestClosedSandboxSaysSo(t *testing.T) {
	box, err := StartUnsealed()
	must(t, err)
	box.Close()
	if _, err := box.Dial(t.Context(), "unix", filepath.Join(t.TempDir(), "none")); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(box.Work()); err == nil {
		t.Error("its folder is still there")
	}
}
