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
	conn *net.UnixConn

	writing sync.Mutex
	out, in bytes.Buffer
	encoder *gob.Encoder
	decoder *gob.Decoder
}

const lengthSize = 4

func newLink(file *os.File) (*link, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn.(*net.UnixConn)}
	l.encoder, l.decoder = gob.NewEncoder(&l.out), gob.NewDecoder(&l.in)
	return l, nil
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
	ours, err := newLink(os.NewFile(uintptr(fds[0]), "sandbox"))
	return ours, os.NewFile(uintptr(fds[1]), "runner"), err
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
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	if _, err := io.CopyN(&l.in, l.conn, int64(binary.LittleEndian.Uint32(length[:]))); err != nil {
		return nil, err
	}
	return files, l.decoder.Decode(message)
}
