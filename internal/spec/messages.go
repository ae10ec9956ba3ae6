package spec

import (
	"slices"

	"github.com/seatrial/seatrial/internal/bus"
)

// Publish sends messages to a topic.
type Publish struct {
	On      string
	Topic   Text
	Key     Text // nil if it has none
	Headers []Variable
	Values  []Payload
}

// Payload is the value of a message. With neither field set, it is null.
type Payload struct {
	JSON JSON
	Body *Input
}

// Messages reads all that a topic has carried.
type Messages struct {
	On    string
	Topic Text
	Table *TableCheck
}

func (d *decoder) publish(m mapping, step *Step) {
	p := &Publish{Topic: d.text(m.get("publish")), Key: d.text(m.get("key")), Headers: d.fields(m.get("headers"))}
	step.Publish = p
	if s := d.bus(step.Pos, m.get("on")); s != nil {
		p.On = s.Name
		d.checkTopic(m.get("publish"), p.Topic, s.Bus.Kind.CheckTopic)
		d.checkKey(m, s)
	}
	switch chosen := d.oneOf(m, false, "a publish step", "json", "body", "each"); {
	case !chosen.key.given():
	case chosen.key.Value == "json":
		p.Values = []Payload{{JSON: JSON(d.document(nil, chosen.value))}}
	case chosen.key.Value == "each":
		for _, item := range d.list(chosen.value) {
			p.Values = append(p.Values, Payload{JSON: JSON(d.document(nil, item))})
		}
		if d.isEmptyList(chosen.value) {
			d.fail(chosen.key.pos(), "each is empty, so it would publish nothing")
		}
	case chosen.value.isNull():
		p.Values = []Payload{{}}
	default:
		if p.Values = []Payload{{Body: new(d.input(chosen.value))}}; p.Values[0].Body.Slice != nil {
			d.fail(chosen.key.pos(), "to send records of data as messages, use a feed step")
		}
	}
}

// checkKey refuses a key that the bus would lose.
func (d *decoder) checkKey(m mapping, s *Service) {
	if m.has("key") && s.Bus.Kind != bus.Kafka {
		d.fail(m.pair("key").key.pos(), "the messages of %s have no key; only those of Kafka do", s.Bus.Kind)
	}
}

// checkTopic reports whether the topic is known before the test runs.
func (d *decoder) checkTopic(n node, topic Text, check func(string) error) bool {
	if _, late := topic.firstRef(); late {
		return false
	}
	if err := check(topic.Expand(nil)); err != nil && topic != nil && len(d.unmet) == 0 {
		d.fail(n.pos(), "%w", err)
	}
	return true
}

func (d *decoder) messages(m mapping, step *Step) {
	read := &Messages{Topic: d.text(m.get("messages")), Table: d.tableCheck(d.expect(m, tableKeys...))}
	step.Messages = read
	if !m.has("expect") && !m.has("save") {
		d.fail(step.Pos, "a messages step needs expect or save")
	}
	s := d.bus(step.Pos, m.get("on"))
	if s == nil {
		return
	}
	// A broker keeps a topic from its start, so it has to know which ones matter.
	pattern := s.Bus.Kind.Everything()
	if read.On = s.Name; d.checkTopic(m.get("messages"), read.Topic, s.Bus.Kind.CheckPattern) {
		pattern = read.Topic.Expand(nil)
	}
	if i, known := slices.BinarySearch(s.Bus.Read, pattern); !known && s.Bus.Kind.CheckPattern(pattern) == nil {
		s.Bus.Read = slices.Insert(s.Bus.Read, i, pattern)
	}
}
