package sandbox

import (
	"context"
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// Attempts notes each try at a connection inside a seal, which is the only way to know of one that is refused.
type Attempts struct{ socket *os.File }

// WatchAttempts fails where there is no seal.
func (s *Sandbox) WatchAttempts(ctx context.Context) (*Attempts, error) {
	if !s.sealed {
		return nil, os.ErrPermission
	}
	socket, err := s.socket(ctx, request{Op: opAttempts})
	return &Attempts{socket}, err
}

// openAttempts returns a socket that gets the start of each packet that opens a TCP connection.
func openAttempts() (*os.File, error) {
	const flagsAt, syn, ack, kept = 13, 0x02, 0x10, 64
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.IPPROTO_TCP)
	if err != nil {
		return nil, err
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH},
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_IND, K: flagsAt},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: syn | ack},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: kept},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	return os.NewFile(uintptr(fd), "attempts"), unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
}

// Close returns the port of each attempt, as many as the kernel has kept.
func (a *Attempts) Close() (ports []int) {
	defer a.socket.Close()
	var packet [128]byte
	for fd := int(a.socket.Fd()); ; {
		n, _, err := unix.Recvfrom(fd, packet[:], unix.MSG_DONTWAIT)
		if err != nil {
			return ports
		} else if tcp := int(packet[0]&0x0f) * 4; tcp+4 <= n {
			ports = append(ports, int(binary.BigEndian.Uint16(packet[tcp+2:])))
		}
	}
}
