package tap

import (
	"context"
	"errors"
	"net"
	"time"
)

// door is a tap's listener during one shift. Its methods need the board's lock.
type door struct {
	Tap
	*shift
	listener net.Listener // nil while it refuses connections
}

func (s *shift) listen(tap Tap) error {
	d := &door{Tap: tap, shift: s}
	if s.doors = append(s.doors, d); s.refuses != nil && s.refuses(d.Edge) {
		return nil
	}
	return d.open()
}

func (d *door) open() error {
	if d.listener != nil {
		return nil
	}
	listener, err := d.network.Listen(d.ctx, "tcp", d.Addr)
	if err != nil {
		return err
	}
	d.listener = listener
	d.work.Go(func() {
		for {
			switch conn, err := listener.Accept(); {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(10 * time.Millisecond) // until a descriptor is free
			default:
				d.work.Go(func() { d.admit(conn.(*net.TCPConn)) })
			}
		}
	})
	return nil
}

func (d *door) shut() {
	if d.listener != nil {
		_ = d.listener.Close()
		d.listener = nil
	}
}

func (d *door) admit(conn *net.TCPConn) {
	defer conn.Close()
	defer context.AfterFunc(d.ctx, func() { reset(conn) })()
	if d.Hosts == nil {
		d.journal.reach(d.Edge)
	}
	switch {
	case d.Trip != nil:
		d.Trip()
		reset(conn)
	case d.Hosts != nil:
		d.serve(conn, "", d.proxy(conn))
	case d.Responder != nil && d.TLS:
		host, _, _ := net.SplitHostPort(d.Addr)
		d.serve(conn, host, d.observe(d.Edge, conn, d.Responder))
	case d.Responder != nil:
		d.serve(conn, "", d.observe(d.Edge, conn, d.Responder))
	default:
		d.relay(conn)
	}
}

// reset ends a connection so that the other side sees an error, not an end.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}
