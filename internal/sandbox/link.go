package sandbox

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

type op uint8

const (
	opSetUp op = iota
	opStart
	opSignal
	opDial
	opListen
	opSweep
	opReset
	opUsage
	opAlias
	opAttempts
)

// request goes from the runner to the warden. Each gets one reply.
type request struct {
	ID uint64
	Op op

	Sealed  bool
	Visible []string
	Temp    string

	Command Command
	Stdio   [3]bool // which standard files come with it

	Process uint64
	Group   int // signal this group instead, whose first process has ended
	Signal  syscall.Signal

	Network, Address string
}

type reply struct {
	ID      uint64
	Error   string
	Refused bool
	Gone    bool
	Dir     string
	Exit    Exit
	Group   int
	Usage   Usage
	Fresh   bool // with this program's end, there is nothing to reset
}

func (r reply) err() error {
	switch {
	case r.Gone:
		return ErrGone
	case r.Refused:
		return &refusal{r.Error}
	case r.Error != "":
		return errors.New(r.Error)
	}
	return nil
}

// link carries messages, each with up to three open files, over a stream
// socket: macOS has no other reliable kind. A message is its length, then gob.
type link struct {
	conn socket

	writing sync.Mutex
	out, in bytes.Buffer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

const lengthSize = 4

// socket is the part of [net.UnixConn] that a link needs.
type socket interface {
	io.ReadWriteCloser
	ReadMsgUnix(p, rights []byte) (n, rightsSize, flags int, from *net.UnixAddr, err error)
	WriteMsgUnix(p, rights []byte, to *net.UnixAddr) (n, rightsSize int, err error)
}

// blockingSocket wakes the warden's one thread directly. Through the poller, each request would wake two.
type blockingSocket struct{ *os.File }

func (s blockingSocket) ReadMsgUnix(p, rights []byte) (n, rightsSize, flags int, _ *net.UnixAddr, err error) {
	for err = unix.EINTR; err == unix.EINTR; {
		n, rightsSize, flags, _, err = unix.Recvmsg(int(s.Fd()), p, rights, 0)
	}
	return n, rightsSize, flags, nil, err
}

func (s blockingSocket) WriteMsgUnix(p, rights []byte, _ *net.UnixAddr) (n, _ int, err error) {
	for err = unix.EINTR; err == unix.EINTR; {
		n, err = unix.SendmsgN(int(s.Fd()), p, rights, nil, 0)
	}
	return n, 0, err
}

func newLink(conn socket) *link {
	l := &link{conn: conn}
	l.encoder, l.decoder = gob.NewEncoder(&l.out), gob.NewDecoder(&l.in)
	return l
}

func newLinkPair() (*link, *os.File, error) {
	// Were the runner's end to leak into another child, its death would go unnoticed.
	syscall.ForkLock.RLock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "runner")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return newLink(conn.(*net.UnixConn)), theirs, nil
}

func (l *link) write(message any, files []*os.File) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.out.Reset()
	l.out.Write(make([]byte, lengthSize))
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	frame := l.out.Bytes()
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	n, _, err := l.conn.WriteMsgUnix(frame, rights, nil)
	runtime.KeepAlive(files)
	if err == nil && n < len(frame) {
		_, err = l.conn.Write(frame[n:])
	}
	return err
}

func (l *link) read(message any) ([]*os.File, error) {
	var length [lengthSize]byte
	rights := make([]byte, unix.CmsgSpace(3*4))
	n, rightsSize, _, _, err := l.conn.ReadMsgUnix(length[:], rights)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(l.conn, length[n:]); err != nil {
		return nil, err
	}
	var files []*os.File
	controls, _ := unix.ParseSocketControlMessage(rights[:rightsSize])
	for _, control := range controls {
		fds, _ := unix.ParseUnixRights(&control)
		for _, fd := range fds {
			unix.CloseOnExec(fd)
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	size := int(binary.LittleEndian.Uint32(length[:]))
	l.in.Grow(size)
	body := l.in.AvailableBuffer()[:size]
	if _, err := io.ReadFull(l.conn, body); err != nil {
		return nil, err
	}
	l.in.Write(body)
	return files, l.decoder.Decode(message)
}
