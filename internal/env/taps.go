package env

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/service/standin"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// Wiring is how the environments of a pool differ from a plain one.
type Wiring struct {
	TapAll bool
	Tapped []string // the services whose callers go through taps
	Pruned []string // those that are left out
}

func (w Wiring) taps(service string) bool { return w.TapAll || slices.Contains(w.Tapped, service) }

// Far from the ports of services.
const firstTapPort = 23000

// wire starts the taps that are there whoever calls. Those on the edges start when their callers are told where to connect.
func (e *Environment) wire(ctx context.Context) error {
	if err := e.loadStandIns(); err != nil {
		return err
	}
	for _, s := range e.Services {
		t := tap.Tap{To: s.Name}
		if standIn, ok := s.Instance.(*standin.StandIn); ok {
			t.Responder = standIn
		} else if s.Pruned {
			t.Trip = func() { e.died(s.Service, fmt.Errorf("%s was called, but %w", s.Name, ErrPruned)) }
		} else {
			continue
		}
		t.Addr = s.Field("addr")
		if err := e.Board.Add(t); err != nil {
			return s.Pos.Errorf("%s: %w", s.Name, err)
		}
	}
	if err := e.wireHosts(ctx); err != nil {
		return err
	}
	for edge := range e.seed.tapPorts {
		if s := e.Service(edge.To); s != nil {
			e.tapPort(edge.From, s)
		} else {
			e.proxyFor(edge.From)
		}
	}
	return nil
}

// ErrPruned is the death of a service that was left out, once something calls it.
var ErrPruned = errors.New("it was left out")

func (e *Environment) loadStandIns() error {
	for _, s := range e.Services {
		if standIn, ok := s.Instance.(*standin.StandIn); ok {
			if err := standIn.Load(e.seed.reels[s.Name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Deck returns what plays or records a service, or nil.
func (s *Service) Deck() *standin.Deck {
	if standIn, ok := s.Instance.(*standin.StandIn); ok {
		return standIn.Deck
	}
	return nil
}

// From returns the references as a caller is to see them: with the address of a tap, on each edge that has one.
func (e *Environment) From(caller string) spec.Resolver {
	return func(ref spec.Ref) string {
		value, s := e.Resolve(ref), e.Service(ref.Scope)
		if s == nil || !ref.IsAddress() {
			return value
		}
		switch port := e.tapPort(caller, s); {
		case port == 0:
			return value
		case ref.Name == "port":
			return strconv.Itoa(port)
		default:
			return strings.Replace(value, s.Field("addr"), net.JoinHostPort(s.Field("host"), strconv.Itoa(port)), 1)
		}
	}
}

// tapPort returns 0 for an edge with no tap.
func (e *Environment) tapPort(caller string, s *Service) int {
	// An external service that goes by a name must keep it, and its port.
	if !e.wiring.taps(s.Name) || caller == s.Name || s.port == 0 || s.Field("host") != loopback || !strings.Contains(s.Field("url"), s.Field("addr")) {
		return 0
	}
	t := tap.Tap{From: caller, To: s.Name}
	if standIn, ok := s.Instance.(*standin.StandIn); ok {
		t.Responder = standIn
	} else {
		t.Target = s.Field("addr")
	}
	return e.addTap(s.Service, t)
}

const loopback = "127.0.0.1"

// addTap starts the tap of an edge, once. If it cannot, that is the end of the test.
func (e *Environment) addTap(s *spec.Service, t tap.Tap) int {
	e.wires.Lock()
	defer e.wires.Unlock()
	if port, started := e.tapPorts[t.Edge]; started {
		return port
	}
	port, err := e.Box.Port(cmp.Or(e.seed.tapPorts[t.Edge], firstTapPort+len(e.tapPorts)))
	if t.Addr = net.JoinHostPort(loopback, strconv.Itoa(port)); err == nil {
		err = e.Board.Add(t)
	}
	if err != nil {
		e.died(s, fmt.Errorf("start a tap: %w", err))
		return 0
	}
	e.tapPorts[t.Edge] = port
	return port
}

// Edges returns those that have a tap.
func (e *Environment) Edges() (edges []tap.Edge) {
	e.wires.Lock()
	defer e.wires.Unlock()
	for edge := range e.tapPorts {
		if edge.To != "" {
			edges = append(edges, edge)
		}
	}
	return edges
}

// At returns the service that listens at an address, or nil.
func (e *Environment) At(address string) *Service {
	host, port, _ := net.SplitHostPort(address)
	for _, s := range e.Services {
		if s.port != 0 && port == strconv.Itoa(s.port) && (host == loopback || host == "localhost") {
			return s
		}
	}
	return nil
}

// DialAs connects to an address in the sandbox, through the caller's tap if the service there has one.
func (e *Environment) DialAs(ctx context.Context, caller, address string) (net.Conn, error) {
	if s := e.At(address); s != nil {
		address = e.From(caller)(spec.Ref{Scope: s.Name, Name: "addr"})
	}
	return e.Box.Dial(ctx, "tcp", address)
}

// Misses describes the requests that no stub or recording has matched since the services started.
func (e *Environment) Misses() (problems event.Problems) {
	const shown = 5
	misses := e.Board.Journal().Misses()
	for _, miss := range misses[:min(len(misses), shown)] {
		problem := event.Quoted(miss.Pos.Errorf("%s", miss.Title))[0]
		problem.Note, problem.Detail, problem.Aborts = miss.Note, miss.Detail, miss.Aborts
		problems = append(problems, problem)
	}
	if more := len(misses) - shown; more > 0 {
		problems[shown-1].Detail += "\n\nAnd " + diag.Count(more, "more request") + " like these."
	}
	return problems
}
