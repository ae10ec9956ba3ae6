package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// The kinds of service, by the key that marks each.
const (
	Postgres = "postgres"
	SQLite   = "sqlite"
	Process  = "run"
	External = "external"
	Stub     = "stub"
	Recorded = "recording"
)

// Service is a part of the environment that each test gets.
type Service struct {
	Pos   diag.Pos
	Name  string
	Kind  string
	After []string // the services that must be ready before it starts
	Dials []string // those among them whose address it is given

	SharesFiles bool // it refers to a folder or a file that is not its own

	Port      int // the one that it gets if it can, or 0 if it has none
	FixedPort bool

	Init []Init

	// For Postgres:
	User, Database string
	Locale         string
	Settings       []Setting
	Bin            string // the folder of its programs, or ""
	Version        int    // the major version, or 0

	Program *Program // for a process
	URL     string   // for an external service
	StandIn *StandIn // for a stub or a recording
	Bus     *Bus     // if it carries messages
}

// IsDatabase reports whether a sql step can act on the service.
func (s *Service) IsDatabase() bool {
	return s.Kind == Postgres || s.Kind == SQLite || s.Kind == External && strings.HasPrefix(s.URL, Postgres)
}

type serviceKind struct {
	name   string
	keys   []string // beside its name
	fields []string // that references can name
	read   func(*decoder, mapping, *Service)
}

func serviceKinds() []serviceKind {
	server := []string{"url", "host", "port", "addr", "user", "password", "database", "jdbc"}
	return []serviceKind{
		{Postgres, nil, server, (*decoder).postgres},
		{SQLite, nil, []string{"url", "path", "jdbc"}, (*decoder).sqlite},
		{Process, []string{"env", "after", "port", "ready", "grace", "keep", "reset", "inputs", "revision", "bus"}, []string{"url", "host", "port", "addr", "state"}, (*decoder).program},
		{External, []string{"bus"}, server, (*decoder).external},
		{Stub, []string{"url"}, server[:4], (*decoder).stubService},
		{Recorded, nil, server[:4], (*decoder).recording},
		{NATS, nil, brokerFields, (*decoder).broker},
		{Kafka, nil, brokerFields, (*decoder).broker},
		{MQTT, nil, brokerFields, (*decoder).broker},
	}
}

// Fields lists what references can name of the service.
func (s *Service) Fields() []string {
	kinds := serviceKinds()
	return kinds[slices.IndexFunc(kinds, func(k serviceKind) bool { return k.name == s.Kind })].fields
}

var reservedNames = []string{"vars", "data", "dir", "env"}

func (d *decoder) service(p pair) *Service {
	service := &Service{Pos: p.key.pos(), Name: p.key.Value}
	if slices.Contains(reservedNames, service.Name) {
		d.fail(service.Pos, "a service cannot be named %q, as references use that name", service.Name)
	}
	var names []string
	for _, kind := range serviceKinds() {
		names = append(names, kind.name)
	}
	m := d.pairs(p.value)
	known := slices.ContainsFunc(names, m.has) || d.allow(m, slices.Concat(names, []string{"env", "after", "port", "ready"})...)
	chosen := d.oneOf(m, !known, "a service", names...)
	if !chosen.key.given() {
		return nil
	}
	kind := serviceKinds()[slices.Index(names, chosen.key.Value)]
	d.allow(m, slices.Concat(names, kind.keys)...)
	service.Kind, d.own = kind.name, service
	kind.read(d, m, service)
	d.speaks(m, service)
	d.own = nil
	return service
}

// checkService checks a reference to a service. From another service, it is an edge.
func (d *decoder) checkService(at node, ref Ref) {
	definition := mapping{pairs: d.scope.services}.get(ref.Scope)
	switch own := d.own; {
	case !definition.given():
		d.fail(refPos(at, ref), "unknown reference %s; %s", ref, diag.Suggest(ref.Scope, append(keysOf(d.scope.services), reservedNames...)))
		return
	case own == nil && ref.Name == "state":
		d.drawn.services = append(d.drawn.services, ref.Scope)
	case own == nil || own.Name == ref.Scope || own.Kind == Stub:
	case own.Kind != Process:
		d.fail(refPos(at, ref), "each database is set up alone, so %s cannot refer to %s", own.Name, ref.Scope)
	case ref.Name == "state" || d.pairs(definition).has(SQLite):
		own.After, own.SharesFiles = unique(append(own.After, ref.Scope)), true
	case ref.IsAddress():
		own.After, own.Dials = unique(append(own.After, ref.Scope)), unique(append(own.Dials, ref.Scope))
	default:
		own.After = unique(append(own.After, ref.Scope))
	}
	m := d.pairs(definition)
	for _, kind := range serviceKinds() {
		if m.has(kind.name) {
			d.checkName(at, ref, kind.fields)
		}
	}
}

// checkGraph reports services that could not all start, or not be rewound.
func (d *decoder) checkGraph(services []*Service) {
	byName, ports := map[string]*Service{}, map[int]string{}
	for _, s := range services {
		if byName[s.Name] = s; s.FixedPort && ports[s.Port] != "" {
			d.fail(s.Pos, "%s and %s both have the port %d", ports[s.Port], s.Name, s.Port)
		} else if s.FixedPort {
			ports[s.Port] = s.Name
		}
	}
	checked := map[string]bool{}
	var visit func(s *Service, path []string)
	visit = func(s *Service, path []string) {
		if i := slices.Index(path, s.Name); i >= 0 {
			d.fail(s.Pos, "these services wait for each other: %s", strings.Join(append(path[i:], s.Name), " -> "))
			return
		}
		for _, name := range s.After {
			if other := byName[name]; other != nil && !checked[s.Name] {
				if other.Kind == SQLite && s.Program.Keep {
					d.fail(s.Pos, "%s cannot be kept: the SQLite file of %s would be rewound while it has it open", s.Name, name)
				}
				visit(other, append(slices.Clip(path), s.Name))
			}
		}
		checked[s.Name] = true
	}
	for _, s := range services {
		visit(s, nil)
	}
}

// Identity is the same for two services only if one can stand in for the other.
func (s *Service) Identity() string {
	identity := fmt.Sprintf("%q %s %q %d %q %q %q %q %q %d %q", s.Name, s.Kind, s.After, s.Port, s.User, s.Database, s.Locale, s.Settings, s.Bin, s.Version, s.URL)
	for _, step := range s.Init {
		if identity += fmt.Sprintf(" %q %q", step.File, step.Inputs); step.Command != nil {
			identity += step.Command.Identity()
		}
	}
	if s.Program != nil {
		identity += s.Program.identity()
	} else if s.StandIn != nil {
		identity += s.StandIn.identity
	}
	return identity + s.Bus.identity()
}
