package spec

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/diag"
)

// The kinds of service that are a broker of Seatrial's own.
const (
	NATS  = string(bus.NATS)
	Kafka = string(bus.Kafka)
	MQTT  = string(bus.MQTT)
)

// Bus is what a service has if it carries messages.
type Bus struct {
	Kind bus.Kind

	// Read lists the topics that the messages steps of any test read.
	Read []string `json:",omitempty"`

	Streams    []Stream     `json:",omitempty"` // of JetStream
	Topics     []KafkaTopic `json:",omitempty"`
	Partitions int          // of a Kafka topic that does not say
}

// Stream stores what is published to its subjects.
type Stream struct {
	Name     string
	Subjects []string
}

// KafkaTopic is there from the start.
type KafkaTopic struct {
	Name       string
	Partitions int
}

var brokerFields = []string{"url", "host", "port", "addr"}

// IsBroker reports whether the service is a broker of Seatrial's own.
func (s *Service) IsBroker() bool { return s.Bus != nil && s.Kind == string(s.Bus.Kind) }

func (b *Bus) identity() string {
	text, _ := json.Marshal(b)
	return string(text)
}

var streamPattern = regexp.MustCompile(`^[^\s.*>/\\]+$`)

func (d *decoder) broker(outer mapping, service *Service) {
	const mostPartitions = 1000
	b := &Bus{Kind: bus.Kind(service.Kind)}
	service.Bus, service.Port = b, bus.UsualPort(service.Kind)
	m := d.object(outer.get(service.Kind), map[bus.Kind][]string{bus.NATS: {"streams"}, bus.Kafka: {"topics", "partitions"}}[b.Kind]...)
	for _, p := range d.pairs(m.get("streams")).pairs {
		if !streamPattern.MatchString(p.key.Value) {
			d.want(p.key, "the name of a stream, with no dot, space or wildcard")
		}
		stream := Stream{Name: p.key.Value}
		for _, item := range d.oneOrMore(p.value) {
			stream.Subjects = append(stream.Subjects, d.topicName(item, b.Kind.CheckPattern))
		}
		b.Streams = append(b.Streams, stream)
	}
	b.Partitions = cmp.Or(d.int(m.get("partitions"), 1, mostPartitions), 1)
	if d.follow(m.get("topics")).isMap() {
		for _, p := range d.pairs(m.get("topics")).pairs {
			b.Topics = append(b.Topics, KafkaTopic{d.topicName(p.key, b.Kind.CheckTopic), d.int(p.value, 1, mostPartitions)})
		}
		return
	}
	for _, item := range d.oneOrMore(m.get("topics")) {
		b.Topics = append(b.Topics, KafkaTopic{d.topicName(item, b.Kind.CheckTopic), b.Partitions})
	}
}

func (d *decoder) topicName(n node, check func(string) error) string {
	name, ok := d.fixed(n)
	if err := check(name); ok && err != nil {
		d.fail(n.pos(), "%w", err)
	}
	return name
}

// speaks makes a process or an external service a bus, if its bus key or its URL says so.
func (d *decoder) speaks(m mapping, service *Service) {
	kind := bus.Kind(d.choice(m.get("bus"), "bus", NATS, Kafka, MQTT))
	if address, err := url.Parse(service.URL); err == nil {
		kind = cmp.Or(kind, bus.KindOf(address.Scheme))
	}
	if kind != "" {
		service.Bus = &Bus{Kind: kind}
	}
}

// bus returns the service that a step or an output acts on, or nil after a fault.
func (d *decoder) bus(at diag.Pos, on node) *Service {
	buses := slices.DeleteFunc(slices.Clone(d.scope.known().services), func(s *Service) bool { return s.Bus == nil })
	var names []string
	for _, s := range buses {
		names = append(names, s.Name)
	}
	switch {
	case len(d.scope.known().services) < len(d.scope.services): // one has a fault of its own
	case len(buses) == 0:
		d.fail(at, "there is no bus; add one, as in services: {bus: {nats: {}}}")
	case on.given():
		if i := slices.Index(names, d.choice(on, "bus", names...)); i >= 0 {
			return buses[i]
		}
	case len(buses) > 1:
		d.fail(at, "there are several buses; say which with on: %s", diag.Either(names))
	default:
		return buses[0]
	}
	return nil
}
