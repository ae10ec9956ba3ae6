package tap

import (
	"io"
	"net"
)

type socket struct{ io.ReadWriter }

func (s *socket) attach(conn *net.TCPConn) { s.ReadWriter = conn }

// stream gives use each piece that arrives, until the end.
func (s *socket) stream(buffer []byte, use func([]byte) error) error {
	for {
		n, err := s.Read(buffer)
		if err == io.EOF {
			return nil
		} else if err == nil {
			err = use(buffer[:n])
		}
		if err != nil {
			return err
		}
	}
}
