// Package postgres gives each test a real Postgres server of its own.
//
// A service's init runs once, and the stopped server's files become its
// template. Between tests a server is rewound, not cloned: only the blocks
// that changed are put back, so the cost follows what the test touched.
package postgres

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
)

// Kind is the Postgres kind of service.
type Kind struct{}

// Prepare makes the template in up to three layers, each from the one before:
// an empty cluster, the steps of init that can be cached, and the rest.
func (Kind) Prepare(ctx context.Context, host service.Host, s *spec.Service) (*service.Template, error) {
	bin, err := find(s)
	if err != nil {
		return nil, err
	}
	program, err := host.Cache.HashFile(filepath.Join(bin, "postgres"))
	if err != nil {
		return nil, err
	}
	emptyKey := cache.Key(spec.Postgres, recipe, bin, program, s.Locale)
	key, cached, err := host.InitKey(s.Init, emptyKey, s.User, s.Database, fmt.Sprintf("%q", s.Settings))
	if err != nil {
		return nil, err
	}
	m := maker{host: host, service: s, bin: bin}
	empty := m.layer(ctx, emptyKey, m.initdb)
	if cached == len(s.Init) {
		return m.layer(ctx, key, m.fill(empty, 0, cached))()
	}
	base := empty
	if cached > 0 {
		base = m.layer(ctx, cache.Key(key, "unfinished", fmt.Sprint(slices.ContainsFunc(s.Init[cached:], m.createsUser))), m.fill(empty, 0, cached))
	}
	return m.layer(ctx, "", m.fill(base, cached, len(s.Init)))()
}

// New implements [service.Kind].
func (Kind) New(place service.Place, t *service.Template) (service.Instance, error) {
	return newServer(place, t)
}
