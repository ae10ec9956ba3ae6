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

// natsOperation returns the next one's name, its subject, and its whole size. The name is "" if it cannot be read.
func (s *side) natsOperation() (name, subject string, size int64, err error) {
	if first := s.first(); len(first) == 0 || first[0] < '\n' || first[0] == 0x16 { // that starts TLS
		return "", "", 0, nil
	}
	line, err := s.peekUntil(endOfLine)
	words := strings.Fields(string(line))
	if len(words) == 0 {
		return "", "", 0, err
	}
	if name, size = strings.ToUpper(words[0]), int64(len(line)); len(words) < 3 {
		return name, "", size, nil
	} else if name == "PUB" || name == "HPUB" || name == "MSG" || name == "HMSG" {
		payload, _ := strconv.ParseUint(words[len(words)-1], 10, 32)
		size += int64(payload) + int64(len("\r\n"))
	}
	return name, words[1], size, nil
}

func (s *natsSession) requests() error {
	for {
		name, subject, size, err := s.near.natsOperation()
		switch name {
		case "":
			return err
		case "PUB", "HPUB":
			// The answer to a ping comes just where the error would.
			err = s.passMessage(s.near, Call{Protocol: NATS, Method: Publish, Target: subject}, size, func() error {
				s.pings.push("-ERR 'Permissions Violation for Publish to " + strconv.Quote(subject) + ": " + faultText + "'\r\n")
				_, err := s.far.out.WriteString("PING\r\n")
				return err
			})
		case "SUB":
			err = s.passMessage(s.near, Call{Protocol: NATS, Method: Subscribe, Target: subject}, size, nil)
		case "PING":
			s.pings.push("")
			fallthrough
		default:
			err = s.near.pass(size, s.far.out, nil)
		}
		if err != nil {
			return err
		}
	}
}

func (s *natsSession) replies() error {
	for {
		name, subject, size, err := s.far.natsOperation()
		switch name {
		case "":
			return err
		case "MSG", "HMSG":
			err = s.passMessage(s.far, Call{Protocol: NATS, Method: Deliver, Target: subject}, size, nil)
		case "PONG":
			if refusal, _ := s.pings.pop(); refusal != "" {
				_, _ = s.near.out.WriteString(refusal)
				err = s.far.pass(size, io.Discard, nil)
				break
			}
			fallthrough
		default:
			err = s.far.pass(size, s.near.out, nil)
		}
		if err != nil {
			return err
		}
	}
}
