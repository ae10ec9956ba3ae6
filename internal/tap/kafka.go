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

// kafkaSession has a call for each batch that is produced, and each fetch that brings records.
type kafkaSession struct {
	*link
	awaited awaited[kafkaCall]
}

type kafkaCall struct {
	*Call
	id       uint32
	request  kmsg.Request
	fault    FaultKind
	response kmsg.Response // to give in the place of the broker's
}

// kafkaTopics has the names of topics by their ids, which is all that later versions send.
var kafkaTopics sync.Map

func kafkaTopic(name string, id [16]byte) string {
	known, _ := kafkaTopics.Load(id)
	byID, _ := known.(string)
	return cmp.Or(name, byID)
}

func newKafka(l *link) session { return &kafkaSession{link: l} }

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
		client := max(int(int16(binary.BigEndian.Uint16(frame[12:]))), 0)
		produce, ok := call.request.(*kmsg.ProduceRequest)
		if ok && produce.ReadFrom(kafkaBody(frame, kafkaHead+client, produce.IsFlexible())) == nil && len(produce.Topics) > 0 {
			frame, err = s.produce(call, produce, frame)
		} else {
			s.awaited.push(call)
		}
		if _, _ = s.far.out.Write(frame); err != nil {
			return err
		}
	}
}

// produce returns what to send to the broker.
func (s *kafkaSession) produce(call kafkaCall, request *kmsg.ProduceRequest, frame []byte) ([]byte, error) {
	kept, fault, err := s.start(s.near, Call{Protocol: Kafka, Method: Publish, Target: kafkaTopic(request.Topics[0].Topic, request.Topics[0].TopicID)})
	if call.Call, call.fault = kept, fault.Kind; err != nil {
		return nil, err
	}
	switch fault.Kind {
	case Error, Drop:
		// The broker's answer to a harmless request keeps the place of the made-up one.
		call.response, frame = kafkaAnswer(request, fault.Kind), kmsg.NewRequestFormatter().AppendRequest(nil, &kmsg.ApiVersionsRequest{}, int32(call.id))
	case Duplicate:
		frame = slices.Concat(frame, frame)
		s.awaited.push(kafkaCall{id: call.id, fault: Duplicate})
		call.fault = ""
	}
	if request.Acks == 0 {
		if s.journal.end(kept, "ok"); call.response != nil {
			return nil, nil
		}
	}
	s.awaited.push(call)
	return frame, nil
}

func kafkaAnswer(request *kmsg.ProduceRequest, fault FaultKind) kmsg.Response {
	const unknownServerError = -1
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	for _, topic := range request.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, p := range topic.Partitions {
			partition := kmsg.NewProduceResponseTopicPartition()
			if partition.Partition = p.Partition; fault == Error {
				partition.ErrorCode = unknownServerError
			}
			answer.Partitions = append(answer.Partitions, partition)
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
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
		switch request := call.request; {
		case call.fault == LostReply:
			s.journal.end(call.Call, noAnswer)
			return errBroken
		case call.fault == Duplicate:
			continue
		case call.response != nil:
			s.journal.end(call.Call, string(call.fault))
			if frame = frame[:head]; call.response.IsFlexible() {
				frame = append(frame, 0)
			}
			frame = call.response.AppendTo(frame)
			binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
		case request == nil:
		case request.Key() == kmsg.Fetch.Int16() || request.Key() == kmsg.Metadata.Int16():
			response := request.ResponseKind()
			if response.ReadFrom(kafkaBody(frame, head, response.IsFlexible())) == nil {
				err = s.read(response)
			}
			fallthrough
		default:
			s.journal.end(call.Call, "ok")
		}
		if err != nil {
			return err
		} else if call.request != nil && call.request.Key() != kmsg.Fetch.Int16() {
			frame = bytes.ReplaceAll(frame, kafkaAddress(s.Target), kafkaAddress(s.Addr)) // or the client would go straight to the broker
		}
		_, _ = s.near.out.Write(frame)
	}
}

func (s *kafkaSession) read(response kmsg.Response) error {
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		for _, topic := range r.Topics {
			if topic.Topic != nil && topic.TopicID != [16]byte{} {
				kafkaTopics.Store(topic.TopicID, *topic.Topic)
			}
		}
	case *kmsg.FetchResponse:
		for _, topic := range r.Topics {
			if !slices.ContainsFunc(topic.Partitions, func(p kmsg.FetchResponseTopicPartition) bool { return len(p.RecordBatches) > 0 }) {
				continue
			}
			call, fault, err := s.start(s.far, Call{Protocol: Kafka, Method: Deliver, Target: kafkaTopic(topic.Topic, topic.TopicID)})
			if err != nil || fault.Kind == Error || fault.Kind == LostReply {
				return errBroken
			}
			s.journal.end(call, "ok")
		}
	}
	return nil
}

// kafkaAddress is how a response spells a broker's host and port.
func kafkaAddress(address string) []byte {
	parsed, _ := netip.ParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}
