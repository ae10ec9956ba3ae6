package postgres

import (
	"fmt"

	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
)

// Relocate points a template, which another machine may have made, at a server here that can open it.
func Relocate(t *service.Template) (err error) {
	if at, ok := installationAt(t.Bin); ok && at.version() == t.Version {
		return nil
	}
	if t.Bin, err = find(&spec.Service{Version: t.Version}); err != nil {
		return fmt.Errorf("the database is of Postgres %d: %w", t.Version, err)
	}
	return nil
}
