package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func startNATS(o order) (stop func(), err error) {
	s, err := server.NewServer(&server.Options{ServerName: "seatrial", Host: host, Port: o.Port, JetStream: true, StoreDir: o.Dir, NoSigs: true})
	if err != nil {
		return nil, err
	}
	s.ConfigureLogger()
	s.Start()
	// ReadyForConnections would look only every 25 ms.
	for start := time.Now(); s.Addr() == nil; time.Sleep(time.Millisecond) {
		if time.Since(start) > 10*time.Second {
			return nil, errors.New("NATS did not start to listen")
		}
	}
	if err := createStreams(s, o); err != nil {
		return nil, err
	}
	fmt.Println("NATS", server.VERSION, "running")
	return s.Shutdown, nil
}

func createStreams(s *server.Server, o order) error {
	if o.Streams == nil {
		return nil
	}
	conn, err := nats.Connect("", nats.InProcessServer(s))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	for _, stream := range o.Streams {
		_, err := js.CreateStream(context.Background(), jetstream.StreamConfig{Name: stream.Name, Subjects: stream.Subjects})
		if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) { // as when the setup has changed it
			return fmt.Errorf("create the stream %s: %w", stream.Name, err)
		}
	}
	return nil
}
