package env

import (
	"net"
	"net/url"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/service/broker"
	"github.com/seatrial/seatrial/internal/spec"
)

// Broker returns how the runner reaches a service that is a bus.
func (e *Environment) Broker(name string) bus.Broker {
	s := e.Service(name)
	if address, err := url.Parse(s.URL); err == nil && s.Kind == spec.External {
		return bus.Broker{Kind: s.Bus.Kind, URL: address, Dial: new(net.Dialer).DialContext}
	}
	return bus.At(s.Bus.Kind, s.Field("addr"), e.Box.Dial)
}

// Journal returns what a broker of Seatrial's own has carried, or nil for any other service.
func (s *Service) Journal() *bus.Journal {
	if own, ok := s.Instance.(*broker.Broker); ok {
		return &own.Journal
	}
	return nil
}
