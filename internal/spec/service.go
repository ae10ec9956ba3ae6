package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// The kinds of service.
const (
	Postgres = "postgres"
	SQLite   = "sqlite"
)

// Service is a part of the environment that each test gets.
type Service struct {
	Pos  diag.Pos
	Name string
	Kind string
	Init []Init

	// For Postgres:
	User, Database string
	Locale         string
	Settings       []Setting
	Bin            string // the folder of its programs, or ""
	Version        int    // the major version, or 0
}

// Setting is a server's configuration parameter.
type Setting struct{ Name, Value string }

type serviceKind struct {
	name   string
	fields []string // that references can name
	read   func(*decoder, node, *Service)
}

func serviceKinds() []serviceKind {
	return []serviceKind{
		{Postgres, []string{"url", "host", "port", "addr", "user", "password", "database", "jdbc"}, (*decoder).postgres},
		{SQLite, []string{"url", "path", "jdbc"}, (*decoder).sqlite},
	}
}

var reservedNames = []string{"vars", "data", "dir", "env"}

func (d *decoder) service(p pair) *Service {
	service := &Service{Pos: p.key.pos(), Name: p.key.Value}
	if slices.Contains(reservedNames, service.Name) {
		d.fail(service.Pos, "a service cannot be named %q, as references use that name", service.Name)
	}
	var kinds []string
	for _, kind := range serviceKinds() {
		kinds = append(kinds, kind.name)
	}
	m := d.pairs(p.value)
	chosen := d.oneOf(m, !d.allow(m, kinds...), "a service", kinds...)
	if !chosen.key.given() {
		return nil
	}
	service.Kind, d.own = chosen.key.Value, service.Name
	serviceKinds()[slices.Index(kinds, service.Kind)].read(d, chosen.value, service)
	d.own = ""
	return service
}

func (d *decoder) sqlite(n node, service *Service) {
	service.Init = d.init(d.object(n, "init").get("init"))
}

var (
	settingPattern = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

	// Seatrial decides where a server listens and keeps its files.
	fixedSettings = []string{"port", "listen_addresses", "unix_socket_directories", "data_directory", "hba_file", "config_file", "external_pid_file"}
)

func (d *decoder) postgres(n node, service *Service) {
	m := d.object(n, "init", "user", "database", "settings", "locale", "version", "bin")
	service.Init = d.init(m.get("init"))
	service.User = d.identifier(m.get("user"), "postgres")
	service.Database = d.identifier(m.get("database"), service.User)
	service.Locale = d.name(m.get("locale"))
	service.Version = d.int(m.get("version"), 10, 99)
	service.Bin, _ = d.existing(m.get("bin"))
	for _, p := range d.pairs(m.get("settings")).pairs {
		name := strings.ToLower(p.key.Value)
		if !settingPattern.MatchString(name) {
			d.want(p.key, "the name of a Postgres setting")
		} else if slices.Contains(fixedSettings, name) {
			d.fail(p.key.pos(), "%s cannot be set: each test's server gets its own address and folder", name)
		}
		var values []string
		for _, value := range d.oneOrMore(p.value) {
			values = append(values, d.string(value))
		}
		service.Settings = append(service.Settings, Setting{name, strings.Join(values, ",")})
	}
}

func (d *decoder) identifier(n node, usual string) string {
	if !n.given() {
		return usual
	}
	name := d.name(n)
	if len(name) > 63 {
		d.want(n, "a name of at most 63 bytes")
	}
	return name
}

func (d *decoder) checkService(at node, ref Ref) {
	definition := mapping{pairs: d.scope.services}.get(ref.Scope)
	switch {
	case !definition.given():
		d.fail(refPos(at, ref), "unknown reference %s; %s", ref, diag.Suggest(ref.Scope, append(keysOf(d.scope.services), reservedNames...)))
	case d.own != "" && d.own != ref.Scope:
		d.fail(refPos(at, ref), "each database is set up alone, so %s cannot refer to %s", d.own, ref.Scope)
	default:
		m := d.pairs(definition)
		for _, kind := range serviceKinds() {
			if m.has(kind.name) {
				d.checkName(at, ref, kind.fields)
			}
		}
	}
}

// Identity is the same for two services only if one can stand in for the other.
func (s *Service) Identity() string {
	identity := fmt.Sprintf("%q %s %q %q %q %q %q %d", s.Name, s.Kind, s.User, s.Database, s.Locale, s.Settings, s.Bin, s.Version)
	for _, step := range s.Init {
		if identity += fmt.Sprintf(" %q %q", step.File, step.Inputs); step.Command != nil {
			identity += step.Command.Identity()
		}
	}
	return identity
}
