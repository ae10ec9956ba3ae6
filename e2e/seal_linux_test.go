package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A mode is one way in which sandboxes are made.
type mode struct {
	name   string
	sealed bool
	apply  func(*testing.T, *exec.Cmd)
}

func modes() []mode {
	unsealed := func(_ *testing.T, cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "SEATRIAL_UNSEALED=1") }
	all := []mode{{"sealed", true, func(*testing.T, *exec.Cmd) {}}, {"unsealed", false, unsealed}}
	if os.Geteuid() != 0 {
		return all
	}
	asUser := func(_ *testing.T, cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		// Another Postgres than the system's may be where this user cannot go.
		cmd.Env = append(cmd.Env, "SEATRIAL_CACHE="+filepath.Join(cmd.Dir, ".cache"), "SEATRIAL_POSTGRES=")
	}
	// As in a container, root lacks the capability to make namespaces.
	refused := func(t *testing.T, cmd *exec.Cmd) {
		setpriv, err := exec.LookPath("setpriv")
		must(t, err)
		cmd.Path, cmd.Args = setpriv, append([]string{"setpriv", "--bounding-set=-sys_admin"}, cmd.Args...)
	}
	return append(all, mode{"as a user", true, asUser}, mode{"refused", false, refused})
}

func (m mode) seatrial(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := seatrial(dir, args...)
	m.apply(t, cmd)
	return cmd
}

func TestEachMode(t *testing.T) {
	for _, m := range modes() {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			defer listener.Close()
			reach := map[bool]int{true: 1, false: 0}[m.sealed]
			dir := project(t, fmt.Sprintf(`
-- seatrial.yaml --
services: {db: {postgres: {user: app}}, lite: {sqlite: {}}}
-- good.trial.yaml --
steps:
  - run: [bash, -c, "exec 3<>/dev/tcp/127.0.0.1/%d"]
    expect: {exit: %d}
  - run: [psql, "${db.url}", -c, "create table t as select 1 as n"]
  - {sql: "create table t (n)", on: lite}
  - run: for dir in "$HOME" "$TMPDIR" ${dir.work}; do mkdir "$dir/d" "$dir/d/e" && chmod 0 "$dir/d" || exit; done
-- bad.trial.yaml --
steps:
  - {sql: "create table t as select 'evidence' as n", on: db}
  - run: exit 1
`, listener.Addr().(*net.TCPAddr).Port, reach))
			output := exits(t, 1, m.seatrial(t, dir, "test", "--repeat", "4", "-j", "1"))
			contains(t, output, "\n4 passed, 4 failed\n")
			if strings.Contains(output, "\nunsealed: ") == m.sealed {
				t.Errorf("the report is wrong about the seal:\n%s", output)
			}
			contains(t, exits(t, 0, m.seatrial(t, dir, "inspect", "bad.trial.yaml", "--on", "db", "-c", "table t")), "evidence")
			exits(t, 3*(1-reach), m.seatrial(t, dir, "test", "--sealed", "good.trial.yaml"))
		})
	}
}

func TestSealLeavesNothingForTheNextTest(t *testing.T) {
	t.Parallel()
	secret := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(secret, nil, 0o644))
	for _, m := range slices.DeleteFunc(modes(), func(m mode) bool { return !m.sealed }) {
		// Each leaves one kind of thing, so that none is cleaned up for the sake of another.
		for _, script := range []string{
			"mkdir /tmp/left", "mkdir /dev/shm/left", "mkdir /run/left", "mkdir /var/tmp/left", "mkdir ../left", "mkdir ${dir.work}left",
			`test -z "$(ipcs -m | grep 0x)" && ipcmk -M 4096`,
			`test -z "$(ipcs -s | grep 0x)" && ipcmk -S 1`,
			`test -z "$(ipcs -q | grep 0x)" && ipcmk -Q`,
			`! grep -q sleep /proc/[0-9]*/comm && (setsid sleep 600 >/dev/null 2>&1 &)`,
			`test -w /tmp && chmod 555 /tmp`,
			`test ! -e ` + secret + ` && test "$(cat /proc/self/timerslack_ns)" = 50000`,
		} {
			dir := project(t, fmt.Sprintf("-- a.trial.yaml --\nsteps: [{run: %q}]\n", script))
			contains(t, exits(t, 0, m.seatrial(t, dir, "test", "-j", "1", "--repeat", "6")), "\n6 passed\n")
		}
	}
}

