package spec

import (
	"cmp"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
)

// Feed replays a slice. Exactly one of Bus, Database, Address and HTTP is set.
type Feed struct {
	Slice      *feed.Slice
	Flat       bool // it goes as fast as it is accepted, even under stress
	Background bool

	Bus, Database string
	Address       Text
	HTTP          *HTTP // its method is "" unless the step names one

	Topic, Key, Template  ByTopic // for a database, the topic is the table
	Headers               []Variable
	Accept                []string // statuses, in which an x is any digit
	Connections, Pipeline int
}

// ByTopic is a template for some topics of the data, or for all under the name "".
type ByTopic map[string]Text

// For returns the template for a topic, or nil.
func (b ByTopic) For(topic string, resolve Resolver) feed.Template {
	text, given := b[topic]
	if !given {
		text = b[""]
	}
	return text.Template(resolve)
}

// Template fills in the references. Braces in their values are only text.
func (t Text) Template(resolve Resolver) (template feed.Template) {
	for i, p := range t {
		piece := feed.Literal(t[i : i+1].Expand(resolve))
		if !p.data {
			piece, _ = feed.ParseTemplate(p.text) // the decoder has checked it
		}
		template = append(template, piece...)
	}
	return template
}

var feedKeys = append([]string{"until", "speed", "background", "topic", "table", "key", "template", "headers", "accept", "connections", "pipeline"}, sliceKeys...)

func (d *decoder) feed(m mapping, step *Step) {
	f := &Feed{Slice: d.slice(m.get("feed"), asSlice(m)), Background: d.bool(m.get("background")), Headers: d.fields(m.get("headers"))}
	step.Feed, f.Slice.Replayed = f, true
	d.leaveOutAnswers(f.Slice, m)
	f.Flat = d.speed(f.Slice, m.get("speed"))
	f.Topic = d.byTopic(cmp.Or(m.get("topic"), m.get("table")), f.Slice, d.template)
	f.Key, f.Template = d.byTopic(m.get("key"), f.Slice, d.keyTemplate), d.byTopic(m.get("template"), f.Slice, d.template)
	for _, p := range d.pairs(m.get("headers")).pairs {
		for _, item := range d.oneOrMore(p.value) {
			d.template(item)
		}
	}
	what, keys := d.destination(f, m, step.Pos)
	for _, p := range m.pairs {
		if key := p.key.Value; what != "" && slices.Contains([]string{"topic", "table", "key", "headers", "accept", "connections", "pipeline"}, key) && !slices.Contains(keys, key) {
			d.fail(p.key.pos(), "a feed to %s takes no %s", what, key)
		}
	}
	f.Connections, f.Pipeline = cmp.Or(d.int(m.get("connections"), 1, 4096), 64), d.int(m.get("pipeline"), 1, 1024)
	for _, item := range d.oneOrMore(m.get("accept")) {
		if code, ok := d.fixed(item); statusPattern.MatchString(code) {
			f.Accept = append(f.Accept, code)
		} else if ok {
			d.want(item, "a status such as 404 or 4xx")
		}
	}
}

// asSlice returns a feed step's keys as a slice has them: its to is where it goes, so until ends its window.
func asSlice(m mapping) mapping {
	until := m.pair("until")
	m.pairs = slices.DeleteFunc(slices.Clone(m.pairs), func(p pair) bool { return p.key.Value == "to" })
	if until.key.given() {
		key := *until.key.Node
		key.Value = "to"
		m.pairs = append(m.pairs, pair{node{&key, until.key.file}, until.value})
	}
	return m
}

// leaveOutAnswers keeps what a captured service answered from being sent to it, unless the step asks for that.
func (d *decoder) leaveOutAnswers(s *feed.Slice, m mapping) {
	if asked := slices.DeleteFunc(slices.Clone(s.Topics), func(t feed.Topic) bool { return t.Output }); !m.has("topics") && len(asked) > 0 {
		s.Topics = asked
	}
}

// ParseSpeed reads a multiple of the real rate, such as 3, 2.5 or 10x.
func ParseSpeed(text string) (float64, bool) {
	speed, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(text), "x"), 64)
	return speed, err == nil && speed >= 1e-3 && speed <= 1e9
}

// speed paces a slice, and reports whether it is to go flat out whatever the command.
func (d *decoder) speed(s *feed.Slice, n node) (flat bool) {
	text, given := d.fixed(n)
	if !given || text == "max" {
		return given
	}
	speed, ok := ParseSpeed(text)
	if s.Speed, s.Replayed = speed, true; !ok {
		d.want(n, "a speed from 0.001 to 1e9, such as 1 or 2.5, or max")
	}
	if i := slices.IndexFunc(s.Topics, func(t feed.Topic) bool { return t.Time == "" && t.Path != "" }); i >= 0 {
		d.fail(n.pos(), "a speed needs the time of each record in %s; name its field in the data's time key", filepath.Base(s.Topics[i].Path))
	}
	return false
}

