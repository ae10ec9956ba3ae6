package spec

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/diag"
)

// Program is a service that is a process.
type Program struct {
	Command
	Ready  []Probe
	Grace  time.Duration // from SIGTERM to SIGKILL
	Keep   bool          // it lives on from test to test
	Reset  *Command      // runs between tests if it does
	Inputs []string      // if given, the only files whose change restarts it

	Revision string // of git, if it is pinned to one and its checkout is still to be made
}

// Probe finds out whether a service is ready.
type Probe struct {
	Pos     diag.Pos
	Kind    string // http, tcp, log or run
	Target  Text   // a URL, an address, or text of the log
	Command *Command
	Timeout time.Duration
}

const (
	defaultGrace = time.Second
	defaultReady = 30 * time.Second

	// Far from the ports that programs hard-code, and from those that the kernel gives to clients.
	firstProcessPort = 21000
)

func (d *decoder) program(m mapping, service *Service) {
	p := &Program{Command: d.command(m), Grace: cmp.Or(d.duration(m.get("grace")), defaultGrace), Keep: d.bool(m.get("keep")), Inputs: d.inputs(m)}
	service.Program, service.Port = p, d.int(m.get("port"), 1, 65535)
	p.Revision = d.name(m.get("revision"))
	if p.Reset, _ = d.commandOrKeys(m.get("reset"), "reset"); p.Reset != nil && !p.Keep {
		d.fail(p.Reset.Pos, "reset is for a service with keep: true; any other starts afresh for each test")
	}
	for _, item := range d.oneOrMore(m.get("after")) {
		if name := d.choice(item, "service", keysOf(d.scope.services)...); name != "" && !slices.Contains(service.After, name) {
			service.After = append(service.After, name)
		}
	}
	for _, item := range d.oneOrMore(m.get("ready")) {
		p.Ready = append(p.Ready, d.probe(item, service))
	}
	listens := service.Port != 0 || slices.ContainsFunc(p.texts(), func(text Text) bool {
		return slices.ContainsFunc(text, func(p part) bool {
			return p.ref != nil && p.ref.Scope == service.Name && (p.ref.Name == "port" || p.ref.Name == "addr")
		})
	})
	if listens && !m.has("ready") {
		p.Ready = []Probe{{Pos: service.Pos, Kind: "tcp", Target: own(service, "addr"), Timeout: defaultReady}}
	}
	if service.FixedPort = service.Port != 0; !service.FixedPort {
		service.Port = firstProcessPort
	}
}

func own(service *Service, field string) Text {
	return Text{{ref: &Ref{Scope: service.Name, Name: field}, data: true}}
}

func (d *decoder) probe(n node, service *Service) Probe {
	kinds := []string{"http", "tcp", "log", "run"}
	m := d.pairs(n)
	chosen := d.oneOf(m, !d.allow(m, append(kinds, "env", "timeout")...), "ready", kinds...)
	if !chosen.key.given() {
		return Probe{}
	}
	probe := Probe{Pos: chosen.key.pos(), Kind: chosen.key.Value, Timeout: cmp.Or(d.duration(m.get("timeout")), defaultReady)}
	switch value := d.follow(chosen.value); {
	case probe.Kind == "run":
		probe.Command = new(d.command(m))
	case probe.Kind == "tcp" && (value.isNull() || value.Value == "true" || value.isMap() && len(value.Content) == 0):
		probe.Target = own(service, "addr")
	default:
		probe.Target = d.text(chosen.value)
		d.completeTarget(&probe, chosen.value, service)
	}
	return probe
}

// completeTarget makes a path a URL and a port an address. A port that is written out is the service's own.
func (d *decoder) completeTarget(probe *Probe, n node, service *Service) {
	text, address := probe.Target.Expand(Ref.String), ""
	switch {
	case probe.Target == nil:
	case text == "":
		d.fail(n.pos(), "this is empty, so it would not wait for anything")
	case probe.Kind == "http" && strings.HasPrefix(text, "/"):
		probe.Target = append(own(service, "url"), probe.Target...)
	case probe.Kind == "http":
		if parsed, err := url.Parse(text); err == nil && parsed.Host != "" {
			address = parsed.Host
		} else if !strings.Contains(text, "${") {
			d.want(n, "a path such as /health, or a URL")
		}
	case probe.Kind == "tcp":
		if address = text; !strings.Contains(text, ":") && !strings.HasSuffix(text, ".addr}") {
			probe.Target, address = append(Text{{text: "127.0.0.1:"}}, probe.Target...), ":"+text
		}
	}
	if _, port, err := net.SplitHostPort(address); err == nil && service.Port == 0 {
		service.Port, _ = strconv.Atoi(port)
	}
}

func (p *Program) identity() string {
	identity := fmt.Sprint(p.Identity(), p.Grace, p.Keep, p.Inputs, p.Revision)
	commands := []*Command{p.Reset}
	for _, probe := range p.Ready {
		identity, commands = identity+fmt.Sprintf(" %s %q %d", probe.Kind, probe.Target.Expand(Ref.String), probe.Timeout), append(commands, probe.Command)
	}
	for _, command := range commands {
		if identity += ";"; command != nil {
			identity += command.Identity()
		}
	}
	return identity
}

var usualPorts = map[string]int{"http": 80, "https": 443, "ws": 80, "wss": 443, "postgres": 5432, "postgresql": 5432}

func (d *decoder) external(m mapping, service *Service) {
	n := m.get(External)
	if d.follow(n).isMap() {
		keys := d.pairs(n)
		n = d.oneOf(keys, !d.allow(keys, "url"), External, "url").value
	}
	text, ok := d.fixed(n)
	if service.URL = text; !strings.Contains(text, "://") {
		service.URL = "tcp://" + text
	}
	parsed, err := url.Parse(service.URL)
	if err == nil {
		service.Port, _ = strconv.Atoi(parsed.Port())
		service.Port = cmp.Or(service.Port, usualPorts[parsed.Scheme], bus.UsualPort(parsed.Scheme))
	}
	// The text is not shown, as it may hold a password.
	if ok && (err != nil || parsed.Hostname() == "" || service.Port == 0 || service.Port > 65535) {
		d.fail(n.pos(), "want a URL, or a host and its port")
	}
}
