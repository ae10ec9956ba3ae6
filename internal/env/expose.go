package env

import (
	"context"
	"net"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/forward"
	"github.com/seatrial/seatrial/internal/spec"
)

// outside is the caller, as a tap knows it, of all that comes through the seal.
const outside = "the host"

// Exposed is an environment as programs outside its seal can reach it, on loopback.
type Exposed struct {
	*Environment
	doors map[*Service]*forward.Forwarder
}

// Expose forwards a port of the machine to each service. With samePorts, it is the service's own if that is free.
func (e *Environment) Expose(samePorts bool) (*Exposed, error) {
	x := &Exposed{e, map[*Service]*forward.Forwarder{}}
	for _, s := range e.Services {
		if !e.Box.Sealed() && !e.wiring.TapAll || s.port == 0 || s.Kind == spec.External {
			continue
		}
		var listener net.Listener
		var err error
		if samePorts {
			listener, _ = net.Listen("tcp", s.Field("addr"))
		}
		if listener == nil {
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
		if err != nil {
			x.Close()
			return nil, err
		}
		address := s.Field("addr")
		x.doors[s] = forward.Start(listener, func(ctx context.Context) (net.Conn, error) { return e.DialAs(ctx, outside, address) }, nil)
	}
	return x, nil
}

// Field is a service's field, as it holds outside.
func (x *Exposed) Field(s *Service, name string) string {
	value := s.Field(name)
	switch door := x.doors[s]; {
	case door != nil && name == "port":
		return strconv.Itoa(door.Addr().(*net.TCPAddr).Port)
	case door != nil:
		value = strings.Replace(value, s.Field("addr"), door.Addr().String(), 1)
	case s.Kind == spec.External && name == "url":
		return s.URL
	}
	return x.Box.FromOutside(value)
}

// Close ends the forwarding, and every connection that it carries.
func (x *Exposed) Close() {
	for _, door := range x.doors {
		_ = door.Close()
	}
}
