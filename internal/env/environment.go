// Package env lends tests their environments: a sandbox, with its services running.
//
// Tests with the same services share a pool. An environment that comes back
// is rewound in the background, and one that cannot be is replaced, so a test
// never sees what another did.
package env

import (
	"context"
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/broker"
	"github.com/seatrial/seatrial/internal/service/external"
	"github.com/seatrial/seatrial/internal/service/postgres"
	"github.com/seatrial/seatrial/internal/service/process"
	"github.com/seatrial/seatrial/internal/service/sqlite"
	"github.com/seatrial/seatrial/internal/service/standin"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

var kinds = map[string]service.Kind{
	spec.Postgres: postgres.Kind{},
	spec.SQLite:   sqlite.Kind{},
	spec.Process:  process.Kind{},
	spec.External: external.Kind{},
	spec.Stub:     standin.Kind{},
	spec.Recorded: standin.Kind{},
	spec.NATS:     broker.Kind{},
	spec.Kafka:    broker.Kind{},
	spec.MQTT:     broker.Kind{},
}

// An Environment serves one test at a time.
type Environment struct {
	Box      *sandbox.Sandbox
	Board    *tap.Board
	Environ  []string // of commands
	Services []*Service
	Timeline []event.ServiceBoot
	Saved    Saved // by the setup, and by the current test

	seed *seed
	bin  string
	pool *pool
	loan

	wiring   Wiring
	hosts    []tap.Host
	trust    string // the file of authorities, if a stand-in speaks TLS
	roots    *x509.CertPool
	wires    sync.Mutex
	tapPorts map[tap.Edge]int

	mu    sync.Mutex
	alive context.Context // ends, with a [*Death], when a service does
	die   context.CancelCauseFunc
}

// Saved is the variables that steps have saved, each as JSON.
type Saved map[string]string

// Service is a running service.
type Service struct {
	*spec.Service
	service.Instance
	Template *service.Template
	Pruned   bool // it has an address, but was never started

	port     int
	version  string // of its program, when it was started
	switched bool   // the current test has stopped or started it
	stopped  bool
	session  service.Session
}

// Death is the end of a service that nobody stopped.
type Death struct {
	Service *spec.Service
	Err     error
}

func (d *Death) Error() string { return d.Err.Error() }

// revive forgets the deaths so far.
func (e *Environment) revive() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.alive, e.die = context.WithCancelCause(context.Background())
	e.Saved = maps.Clone(e.seed.saved)
}

// Alive returns a context that ends, with a [*Death], when a service does.
func (e *Environment) Alive() context.Context {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.alive
}

func (e *Environment) died(s *spec.Service, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.die(&Death{s, err})
}

// Service returns the service of that name, or nil.
func (e *Environment) Service(name string) *Service {
	if i := slices.IndexFunc(e.Services, func(s *Service) bool { return s.Name == name }); i >= 0 {
		return e.Services[i]
	}
	return nil
}

// Resolve is a [spec.Resolver] that gives each service's own address.
func (e *Environment) Resolve(ref spec.Ref) string {
	switch {
	case ref == spec.WorkDir:
		return e.Box.Work()
	case ref == spec.BinDir:
		return e.bin
	case ref.Scope != spec.Saved:
		return e.Service(ref.Scope).Field(ref.Name)
	}
	return e.Saved.Resolve(ref)
}

// Resolve takes a reference to a saved variable.
func (s Saved) Resolve(ref spec.Ref) string {
	if value := gjson.Parse(s[ref.Name]); !ref.AsJSON && (value.Type == gjson.String || value.Type == gjson.Null) {
		return value.Str
	}
	return s[ref.Name]
}

// Variables returns the addresses of the services as environment variables.
func (e *Environment) Variables() (variables []string) {
	var databases []string
	for _, s := range e.Services {
		for _, field := range s.Fields() {
			variables = append(variables, variableName(s.Name, field)+s.Field(field))
		}
		if s.IsDatabase() {
			databases = append(databases, "DATABASE_URL="+s.Field("url"))
		}
	}
	for name := range e.Saved {
		variables = append(variables, variableName(spec.Saved, name)+e.Resolve(spec.Ref{Scope: spec.Saved, Name: name}))
	}
	if len(databases) == 1 {
		variables = append(variables, databases...)
	}
	return variables
}

func variableName(scope, name string) string {
	return strings.ToUpper(strings.ReplaceAll("seatrial_"+scope+"_"+name+"=", "-", "_"))
}

// Session returns the test's connection to a database. It lasts from step to step.
func (s *Service) Session(ctx context.Context) (service.Session, error) {
	if s.session == nil {
		session, err := s.Instance.(service.Database).Connect(ctx)
		if err != nil {
			return nil, err
		}
		s.session = session
	}
	return s.session, nil
}

// Disconnect ends the test's connection, so that its next statement gets a new one.
func (s *Service) Disconnect() {
	if s.session != nil {
		s.session.Close()
		s.session = nil
	}
}

// Stopped reports whether the test has stopped the service.
func (s *Service) Stopped() bool { return s.stopped }

// Stop stops the service for the test. Its state stays.
func (s *Service) Stop() error {
	s.Disconnect()
	s.switched, s.stopped = true, true
	return s.Instance.(service.Switch).Stop()
}

// Start starts a service that was stopped, and waits until it is ready.
func (s *Service) Start(ctx context.Context) error {
	s.stopped = false
	return s.Instance.(service.Switch).Start(ctx)
}
