package tap

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A larger request or response is passed on unread.
const largestKafkaFrame = 64 << 20

// A request starts with its length, key, version, number and client.
const kafkaHead = 14

func opensKafka(first []byte) bool {
	if len(first) < kafkaHead {
		return false
	}
	size, key := int(binary.BigEndian.Uint32(first)), kmsg.Key(binary.BigEndian.Uint16(first[4:]))
	return (key == kmsg.ApiVersions || key == kmsg.Metadata) && size < 1000 && first[6] == 0 && kafkaHead+int(int16(binary.BigEndian.Uint16(first[12:]))) <= 4+size
}

// kafkaSession has a call for each topic that is produced to, for each that a fetch brings records of, and for each that is first read.
type kafkaSession struct {
	*link
	awaited    awaited[kafkaCall]
	subscribed map[string]bool
}

type kafkaCall struct {
	id      uint32
	request kmsg.Request // nil if it is unknown
	ours    bool         // the client did not send it

	// Of a request to produce:
	calls   []*Call
	answers []kmsg.ProduceResponseTopic // for the topics that were kept from the broker
	emptied bool                        // those were all
	lost    bool
}

// kafkaTopics has the names of topics by their ids, which is all that later versions send.
var kafkaTopics sync.Map

func kafkaTopic(name string, id [16]byte) string {
	known, _ := kafkaTopics.Load(id)
	byID, _ := known.(string)
	return cmp.Or(name, byID)
}

func newKafka(l *link) session { return &kafkaSession{link: l, subscribed: map[string]bool{}} }

// kafkaFrame takes a whole frame. If the connection ends first, it passes on what there is.
func (s *side) kafkaFrame(least int) ([]byte, error) {
	head, err := s.in.Peek(4)
	if err != nil {
		return nil, err
	}
	size := 4 + int64(binary.BigEndian.Uint32(head))
	if size < int64(least) || size > largestKafkaFrame {
		return nil, nil
	}
	var frame bytes.Buffer
	if err := s.pass(size, &frame, nil); err != nil {
		_, _ = frame.WriteTo(s.other.out)
		return nil, err
	}
	return frame.Bytes(), nil
}

// kafkaBody skips the tagged fields that end a header, if there are none.
func kafkaBody(frame []byte, head int, flexible bool) []byte {
	if flexible {
		head++
	}
	return frame[min(max(head, 0), len(frame)):]
}

func (s *kafkaSession) requests() error {
	for {
		frame, err := s.near.kafkaFrame(kafkaHead)
		if frame == nil {
			return err
		}
		call := kafkaCall{id: binary.BigEndian.Uint32(frame[8:]), request: kmsg.RequestForKey(int16(binary.BigEndian.Uint16(frame[4:])))}
		if call.request != nil {
			call.request.SetVersion(int16(binary.BigEndian.Uint16(frame[6:])))
		}
		switch request := call.request.(type) {
		case *kmsg.ProduceRequest:
			if head, ok := readKafka(request, frame); ok {
				frame, err = s.produce(&call, request, frame, head)
			}
		case *kmsg.FetchRequest, *kmsg.ListOffsetsRequest, *kmsg.JoinGroupRequest, *kmsg.ConsumerGroupHeartbeatRequest:
			if _, ok := readKafka(request, frame); ok {
				err = s.subscribe(request)
			}
		}
		if err != nil {
			return err
		}
		s.awaited.push(call)
		_, _ = s.far.out.Write(frame)
	}
}

// readKafka fills in a request, and returns the size of its header.
func readKafka(request kmsg.Request, frame []byte) (head int, ok bool) {
	client := max(int(int16(binary.BigEndian.Uint16(frame[12:]))), 0)
	body := kafkaBody(frame, kafkaHead+client, request.IsFlexible())
	return len(frame) - len(body), request.ReadFrom(body) == nil
}

