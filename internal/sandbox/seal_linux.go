package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const sealedDir = "/run/seatrial"

// The warden needs these to build the seal. Programs do not get them, so no
// test can change the mounts or the network that the next one finds.
var sealCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}

func startSealed(warden *exec.Cmd) error {
	attr := warden.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWIPC
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = append([]uintptr{unix.CAP_NET_RAW}, sealCapabilities...) // for [Attempts]
	}
	return asRefusal(warden.Start())
}

func asRefusal(err error) error {
	for _, errno := range []unix.Errno{unix.EPERM, unix.EACCES, unix.ENOSPC, unix.EINVAL, unix.ENOSYS, unix.EUSERS} {
		if errors.Is(err, errno) {
			return &refusal{"this system refuses namespaces (" + errno.Error() + ")"}
		}
	}
	return err
}

// seal furnishes the warden's new namespaces, and returns its private folder.
func seal(visible []string, scratch *scratch) (string, error) {
	// A system may grant the namespaces, and then deny their use.
	for _, step := range []func() error{mountProc, raiseLoopback} {
		if err := step(); err != nil {
			return "", asRefusal(err)
		}
	}
	if err := mountPrivateDirs(visible, scratch); err != nil {
		return "", err
	}
	scratch.keep = append(scratch.keep, sealedDir)
	if err := os.Mkdir(sealedDir, 0o755); err != nil {
		return "", err
	}
	if os.Geteuid() == 0 {
		for _, capability := range sealCapabilities {
			if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
				return "", asRefusal(err)
			}
		}
	}
	return sealedDir, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mount %s: %w", target, err)
	}
	return nil
}

func mountProc() error {
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}

func mountPrivateDirs(visible []string, scratch *scratch) error {
	// Hold on to the visible paths before they are covered.
	sources := make([]*os.File, len(visible))
	for i, path := range visible {
		source, err := os.OpenFile(path, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		defer source.Close()
		sources[i] = source
	}
	for _, dir := range privateDirs {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || slices.Contains(visible, dir) {
			continue
		}
		if err := mount("seatrial", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
			return err
		}
		if err := scratch.add(dir); err != nil {
			return err
		}
	}
	for i, path := range visible {
		if err := bind(sources[i], path); err != nil {
			return err
		}
		scratch.keep = append(scratch.keep, path)
	}
	return nil
}

func bind(source *os.File, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil // nothing covers it
	}
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(path, 0o755)
	} else {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
	}
	if err != nil {
		return err
	}
	return mount(fmt.Sprintf("/proc/self/fd/%d", source.Fd()), path, "", unix.MS_BIND|unix.MS_REC, "")
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	up, _ := unix.NewIfreq("lo")
	up.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	// With no address but 127.0.0.1, AI_ADDRCONFIG look-ups fail even for that one.
	second, _ := unix.NewIfreq("lo:1")
	_ = second.SetInet4Addr([]byte{127, 0, 0, 2})
	if err := errors.Join(unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, up), unix.IoctlIfreq(fd, unix.SIOCSIFADDR, second)); err != nil {
		return err
	}
	// Any port may be bound, and none stays in TIME_WAIT for the next test to trip over.
	for _, setting := range []string{"ip_unprivileged_port_start", "tcp_max_tw_buckets"} {
		if err := os.WriteFile("/proc/sys/net/ipv4/"+setting, []byte("0"), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// addHost covers /etc/hosts with a copy that has one more line.
func addHost(dir, line string) error {
	const hosts = "/etc/hosts"
	before, err := os.ReadFile(hosts)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".hosts")
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n" + string(before))
	return errors.Join(err, file.Chmod(0o644), file.Close(), mount(file.Name(), hosts, "", unix.MS_BIND, ""))
}