// pacedSlice reads a slice for standard input.
func (d *decoder) pacedSlice(named node, m mapping) Input {
	s := d.slice(named, m)
	d.leaveOutAnswers(s, m)
	return Input{Slice: s, Flat: d.speed(s, m.get("speed"))}
}

func (d *decoder) template(n node) Text {
	text := d.text(n)
	for _, p := range text {
		if _, err := feed.ParseTemplate(p.text); err != nil && !p.data {
			d.fail(n.pos(), "%w", err)
		}
	}
	return text
}

// keyTemplate takes a field's name for the template of that field.
func (d *decoder) keyTemplate(n node) Text {
	if n.isScalar() && strings.Contains(n.Value, "{{") {
		return d.template(n)
	}
	return Text{{text: "{{" + d.field(n).Name + "}}"}}
}

func (d *decoder) field(n node) feed.Field {
	name := d.name(n)
	if err := feed.CheckField(name); err != nil {
		d.fail(n.pos(), "%w", err)
	}
	return feed.NewField(name)
}

func (d *decoder) byTopic(n node, s *feed.Slice, read func(node) Text) ByTopic {
	if !n.given() {
		return nil
	} else if !d.follow(n).isMap() {
		return ByTopic{"": read(n)}
	}
	all := ByTopic{}
	for _, p := range d.pairs(n).pairs {
		if !p.key.isScalar() || p.value.isNull() {
			d.fail(n.pos(), "put a template that starts with {{ in quotes")
		} else if len(s.Topics) > 0 {
			all[d.choice(p.key, "topic", (&Data{Topics: s.Topics}).topicNames()...)] = read(p.value)
		}
	}
	return all
}

var httpPattern = regexp.MustCompile(`^([A-Za-z]+ +\S|https?://)`)

// destination reads to. It returns how to speak of it, and the keys that it takes.
func (d *decoder) destination(f *Feed, m mapping, at diag.Pos) (what string, keys []string) {
	to := d.follow(m.get("to"))
	if !to.given() {
		d.fail(at, "a feed step needs to: a bus, a database, a URL or a TCP address")
		return "", nil
	}
	text := d.text(to)
	written := text.Expand(Ref.String)
	s, field := d.serviceIn(text)
	isHTTP := httpPattern.MatchString(written) || s != nil && s.Kind == External && strings.HasPrefix(s.URL, "http") && field != "addr"
	switch {
	case text == nil || len(d.scope.known().services) < len(d.scope.services):
	case s != nil && s.Bus != nil && field != "addr":
		f.Bus = s.Name
		d.checkKey(m, s)
		return "a bus", []string{"topic", "key", "headers"}
	case s != nil && s.IsDatabase():
		f.Database = s.Name
		return "a database", []string{"table"}
	case isHTTP || field == "url" && s.Kind == Process:
		if f.HTTP = new(HTTP); field == "" && s != nil {
			f.HTTP.url = own(s, "url")
		} else if d.requestLine(f.HTTP, to); !methodPattern.MatchString(written) {
			f.HTTP.Method = ""
		}
		d.template(to)
		return "a URL", []string{"key", "headers", "accept", "connections", "pipeline"}
	case s != nil && (field == "" || field == "url"):
		f.Address = own(s, "addr")
		return "a TCP address", nil
	default:
		if _, _, err := net.SplitHostPort(strings.TrimPrefix(written, "tcp://")); err != nil && field != "addr" && len(d.unmet) == 0 {
			d.fail(to.pos(), "%q is not a service, a URL, or a host and its port; %s", written, diag.Suggest(written, keysOf(d.scope.services)))
		}
		f.Address = text
		return "a TCP address", nil
	}
	return "", nil
}

// serviceIn returns the service that a text names, or that it starts with a reference to.
func (d *decoder) serviceIn(text Text) (_ *Service, field string) {
	name := text.Expand(Ref.String)
	if ref, late := text.firstRef(); late && strings.HasPrefix(strings.TrimPrefix(name, "tcp://"), ref.String()) {
		name, field = ref.Scope, ref.Name
	}
	for _, s := range d.scope.known().services {
		if s.Name == name {
			return s, field
		}
	}
	return nil, ""
}

// capture returns the topics of a capture, if n names its folder.
func (d *decoder) capture(n node, m mapping) (topics []feed.Topic, isFolder bool) {
	faults := len(d.faults)
	path := d.atHome(n, func(n node) (path string) {
		path, isFolder = d.existing(n)
		return path
	})
	if d.faults = d.faults[:faults]; !isFolder {
		return nil, false
	}
	like := feed.Topic{Time: d.name(m.get("time"))}
	for _, p := range d.pairs(m.get("fields")).pairs {
		like.Fields = append(like.Fields, feed.Alias{Name: p.key.Value, Field: d.name(p.value)})
	}
	topics, err := feed.OpenCapture(path, like)
	if err != nil {
		d.fail(n.pos(), "%v", err)
	}
	return topics, true
}

// asCapture notices a file that is part of a capture.
func (d *decoder) asCapture(topic feed.Topic) feed.Topic {
	topic, err := feed.AsCapture(topic)
	if err != nil {
		d.faults = append(d.faults, err)
	}
	return topic
}
