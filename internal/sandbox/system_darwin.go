package sandbox

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

var errNoNamespaces = &refusal{"macOS has no namespaces"}

func startSealed(*exec.Cmd) error                { return errNoNamespaces }
func seal([]string, *scratch) (string, error)    { return "", errNoNamespaces }
func slackenTimers() func()                      { return func() {} }
func tightenTimers()                             {}
func addHost(_, _ string) error                  { return errNoNamespaces }
func usage() Usage                               { return Usage{} }
func executable() (string, error)                { return os.Executable() }
func lendReadAccess(*syscall.SysProcAttr) func() { return func() {} }

// ipc is never used without a seal.
type ipc struct{ renewed bool }

func (*ipc) watch(string)       {}
func (*ipc) used() bool         { return true }
func (*ipc) renew(string) error { return errNoNamespaces }

var exits = make(chan os.Signal, 1)

// adoptOrphans can only listen for the warden's own children.
func adoptOrphans() { signal.Notify(exits, syscall.SIGCHLD) }

// awaitChild returns once a child may have ended.
func awaitChild() { <-exits }

// killGroups reaches the orphans of programs, which the warden cannot adopt here.
func killGroups(groups []int) {
	for _, group := range groups {
		// An ID that has passed to a process of another session is not ours.
		if session, err := unix.Getsid(group); err != nil || session == os.Getpid() {
			_ = unix.Kill(-group, unix.SIGKILL)
		}
	}
}

func listChildren() ([]int, error) {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var pids []int
	for _, process := range processes {
		if int(process.Eproc.Ppid) == os.Getpid() {
			pids = append(pids, int(process.Proc.P_pid))
		}
	}
	return pids, err
}
