package tap

import (
	"bytes"
	"io"
	"strconv"
	"strings"
)

func greetsNATS(first []byte) bool { return bytes.HasPrefix(first, []byte("INFO {")) }

// natsSession has a call for each subscription, and each message in either direction.
type natsSession struct {
	*link
	pings awaited[string] // the error to give in the place of each answer, or ""
}

func newNATS(l *link) session { return &natsSession{link: l} }

// natsOperation returns the next one's name, which is "" if it cannot be read, and the rest of it.
func (s *side) natsOperation() (name string, p packet, err error) {
	if first := s.first(); len(first) == 0 || first[0] < '\n' || first[0] == 0x16 { // that starts TLS
		return "", p, nil
	}
	line, err := s.peekUntil(endOfLine)
	words := strings.Fields(string(line))
	if len(words) == 0 {
		return "", p, err
	}
	if name, p.size = strings.ToUpper(words[0]), int64(len(line)); len(words) < 3 {
		return name, p, nil
	}
	p.Protocol, p.Target, p.Method = NATS, words[1], natsMethods[name]
	if !p.IsMessage() {
		return name, p, nil
	}
	var headers uint64
	if name[0] == 'H' {
		headers, _ = strconv.ParseUint(words[len(words)-2], 10, 32)
	}
	payload, _ := strconv.ParseUint(words[len(words)-1], 10, 32)
	start, end := p.size+int64(min(headers, payload)), p.size+int64(payload)
	p.size = end + int64(len("\r\n"))
	whole, err := s.peek(int(end))
	if p.Partial = int64(len(whole)) < end; !p.Partial {
		p.Body = whole[start:]
	}
	return name, p, err
}

var natsMethods = map[string]string{"PUB": Publish, "HPUB": Publish, "MSG": Deliver, "HMSG": Deliver, "SUB": Subscribe}

func (s *natsSession) requests() error {
	for {
		name, p, err := s.near.natsOperation()
		switch {
		case name == "" || err != nil:
			return err
		case p.Method == Publish:
			p.answer = func(fault FaultKind) bool { return fault == Error && s.refuse(p.Target) }
			fallthrough
		case p.Method == Subscribe:
			err = s.passMessage(s.near, p)
		case name == "PING":
			s.pings.push("")
			fallthrough
		default:
			err = s.near.pass(p.size, s.far.out, nil)
		}
		if err != nil {
			return err
		}
	}
}

// refuse sends a ping, as its answer comes just where the error would.
func (s *natsSession) refuse(subject string) bool {
	s.pings.push("-ERR 'Permissions Violation for Publish to " + strconv.Quote(subject) + ": " + faultText + "'\r\n")
	_, err := s.far.out.WriteString("PING\r\n")
	return err == nil
}

func (s *natsSession) replies() error {
	for {
		name, p, err := s.far.natsOperation()
		switch {
		case name == "" || err != nil:
			return err
		case p.Method == Deliver:
			err = s.passMessage(s.far, p)
		case name == "PONG":
			if refusal, _ := s.pings.pop(); refusal != "" {
				_, _ = s.near.out.WriteString(refusal)
				err = s.far.pass(p.size, io.Discard, nil)
				break
			}
			fallthrough
		default:
			err = s.far.pass(p.size, s.near.out, nil)
		}
		if err != nil {
			return err
		}
	}
}
