package tap

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync/atomic"
)

// The types of packet.
const (
	mqttConnect   = 1
	mqttPublish   = 3
	mqttAck       = 4 // at QoS 1; that at QoS 2 is the next
	mqttSubscribe = 8
	mqttPing      = 12
	mqttPong      = 13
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
	version atomic.Uint32
	pings   awaited[[]byte] // the packet to give in the place of each answer, or nil
}

func newMQTT(l *link) session { return &mqttSession{link: l} }

// mqttPacket returns the next one's first byte, as much of its content as fits, and its whole size. The size is 0 if it cannot be read.
func (s *side) mqttPacket() (first byte, content []byte, size int64, err error) {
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
			return whole[0], whole[head:], int64(head) + int64(length), nil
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
		first, content, size, err := from.mqttPacket()
		switch kind := first >> 4; {
		case size == 0:
			return err
		case kind == mqttPublish:
			err = s.passMessage(from, s.message(method, first, content, size))
		case kind == mqttSubscribe && len(content) > 2:
			filter, _ := mqttString(s.afterProperties(content[2:]))
			err = s.passMessage(from, packet{Protocol: MQTT, Method: Subscribe, Target: filter, size: size})
		default:
			err = from.pass(size, s.note(kind, content, from), nil)
		}
		if err != nil {
			return err
		}
	}
}

// note follows a packet that is no call, and returns where it goes.
func (s *mqttSession) note(kind byte, content []byte, from *side) io.Writer {
	switch _, rest := mqttString(content); {
	case kind == mqttConnect && len(rest) > 0:
		s.version.Store(uint32(rest[0]))
	case kind == mqttPing:
		s.pings.push(nil)
	case kind == mqttPong:
		if answer, _ := s.pings.pop(); answer != nil {
			_, _ = from.other.out.Write(answer)
			return io.Discard
		}
	}
	return from.other.out
}

func (s *mqttSession) message(method string, first byte, content []byte, size int64) packet {
	const qosBits, repeatBit, idSize = 0b0110, 0b1000, 2
	topic, rest := mqttString(content)
	p := packet{Protocol: MQTT, Method: method, Target: topic, Partial: size > bufferSize, size: size}
	if qos := first & qosBits >> 1; qos > 0 && len(rest) >= idSize {
		id, idAt := [idSize]byte(rest), len(content)-len(rest)
		// The copy is at QoS 0. With the same id, it would be answered twice, or be left out.
		p.again = func(whole []byte) []byte {
			length, n := binary.Uvarint(whole[1:])
			content := whole[1+n:]
			return slices.Concat(binary.AppendUvarint([]byte{first &^ (qosBits | repeatBit)}, length-idSize), content[:idAt], content[idAt+idSize:])
		}
		if rest = rest[idSize:]; method == Publish {
			p.answer = func(fault FaultKind) bool { return s.acknowledge(qos, id, fault) }
		}
	}
	p.Body = s.afterProperties(rest)
	return p
}

// acknowledge sends a ping, whose answer keeps the place of a made-up one. Before version 5, that cannot be an error.
func (s *mqttSession) acknowledge(qos byte, id [2]byte, fault FaultKind) bool {
	const unspecifiedError = 0x80
	answer := []byte{(mqttAck + qos - 1) << 4, 2, id[0], id[1]}
	if fault == Error && s.version.Load() < 5 {
		return false
	} else if fault == Error {
		answer = append(answer, unspecifiedError)
		answer[1]++
	}
	s.pings.push(answer)
	_, err := s.far.out.Write([]byte{mqttPing << 4, 0})
	return err == nil
}

// afterProperties skips those that a packet has from version 5 on.
func (s *mqttSession) afterProperties(content []byte) []byte {
	if properties, n := binary.Uvarint(content); s.version.Load() >= 5 && n > 0 {
		return content[n+int(min(properties, uint64(len(content)-n))):]
	}
	return content
}
