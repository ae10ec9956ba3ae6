package tap

import (
	"bytes"
	"encoding/binary"
)

// The types of packet.
const (
	mqttConnect   = 1
	mqttPublish   = 3
	mqttSubscribe = 8
)

func opensMQTT(first []byte) bool {
	if len(first) < 2 || first[0] != mqttConnect<<4 {
		return false
	}
	_, n := binary.Uvarint(first[1:])
	return n > 0 && (bytes.HasPrefix(first[1+n:], []byte("\x00\x04MQTT")) || bytes.HasPrefix(first[1+n:], []byte("\x00\x06MQIsdp")))
}

// mqttSession has a call for each subscription, and each message in either direction.
type mqttSession struct {
	*link
	version byte // known only to the pump of requests
}

func newMQTT(l *link) session { return &mqttSession{link: l} }

// mqttPacket returns the next one's type, as much of its content as fits, and its whole size. The size is 0 if it cannot be read.
func (s *side) mqttPacket() (kind byte, content []byte, size int64, err error) {
	const longestHead = 5
	for head := 2; head <= longestHead; head++ {
		start, err := s.in.Peek(head)
		if err != nil {
			return 0, nil, 0, err
		} else if length, n := binary.Uvarint(start[1:]); n > 0 {
			whole, err := s.peek(head + int(length))
			if err != nil {
				return 0, nil, 0, err
			}
			return whole[0] >> 4, whole[head:], int64(head) + int64(length), nil
		}
	}
	return 0, nil, 0, nil
}

// mqttString splits off a string that starts with its length.
func mqttString(content []byte) (text string, rest []byte) {
	if len(content) < 2 {
		return "", nil
	}
	end := min(2+int(binary.BigEndian.Uint16(content)), len(content))
	return string(content[2:end]), content[end:]
}

func (s *mqttSession) requests() error { return s.pumpPackets(s.near, Publish) }
func (s *mqttSession) replies() error  { return s.pumpPackets(s.far, Deliver) }

func (s *mqttSession) pumpPackets(from *side, method string) error {
	for {
		kind, content, size, err := from.mqttPacket()
		switch topic, rest := mqttString(content); {
		case size == 0:
			return err
		case kind == mqttPublish:
			err = s.passMessage(from, Call{Protocol: MQTT, Method: method, Target: topic}, size, nil)
		case kind == mqttSubscribe && from == s.near && len(content) > 2:
			err = s.passMessage(from, Call{Protocol: MQTT, Method: Subscribe, Target: s.filter(content[2:])}, size, nil)
		case kind == mqttConnect && from == s.near && len(rest) > 0:
			s.version = rest[0]
			fallthrough
		default:
			err = from.pass(size, from.other.out, nil)
		}
		if err != nil {
			return err
		}
	}
}

// filter returns the first that a client subscribes to. From version 5, properties come before it.
func (s *mqttSession) filter(content []byte) string {
	if properties, n := binary.Uvarint(content); s.version >= 5 && n > 0 {
		content = content[n+int(min(properties, uint64(len(content)-n))):]
	}
	filter, _ := mqttString(content)
	return filter
}
