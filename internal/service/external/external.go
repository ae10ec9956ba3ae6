// Package external lets tests reach one system outside their seal.
//
// Its name and port stay the same inside, so TLS and virtual hosts work. It is not rewound.
package external

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/forward"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/postgres"
	"github.com/seatrial/seatrial/internal/spec"
)

// Kind is the external kind of service.
type Kind struct{}

// Clients returns none.
func (Kind) Clients(*spec.Service) ([]string, error) { return nil, nil }

// Prepare returns an empty template.
func (Kind) Prepare(ctx context.Context, host service.Host, s *spec.Service) (*service.Template, error) {
	return host.Template(ctx, s.Name, "", service.Stateless(spec.External))
}

// New implements [service.Kind].
func (Kind) New(place service.Place, _ *service.Template) (service.Instance, error) {
	inside, err := url.Parse(place.Spec.URL)
	if err != nil {
		return nil, err
	}
	name, port := inside.Hostname(), strconv.Itoa(place.Spec.Port)
	e := &external{Place: place, inside: inside, target: net.JoinHostPort(name, port)}
	if place.Box.Sealed() && (name == "localhost" || net.ParseIP(name) != nil) {
		inside.Host = net.JoinHostPort("127.0.0.1", strconv.Itoa(place.Port))
		e.door = inside.Host
	}
	return e, nil
}

type external struct {
	service.Place
	inside *url.URL
	target string
	door   string // where programs connect, unless they go by its name

	forwarder *forward.Forwarder
	log       command.Log
}

func (e *external) Field(name string) string {
	at := *e.inside
	if name != "url" && at.Port() == "" {
		at.Host = e.target
	}
	return postgres.Field(&at, name)
}

func (e *external) Boot(ctx context.Context) error {
	if !e.Box.Sealed() {
		return nil
	} else if e.door == "" {
		alias, err := e.Box.Alias(ctx, e.inside.Hostname())
		if err != nil {
			return err
		}
		e.door = net.JoinHostPort(alias, strconv.Itoa(e.Spec.Port))
	}
	listener, err := e.Box.Listen(ctx, "tcp", e.door)
	if err != nil {
		return err
	}
	dial := func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", e.target) }
	e.forwarder = forward.Start(listener, dial, func(err error) { _, _ = fmt.Fprintln(&e.log, err) })
	return nil
}

func (e *external) Connect(ctx context.Context) (service.Session, error) {
	return postgres.Connect(ctx, e.Spec.URL)
}

func (e *external) Rewind(context.Context) error {
	e.log.Reset()
	return nil
}

func (e *external) Capture(_ context.Context, files string) (service.Template, error) {
	return service.Stateless(spec.External)(files)
}

func (e *external) Log() []byte { return e.log.Bytes() }

func (e *external) Close() {
	if e.forwarder != nil {
		_ = e.forwarder.Close()
	}
}
