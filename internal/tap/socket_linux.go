package tap

import (
	"cmp"
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket reads and writes a connection without telling the scheduler. The
// calls never block, and handing the thread over costs more than they do.
type socket struct {
	raw      syscall.RawConn
	in, out  transfer
	receive  func(uintptr) bool
	transmit func(uintptr) bool
}

type transfer struct {
	bytes []byte
	done  int
	errno syscall.Errno
}

func (s *socket) attach(conn *net.TCPConn) {
	if s.raw, _ = conn.SyscallConn(); s.receive == nil {
		s.receive, s.transmit = s.in.receive, s.out.transmit
	}
}

func (t *transfer) call(number, fd, flags uintptr) {
	n, _, errno := unix.RawSyscall6(number, fd, uintptr(unsafe.Pointer(&t.bytes[t.done])), uintptr(len(t.bytes)-t.done), flags, 0, 0)
	if t.errno = errno; errno == 0 {
		t.done += int(n)
	}
}

func (t *transfer) receive(fd uintptr) bool {
	t.call(unix.SYS_RECVFROM, fd, 0)
	return t.errno != unix.EAGAIN
}

func (t *transfer) transmit(fd uintptr) bool {
	for t.errno = 0; t.errno == 0 && t.done < len(t.bytes); {
		t.call(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL)
	}
	return t.errno != unix.EAGAIN
}

func (t *transfer) result(op string, err error) (int, error) {
	if err == nil && t.errno != 0 {
		err = t.errno
	}
	if err != nil {
		return t.done, &net.OpError{Op: op, Err: err}
	}
	return t.done, nil
}

func (s *socket) Read(p []byte) (int, error) {
	s.in = transfer{bytes: p}
	n, err := s.in.result("read", s.raw.Read(s.receive))
	if n == 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	s.out = transfer{bytes: p}
	return s.out.result("write", s.raw.Write(s.transmit))
}

// stream gives use each piece that arrives, until the end.
//
// The kernel says with each piece whether anything is left, even the end, which saves the read that would only find nothing.
func (s *socket) stream(buffer []byte, use func([]byte) error) (err error) {
	var left struct {
		unix.Cmsghdr
		bytes, _ int32
	}
	vector := unix.Iovec{Base: &buffer[0]}
	vector.SetLen(len(buffer))
	header := unix.Msghdr{Iov: &vector, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&left))}
	_ = s.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_INQ, 1) })
	closed := s.raw.Read(func(fd uintptr) bool {
		for left.bytes = 1; left.bytes > 0 && err == nil; {
			header.SetControllen(int(unsafe.Sizeof(left)))
			switch n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&header)), 0); {
			case errno == unix.EAGAIN:
				return false
			case errno != 0:
				err = errno
			case n == 0:
				return true
			default:
				err = use(buffer[:n])
			}
		}
		return err != nil
	})
	return cmp.Or(err, closed)
}
