package spec

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/tap/message"
)

// StandIn is a service that answers HTTP in the place of another: with stubs, or from a recording.
type StandIn struct {
	URL       *url.URL // of the other, if that is known
	Stubs     []*StubRule
	Recording *Recording

	files    []string
	identity string
}

// Recording says how a service's answers are saved and found again.
type Recording struct {
	File   string // that all tests share, or ""
	MaxAge time.Duration

	Mask, Secrets, Reveal message.Paths
	Repeat                bool
}

const firstStandInPort = 20000

func (d *decoder) standIn(service *Service, address node) {
	service.Port, service.StandIn = firstStandInPort, &StandIn{}
	text, ok := d.fixed(address)
	if !ok {
		return
	}
	// The text is not shown, as it may hold a password.
	if parsed, err := url.Parse(strings.TrimSuffix(text, "/")); err != nil || parsed.Hostname() == "" || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		d.fail(address.pos(), "want a URL that starts with http:// or https://, with no query")
	} else {
		service.StandIn.URL, service.StandIn.identity = parsed, text
	}
}

func (d *decoder) stubService(m mapping, service *Service) {
	d.standIn(service, m.get("url"))
	s, list := service.StandIn, d.follow(m.get(Stub))
	if list.isScalar() && !list.isNull() {
		list = d.stubFile(list)
		s.files = append(s.files, d.path(m.get(Stub)))
	}
	if !list.given() || list.isNull() {
		return
	}
	for _, item := range d.list(list) {
		rule := d.stubRule(d.object(item, stubKeys...))
		s.Stubs, s.files = append(s.Stubs, rule), append(s.files, rule.files()...)
	}
	if own := m.get(Stub).file; list.file != own {
		own.Needs.Add(list.file.Needs)
	}
	s.identity += list.pos().String() + list.file.Digest() + *d.used
}

func (d *decoder) stubFile(n node) (root node) {
	path := d.existingFile(n)
	if path == "" {
		return root
	}
	file, err := readFile(path)
	if err == nil {
		d.budget, d.floor = d.budget+50*len(file.source), d.floor+48*len(file.source)
		root, err = file.parse()
	}
	if err != nil {
		d.faults = append(d.faults, err)
		return node{}
	} else if root.isMap() {
		d.fail(root.pos(), "want a list of stubs; seatrial import converts those of other tools")
		return node{}
	}
	return root
}

func (d *decoder) recording(outer mapping, service *Service) {
	m := d.object(outer.get(Recorded), "upstream", "file", "max_age", "mask", "secrets", "reveal", "repeat")
	d.standIn(service, m.get("upstream"))
	r := &Recording{File: orAtHome(d.path(m.get("file")), d.atHome(m.get("file"), d.path)), MaxAge: d.age(m.get("max_age")), Repeat: d.bool(m.get("repeat")),
		Mask: d.fieldPaths(m.get("mask")), Secrets: d.fieldPaths(m.get("secrets")), Reveal: d.fieldPaths(m.get("reveal"))}
	switch {
	case m.has("upstream"):
	case m.has("file"):
		d.atHome(m.get("file"), d.existingFile)
	default:
		d.fail(outer.pair(Recorded).key.pos(), "a recording needs its upstream, or a file")
	}
	service.StandIn.Recording = r
	service.StandIn.identity += fmt.Sprintf(" %q %q %q %q %t", r.File, r.Mask.List, r.Secrets.List, r.Reveal.List, r.Repeat)
}

// age is a length of time that may be in days.
func (d *decoder) age(n node) time.Duration {
	if n = d.follow(n); n.isScalar() {
		if days, err := strconv.ParseUint(strings.TrimSpace(strings.TrimSuffix(n.Value, "d")), 10, 16); err == nil && days > 0 && strings.HasSuffix(n.Value, "d") {
			return time.Duration(days) * 24 * time.Hour
		}
	}
	return d.duration(n)
}

func (d *decoder) fieldPaths(n node) message.Paths {
	var paths []string
	for _, item := range d.oneOrMore(n) {
		if path, ok := d.fixed(item); message.IsPath(path) {
			paths = append(paths, path)
		} else if ok {
			d.want(item, message.PathKinds)
		}
	}
	return message.NewPaths(paths)
}

var notInFileName = regexp.MustCompile(`[^\pL\pN]+`)

// RecordingOf returns the file of a recorded service, and what marks this test's part of it.
func (t *Test) RecordingOf(s *Service) (path, section string) {
	if shared := s.StandIn.Recording.File; shared != "" {
		file, name := t.ID()
		if t.File.Group {
			file += ": " + name
		}
		return shared, file
	}
	name := baseName(t.File.Path)
	if t.File.Group {
		words := []rune(strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(t.Name), "-"), "-"))
		// Two names must not share a file, even where letter case means nothing.
		if name += "." + string(words[:min(len(words), 40)]); len(words) > 40 || strings.ReplaceAll(string(words), "-", " ") != t.Name {
			name += fmt.Sprintf("-%.3x", sha256.Sum256([]byte(t.Name)))
		}
	}
	name += "." + s.Name + recordingEnding
	return orAtHome(filepath.Join(t.File.Dir(), name), filepath.Join(filepath.Dir(t.File.home()), name)), ""
}

const recordingEnding = ".recording.yaml"

// IsRecording reports whether a file of this name is one test's own recording.
func IsRecording(name string) bool { return strings.HasSuffix(name, recordingEnding) }

// Recorded returns the test's services that are recordings.
func (t *Test) Recorded() []*Service {
	return slices.DeleteFunc(slices.Clone(t.Services), func(s *Service) bool { return s.Kind != Recorded })
}
