package spec

import (
	"regexp"
	"slices"
	"strings"
)

// Setting is a server's configuration parameter.
type Setting struct{ Name, Value string }

func (d *decoder) sqlite(m mapping, service *Service) {
	service.Init = d.init(d.object(m.get(SQLite), "init").get("init"))
}

var (
	settingPattern = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

	// Seatrial decides where a server listens and keeps its files.
	fixedSettings = []string{"port", "listen_addresses", "unix_socket_directories", "data_directory", "hba_file", "config_file", "external_pid_file"}
)

func (d *decoder) postgres(outer mapping, service *Service) {
	service.Port = 5432
	m := d.object(outer.get(Postgres), "init", "user", "database", "settings", "locale", "version", "bin")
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
