package env

import (
	"context"
	"fmt"
	"io"

	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
)

// Revive starts a database as a failed test left it, in a sandbox of its own.
func Revive(ctx context.Context, t *service.Template, patch io.Reader) (_ service.Database, stop func(), err error) {
	kind, known := kinds[t.Kind]
	if !known {
		return nil, nil, fmt.Errorf("a later version of Seatrial kept this %s database", t.Kind)
	}
	launcher, err := sandbox.NewLauncher([]string{sandbox.Installation(t.Bin)})
	if err != nil {
		return nil, nil, err
	}
	box, err := launcher.Start()
	if err != nil {
		return nil, nil, err
	}
	const usualPort = 5432
	port, err := box.Port(usualPort)
	var instance service.Instance
	if err == nil {
		instance, err = kind.New(service.Place{Box: box, Port: port}, t)
	}
	if err != nil {
		box.Close()
		return nil, nil, err
	}
	stop = func() { instance.Close(); box.Close() }
	db := instance.(service.Evidence)
	if err := db.Revive(ctx, patch); err != nil {
		stop()
		return nil, nil, err
	}
	return db, stop, nil
}
