package sandbox

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// executable still finds this program after its file is replaced or hidden.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// slackenTimers is for starting a warden. Go's monitor thread wakes every
// 20 µs while another is in a system call, and in a warden that would be a
// third of all the context switches of a short test.
func slackenTimers() (restore func()) {
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(5*time.Millisecond), 0, 0, 0)
	return func() {
		tightenTimers()
		runtime.UnlockOSThread()
	}
}

// tightenTimers gives the calling thread, and the programs that it starts, the kernel's usual timers.
func tightenTimers() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(50*time.Microsecond), 0, 0, 0) }

// awaitChild returns once a child has ended, or there is none. It does not reap.
func awaitChild() {
	var info unix.Siginfo
	_ = unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOWAIT, nil)
}

// killGroups has nothing to do where the warden adopts every orphan.
func killGroups([]int) {}

// status is the fields of /proc/PID/stat from the state on.
type status [][]byte

func (s status) number(field int) int {
	const first = 3
	n, _ := strconv.Atoi(string(s[field-first]))
	return n
}

const parentField, userTimeField, pagesField = 4, 14, 24

func listProcesses() (map[int]status, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(-1)
	all := map[int]status{}
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil || pid == os.Getpid() {
			continue
		}
		// The line is "pid (name) state parent …", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + name + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > pagesField {
			all[pid] = fields
		}
	}
	return all, err
}

func listChildren() (pids []int, _ error) {
	all, err := listProcesses()
	for pid, s := range all {
		if s.number(parentField) == os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

func usage() (u Usage) {
	const tick = 10 * time.Millisecond
	all, _ := listProcesses()
	for pid, s := range all {
		for steps := 0; all[pid] != nil && steps < len(all); steps++ {
			pid = all[pid].number(parentField)
		}
		if pid != os.Getpid() {
			continue
		}
		for i := range 4 { // in user and system mode, its own and its children's
			u.CPU += time.Duration(s.number(userTimeField+i)) * tick
		}
		u.Memory += int64(s.number(pagesField) * os.Getpagesize())
	}
	return u
}

// lendReadAccess lets the next program read all that root can, although it
// runs as another user: its own installation may be under /root. The returned
// function ends the loan.
func lendReadAccess(attr *syscall.SysProcAttr) (end func()) {
	// Without this bit, access(2) judges by the user alone.
	const noSetuidFixup = 1 << 2
	for _, capability := range []uintptr{unix.CAP_DAC_READ_SEARCH, unix.CAP_DAC_OVERRIDE} {
		held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0)
		if held == 1 && unix.Prctl(unix.PR_SET_SECUREBITS, noSetuidFixup, 0, 0, 0) == nil {
			attr.AmbientCaps = []uintptr{capability}
			return func() { _ = unix.Prctl(unix.PR_SET_SECUREBITS, 0, 0, 0, 0) }
		}
	}
	return func() {}
}
