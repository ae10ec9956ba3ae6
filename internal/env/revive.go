package env

import (
	"context"
	"fmt"
	"io"

	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
)

// Revive starts a database as a failed test left it, in a sandbox of its own.
func Revive(ctx context.Context, t *service.Template, patch io.Reader) (_ service.Instance, stop func(), err error) {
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
	instance, err := kind.Start(ctx, box, t, patch)
	if err != nil {
		box.Close()
		return nil, nil, err
	}
	return instance, func() { instance.Close(); box.Close() }, nil
}
