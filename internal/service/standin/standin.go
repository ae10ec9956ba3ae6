// Package standin is the services that are stubs and recordings.
//
// They run in the runner, and do not listen themselves: the environment's taps give them their requests.
package standin

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strconv"

	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/stub"
)

// Kind is both the stub and the recording kind of service.
type Kind struct{}

// Clients returns none.
func (Kind) Clients(*spec.Service) ([]string, error) { return nil, nil }

// Prepare returns an empty template.
func (Kind) Prepare(ctx context.Context, host service.Host, s *spec.Service) (*service.Template, error) {
	return host.Template(ctx, s.Name, "", service.Stateless(s.Kind))
}

// New implements [service.Kind].
func (Kind) New(place service.Place, _ *service.Template) (service.Instance, error) {
	return &StandIn{Place: place}, nil
}

// A StandIn is loaded before it is asked anything, and again for each test.
type StandIn struct {
	service.Place
	rules []*stub.Rule

	// One of these is set.
	Stubs *stub.Server
	Deck  *Deck
}

// Field implements [service.Instance].
func (s *StandIn) Field(name string) string {
	const host = "127.0.0.1"
	port := strconv.Itoa(s.Port)
	switch upstream := s.Spec.StandIn.URL; {
	case name == "host":
		return host
	case name == "port":
		return port
	case name == "addr":
		return net.JoinHostPort(host, port)
	case upstream != nil:
		return "http://" + net.JoinHostPort(host, port) + upstream.EscapedPath()
	}
	return "http://" + net.JoinHostPort(host, port)
}

// Load forgets all that it has been asked. No request may be under way. A recording takes the reel of its pool.
func (s *StandIn) Load(opening *Reel) error {
	if s.Spec.Kind == spec.Recorded {
		s.Deck = newDeck(s.Spec.StandIn.URL, opening)
		return nil
	}
	for _, definition := range s.Spec.StandIn.Stubs[len(s.rules):] {
		rule, err := stub.NewRule(definition, s.Resolve)
		if err != nil {
			return err
		}
		s.rules = append(s.rules, rule)
	}
	s.Stubs = stub.NewServer(s.rules)
	return nil
}

// Respond implements [tap.Responder].
func (s *StandIn) Respond(w http.ResponseWriter, r *http.Request) (miss *tap.Miss) {
	if s.Deck != nil {
		miss = s.Deck.Respond(w, r)
	} else {
		miss = s.Stubs.Respond(w, r)
	}
	if miss == nil {
		return nil
	}
	const shown = 200
	request := r.Method + " " + r.RequestURI[:min(len(r.RequestURI), shown)]
	if miss.Pos = cmp.Or(miss.Pos, s.Spec.Pos); miss.Title == "" {
		miss.Title = "no " + s.Spec.Kind + " of " + s.Spec.Name + " matches " + request
	} else {
		miss.Title = request + " to " + s.Spec.Name + ": " + miss.Title
	}
	return miss
}

// Boot has nothing to wait for.
func (s *StandIn) Boot(context.Context) error { return nil }

// Rewind leaves all to [StandIn.Load].
func (s *StandIn) Rewind(context.Context) error { return nil }

// Capture hands what the setup asked on to the tests.
func (s *StandIn) Capture(_ context.Context, files string) (service.Template, error) {
	if s.Deck != nil {
		if err := s.Deck.keepSetup(); err != nil {
			return service.Template{}, err
		}
	}
	return service.Stateless(s.Spec.Kind)(files)
}

// Log returns nothing: the calls are in the journal.
func (s *StandIn) Log() []byte { return nil }

// Close has nothing to free.
func (s *StandIn) Close() {}
