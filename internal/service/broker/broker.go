// Package broker runs NATS, Kafka and MQTT as services.
//
// Each is a process in the sandbox: Mosquitto, or this same executable as one
// of the servers that it embeds, so that a busy broker never pauses the runner.
// Between tests it is killed, its folder is put back, and it starts again.
package broker

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/snapshot"
	"github.com/seatrial/seatrial/internal/spec"
)

const (
	host = "127.0.0.1"

	// Each server prints this once it takes clients.
	readyLine = " running$"
)

// Kind is the nats, kafka and mqtt kinds of service.
type Kind struct{}

// Clients returns Mosquitto itself, so that a sandbox shows it wherever it is.
func (Kind) Clients(s *spec.Service) ([]string, error) {
	if s.Bus.Kind != bus.MQTT {
		return nil, nil
	}
	program, err := findMosquitto()
	if err != nil {
		return nil, err
	}
	return []string{program}, nil
}

// Prepare returns the template of an empty folder.
func (Kind) Prepare(ctx context.Context, host service.Host, s *spec.Service) (*service.Template, error) {
	return host.Template(ctx, s.Name, "", func(files string) (service.Template, error) {
		return service.Template{Kind: s.Kind}, os.Mkdir(files, 0o755)
	})
}

// New implements [service.Kind].
func (Kind) New(place service.Place, t *service.Template) (service.Instance, error) {
	dir, err := place.Box.State(t.Name)
	return &Broker{Place: place, Title: t.Name, image: t.Image, dir: dir}, err
}

// Broker is a running bus.
type Broker struct {
	service.Place
	service.Daemon

	// Journal has what the topics that tests read have carried since the broker was fresh.
	Journal bus.Journal

	image *snapshot.Image
	dir   sandbox.Folder
	files *snapshot.Copy
}

func (b *Broker) data() sandbox.Folder { return b.dir.Join("files") }

// Field implements [service.Instance].
func (b *Broker) Field(name string) string {
	addr := net.JoinHostPort(host, strconv.Itoa(b.Port))
	switch name {
	case "host":
		return host
	case "port":
		return strconv.Itoa(b.Port)
	case "addr":
		return addr
	}
	return b.Spec.Kind + "://" + addr
}

// Boot implements [service.Instance].
func (b *Broker) Boot(ctx context.Context) (err error) {
	if b.files, err = b.image.Clone(b.data().Outside, snapshot.Options{}); err != nil {
		return err
	}
	return b.Start(ctx)
}

// Start implements [service.Switch].
func (b *Broker) Start(ctx context.Context) error {
	command := b.embedded
	if b.Spec.Bus.Kind == bus.MQTT {
		command = b.mosquitto
	}
	c, err := command()
	if err != nil {
		return err
	}
	c.Dir, c.Service = "/", syscall.SIGKILL
	ready := b.Output.Search(readyLine)
	if err := b.Launch(b.Box, c); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("it was not ready after a minute"))
	defer cancel()
	for !ready.Found() {
		select {
		case <-b.Done():
			return b.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(500 * time.Microsecond):
		}
	}
	b.Watch(b.Died)
	return b.Journal.Listen(ctx, bus.At(b.Spec.Bus.Kind, b.Field("addr"), b.Box.Dial), b.Spec.Bus.Read, true)
}

// Stop implements [service.Switch]. What the broker stores is kept.
func (b *Broker) Stop() error {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := b.Journal.Sync(ctx)
	b.Journal.Close()
	return errors.Join(err, b.Halt(syscall.SIGTERM, patience))
}

// Rewind implements [service.Instance].
func (b *Broker) Rewind(ctx context.Context) error {
	b.Journal.Reset()
	if err := errors.Join(b.Halt(syscall.SIGKILL, time.Second), b.files.Reset()); err != nil {
		return err
	}
	b.Output.Reset()
	return b.Start(ctx)
}

// Capture implements [service.Instance].
func (b *Broker) Capture(_ context.Context, files string) (service.Template, error) {
	return service.Template{Kind: b.Spec.Kind}, errors.Join(b.Stop(), service.CopyFiles(b.data().Outside, files, false))
}

// Close implements [service.Instance].
func (b *Broker) Close() {
	b.Journal.Close()
	b.files.Close()
}
