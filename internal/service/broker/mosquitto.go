package broker

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/seatrial/seatrial/internal/sandbox"
)

// findMosquitto also looks where packages put servers, which is not on every user's PATH.
func findMosquitto() (string, error) {
	for _, name := range []string{"mosquitto", "/usr/sbin/mosquitto", "/usr/local/sbin/mosquitto", "/opt/homebrew/sbin/mosquitto"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("an mqtt service needs Mosquitto 2; install it, as with apt install mosquitto or brew install mosquitto")
}

// With no limit on its queues, the broker drops no message. Only root is told to stay root.
const mosquittoSettings = `listener %d ` + host + `
allow_anonymous true
user root
persistence true
persistence_location %s/
max_queued_messages 0
max_inflight_messages 4096
set_tcp_nodelay true
`

func (b *Broker) mosquitto() (sandbox.Command, error) {
	program, err := findMosquitto()
	settings := b.dir.Join("mosquitto.conf")
	return sandbox.Command{Args: []string{program, "-c", settings.Inside}, Env: []string{"TZ=UTC"}},
		errors.Join(err, os.WriteFile(settings.Outside, fmt.Appendf(nil, mosquittoSettings, b.Port, b.data().Inside), 0o644))
}