func TestFixedPortsTakeTurnsWithoutASeal(t *testing.T) {
	t.Parallel()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	dir := project(t, fmt.Sprintf(`
-- seatrial.yaml --
services: {api: {run: [app, -addr, %q], port: %d}}
-- a.trial.yaml --
tests:
  - steps: &fresh [{http: "GET ${api.url}/count", expect: {body: "1"}}]
  - {services: {db: {sqlite: {}}}, steps: *fresh}
`, free.Addr(), free.Addr().(*net.TCPAddr).Port))
	unsealed := modes()[1]
	contains(t, exits(t, 3, unsealed.seatrial(t, dir, "test")), "is in use on this machine")
	must(t, free.Close())
	contains(t, exits(t, 0, unsealed.seatrial(t, dir, "test", "-j", "4", "--repeat", "5")), "\n10 passed\n")
}

// descendants returns the processes under pid.
func descendants(pid string) (found []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			found = append(append(found, child), descendants(child)...)
		}
	}
	return found
}

func isRunning(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

// unheld lists the shared memory that no process has. What one does have belongs to some other Postgres on the machine.
func unheld() (things []string) {
	segments, _ := os.ReadFile("/proc/sysvipc/shm")
	for line := range strings.Lines(string(segments)) {
		const id, attached = 1, 6
		if fields := strings.Fields(line); fields[attached] == "0" {
			things = append(things, "segment "+fields[id])
		}
	}
	files, _ := filepath.Glob("/dev/shm/PostgreSQL*")
	lists, _ := filepath.Glob("/proc/[0-9]*/maps")
	for _, list := range lists {
		mapped, _ := os.ReadFile(list)
		files = slices.DeleteFunc(files, func(file string) bool { return bytes.Contains(mapped, []byte(file+"\n")) })
	}
	return append(things, files...)
}

func TestKillLeavesNothing(t *testing.T) {
	for _, m := range modes() {
		t.Run(m.name, func(t *testing.T) {
			dir := project(t, `
-- tmp/.keep --
-- a.trial.yaml --
services: {db: {postgres: {}}}
steps:
  - run: |
      trap '' TERM HUP
      setsid sleep 600 &
      psql ${db.url} -c 'select pg_sleep(600)' &
      sleep 0.2; touch started; wait
`)
			must(t, os.Chmod(filepath.Join(dir, "tmp"), 0o777))
			cmd := m.seatrial(t, dir, "test")
			cmd.Env = append(cmd.Env, "TMPDIR="+filepath.Join(dir, "tmp"))
			places := func() string {
				mounts, _ := os.ReadFile("/proc/self/mountinfo")
				scratch, _ := filepath.Glob(dir + "/tmp/seatrial*")
				return fmt.Sprint(string(mounts), scratch)
			}
			before, memory := places(), unheld()
			must(t, cmd.Start())
			eventually(t, "the test starts", func() bool { return exists(filepath.Join(dir, "started")) })
			processes := descendants(strconv.Itoa(cmd.Process.Pid))
			if len(processes) < 8 {
				t.Errorf("found only %d processes of the run", len(processes))
			}
			must(t, cmd.Process.Kill())
			_ = cmd.Wait()
			eventually(t, "every process ends", func() bool { return !slices.ContainsFunc(processes, isRunning) })
			if after := places(); after != before {
				t.Errorf("before:\n%s\nafter:\n%s", before, after)
			}
			if left := slices.DeleteFunc(unheld(), func(thing string) bool { return slices.Contains(memory, thing) }); len(left) > 0 {
				t.Errorf("the run left shared memory: %v", left)
			}
		})
	}
}
