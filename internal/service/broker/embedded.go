package broker

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
)

// serverArgument makes this executable a server: importing the package is all that it takes.
const serverArgument = "seatrial-broker"

// order tells a server what to be.
type order struct {
	spec.Bus
	Port int
	Dir  string
}

func (b *Broker) embedded() (sandbox.Command, error) {
	self, err := os.Executable()
	if runtime.GOOS == "linux" { // a seal may hide its path
		self, err = "/proc/self/exe", nil
	}
	text, _ := json.Marshal(order{*b.Spec.Bus, b.Port, b.data().Inside})
	return sandbox.Command{Args: []string{self, serverArgument, string(text)}, Env: []string{"TZ=UTC"}}, err
}

func init() {
	if len(os.Args) == 3 && os.Args[1] == serverArgument {
		if err := serve(os.Args[2]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func serve(text string) error {
	var o order
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return err
	}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGTERM)
	start := startNATS
	if o.Kind == bus.Kafka {
		start = startKafka
	}
	stop, err := start(o)
	if err != nil {
		return err
	}
	<-ended
	stop()
	return nil
}
