// Package seatrialtest leases a fresh environment to a Go test.
//
//	func TestRefund(t *testing.T) {
//		t.Parallel()
//		env := seatrialtest.Lease(t)
//		db, err := sql.Open("pgx", env.URL("db"))
//		…
//	}
//
// The environment is that of the nearest seatrial.yaml: its services are
// running, and its setup is done. It is the test's alone, and is rewound for
// another when the test ends. The test itself is not sealed; it reaches the
// services through ports on loopback.
package seatrialtest

import (
	"context"
	"errors"
	"math"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/spec"
)

// ProfileVariable names the environment variable that chooses a profile.
const ProfileVariable = "SEATRIAL_PROFILE"

// TB is the part of [testing.TB] that a lease needs.
type TB interface {
	Cleanup(func())
	Errorf(format string, args ...any)
	Failed() bool
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
}

var (
	mu        sync.Mutex
	workspace = runner.Once()
	systems   = map[string]func() (*runner.System, error){}
	inMain    bool
)

// Main runs a package's tests, and then the project's after_all. Call it from
// TestMain if the project has one. Without it, all else still ends with the tests.
func Main(m *testing.M) {
	inMain = true
	code := m.Run()
	if err := workspace.Close(); err != nil {
		_, _ = os.Stderr.WriteString("seatrial: " + err.Error() + "\n")
		code = max(code, 1)
	}
	os.Exit(code)
}

// Env is a leased environment.
type Env struct {
	t       TB
	exposed *env.Exposed
}

// Lease waits for an environment of the project that holds the package.
func Lease(t TB) *Env {
	t.Helper()
	return LeaseFrom(t, ".")
}

// LeaseFrom is like Lease, for the project that holds a folder, or for the services of a test file.
func LeaseFrom(t TB, path string) *Env {
	t.Helper()
	system, err := open(path)
	var e *env.Environment
	if err == nil {
		e, err = system.Lease(context.Background())
	}
	if err != nil {
		t.Fatalf("seatrial: %v", err)
		return nil
	}
	t.Cleanup(e.Release)
	exposed, err := e.Expose(false)
	if err != nil {
		t.Fatalf("seatrial: %v", err)
		return nil
	}
	t.Cleanup(func() {
		exposed.Close()
		if death := context.Cause(e.Alive()); death != nil {
			t.Errorf("seatrial: a service died: %v", death)
		}
		if misses := e.Misses(); misses != nil {
			t.Errorf("seatrial: %v", event.Clean(misses))
		}
		for _, s := range e.Services {
			if t.Failed() && len(s.Log()) > 0 {
				t.Logf("the last lines of %s:\n%s", s.Name, secret.Clean(command.LastLines(s.Log(), 20)))
			}
		}
	})
	return &Env{t, exposed}
}

func open(path string) (*runner.System, error) {
	located, _, err := spec.Locate(path)
	if err != nil {
		return nil, err
	}
	mu.Lock()
	if systems[located] == nil {
		systems[located] = sync.OnceValues(func() (*runner.System, error) {
			if test, err := spec.LoadSystem(located, os.Getenv(ProfileVariable)); err == nil && test.Project.AfterAll != nil && !inMain {
				return nil, errors.New("the project has an after_all, so TestMain must call seatrialtest.Main")
			}
			// Nothing says how many tests there are, so the pool expects more to come.
			return workspace.Open(context.Background(), located, os.Getenv(ProfileVariable), math.MaxInt32)
		})
	}
	system := systems[located]
	mu.Unlock()
	return system()
}

// URL returns the URL of a service.
func (e *Env) URL(service string) string {
	e.t.Helper()
	return e.Get(service + ".url")
}

// Get returns what a reference stands for: "api.port", say, or "vars.token" if the setup saves that.
func (e *Env) Get(reference string) string {
	e.t.Helper()
	scope, name, _ := strings.Cut(reference, ".")
	var valid []string
	for saved := range e.exposed.Saved {
		valid = append(valid, spec.Saved+"."+saved)
	}
	for _, s := range e.exposed.Services {
		for _, field := range s.Fields() {
			valid = append(valid, s.Name+"."+field)
		}
	}
	switch {
	case !slices.Contains(valid, reference):
		e.t.Fatalf("seatrial: unknown reference %q; %s", reference, diag.Suggest(reference, valid))
		return ""
	case scope == spec.Saved:
		return e.exposed.Resolve(spec.Ref{Scope: scope, Name: name})
	}
	return e.exposed.Field(e.exposed.Service(scope), name)
}

// Dial connects to an address as the services see it, such as a port that one hard-codes.
func (e *Env) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return e.exposed.Box.Dial(ctx, network, address)
}