// reframe puts a body after the header of another.
func reframe(header []byte, body interface{ AppendTo([]byte) []byte }) []byte {
	frame := body.AppendTo(slices.Clone(header))
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

// subscribe notes what a consumer reads, or the group that it joins, the first time that it does.
func (s *kafkaSession) subscribe(request kmsg.Request) error {
	var targets []string
	switch r := request.(type) {
	case *kmsg.JoinGroupRequest:
		targets = append(targets, "group "+r.Group)
	case *kmsg.ConsumerGroupHeartbeatRequest:
		targets = append(targets, "group "+r.Group)
	case *kmsg.ListOffsetsRequest:
		for _, topic := range r.Topics {
			targets = append(targets, topic.Topic)
		}
	case *kmsg.FetchRequest:
		for _, topic := range r.Topics {
			targets = append(targets, kafkaTopic(topic.Topic, topic.TopicID))
		}
	}
	for _, target := range targets {
		if s.subscribed[target] {
			continue
		} else if err := s.noteOnly(s.near, Subscribe, target); err != nil {
			return err
		}
		s.subscribed[target] = true
	}
	return nil
}

// noteOnly notes a call whose only failure is that of its connection.
func (s *kafkaSession) noteOnly(from *side, method, target string) error {
	call, fault, err := s.start(from, Call{Protocol: Kafka, Method: method, Target: target, Partial: method == Deliver})
	if s.journal.end(call, outcomeOf(fault.Kind)); err != nil || fault.Kind == Error || fault.Kind == LostReply {
		return errBroken
	}
	return nil
}

func (s *kafkaSession) replies() error {
	const head = 8
	for {
		frame, err := s.far.kafkaFrame(head)
		if frame == nil {
			return err
		}
		call, ok := s.awaited.pop()
		for ok && call.id != binary.BigEndian.Uint32(frame[4:]) { // it asked for no answer
			call, ok = s.awaited.pop()
		}
		if call.ours {
			continue
		} else if frame, err = s.answer(call, frame, head); err != nil {
			return err
		}
		_, _ = s.near.out.Write(frame)
	}
}

// answer returns what the client gets for a response.
func (s *kafkaSession) answer(call kafkaCall, frame []byte, head int) ([]byte, error) {
	if call.request == nil {
		return frame, nil
	}
	response := call.request.ResponseKind()
	body := kafkaBody(frame, head, response.IsFlexible())
	switch r := response.(type) {
	case *kmsg.ProduceResponse:
		for _, c := range call.calls {
			s.journal.end(c, "ok")
		}
		if call.lost {
			return nil, errBroken
		} else if call.answers != nil && (call.emptied || r.ReadFrom(body) == nil) {
			r.Topics = append(r.Topics, call.answers...)
			frame = reframe(append(frame[:head:head], make([]byte, len(frame)-len(body)-head)...), r)
		}
	case *kmsg.FetchResponse:
		_ = r.ReadFrom(body) // one that cannot be read is passed on all the same
		return frame, s.delivered(r)
	case *kmsg.MetadataResponse:
		_ = r.ReadFrom(body) // then it has no topics
		for _, topic := range r.Topics {
			if topic.Topic != nil && topic.TopicID != [16]byte{} {
				kafkaTopics.Store(topic.TopicID, *topic.Topic)
			}
		}
	}
	// Or the client would go straight to the broker. The two names have the same length.
	target, _ := netip.ParseAddrPort(s.Target)
	tap, _ := netip.ParseAddrPort(s.Addr)
	for _, host := range []string{target.Addr().String(), "localhost"} {
		frame = bytes.ReplaceAll(frame, kafkaAddress(host, target.Port()), kafkaAddress(tap.Addr().String(), tap.Port()))
	}
	return frame, nil
}

// delivered notes the topics that a fetch has brought records of.
func (s *kafkaSession) delivered(response *kmsg.FetchResponse) error {
	for _, topic := range response.Topics {
		if !slices.ContainsFunc(topic.Partitions, func(p kmsg.FetchResponseTopicPartition) bool { return len(p.RecordBatches) > 0 }) {
			continue
		} else if err := s.noteOnly(s.far, Deliver, kafkaTopic(topic.Topic, topic.TopicID)); err != nil {
			return err
		}
	}
	return nil
}

// kafkaAddress is how a response spells a broker's host and port.
func kafkaAddress(host string, port uint16) []byte {
	return binary.BigEndian.AppendUint32([]byte(host), uint32(port))
}
