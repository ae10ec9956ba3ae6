package sandbox

import (
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ipc is the IPC namespace of programs. A new one costs a tenth of a fork, so it is kept while it is empty.
type ipc struct {
	queues    *os.File // the folder of its POSIX message queues, or nil
	emptySize int64
	renewed   bool // only the thread that starts programs is in it
}

// watch gets hold of the namespace's queues, by way of a mount that programs never see.
func (c *ipc) watch(dir string) {
	if c.queues != nil {
		_ = c.queues.Close()
		c.queues = nil
	}
	path := filepath.Join(dir, ".queues")
	defer os.Remove(path)
	if os.Mkdir(path, 0o700) != nil || mount("mqueue", path, "mqueue", 0, "") != nil {
		return
	}
	defer unix.Unmount(path, unix.MNT_DETACH) //nolint:errcheck // at worst, it stays in view
	if c.queues, _ = os.Open(path); c.queues != nil {
		c.emptySize = c.queuesSize()
	}
}

func (c *ipc) queuesSize() int64 {
	var stat unix.Stat_t
	_ = unix.Fstat(int(c.queues.Fd()), &stat)
	return stat.Size
}

// used reports whether the namespace may hold anything.
func (c *ipc) used() bool { return c.queues == nil || c.queuesSize() != c.emptySize || holdsSystemV() }

// holdsSystemV counts segments, semaphores and queues in the calling thread's namespace.
func holdsSystemV() bool {
	const shmInfo, semInfo, msgInfo = 14, 19, 12
	var shm, sem, msg [16]int32
	_, _, shmErr := unix.RawSyscall(unix.SYS_SHMCTL, 0, shmInfo, uintptr(unsafe.Pointer(&shm)))
	_, _, semErr := unix.RawSyscall6(unix.SYS_SEMCTL, 0, 0, semInfo, uintptr(unsafe.Pointer(&sem)), 0, 0)
	_, _, msgErr := unix.RawSyscall(unix.SYS_MSGCTL, 0, msgInfo, uintptr(unsafe.Pointer(&msg)))
	const usedIDs, semaphoreSets, messageQueues = 0, 7, 0 // in struct shm_info, seminfo and msginfo
	return shmErr|semErr|msgErr != 0 || shm[usedIDs]|sem[semaphoreSets]|msg[messageQueues] != 0
}

// renew gives later programs an empty namespace. Services keep theirs.
func (c *ipc) renew(dir string) error {
	if err := unix.Unshare(unix.CLONE_NEWIPC); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	c.renewed = true
	c.watch(dir)
	return nil
}
