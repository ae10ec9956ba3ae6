package tap

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A first message has no type, but a length and then a version or one of these.
const (
	sslRequest = 80877103
	gssRequest = 80877104
)

func opensPostgres(first []byte) bool {
	if len(first) < 8 {
		return false
	}
	size, code := binary.BigEndian.Uint32(first), binary.BigEndian.Uint32(first[4:])
	return 8 <= size && size <= 10_000 && (code>>16 == 3 || code == sslRequest || code == gssRequest)
}

// postgresSession has a call for each simple query, and for each statement that is bound.
type postgresSession struct {
	*link
	statements map[string]string // that have been prepared, by name
	awaited    awaited[postgresCall]
}

// postgresCall is a call, or the end of a batch: then the server says that it is ready.
type postgresCall struct {
	*Call
	fault  FaultKind
	simple bool
	sync   bool
}

func newPostgres(l *link) session { return &postgresSession{link: l, statements: map[string]string{}} }

// postgresMessage returns the next message's type, as much of its content as fits, and its whole size.
func (s *side) postgresMessage() (kind byte, content []byte, size int64, err error) {
	head, err := s.in.Peek(5)
	if err != nil || binary.BigEndian.Uint32(head[1:]) < 4 {
		return 0, nil, 0, err
	}
	size = 1 + int64(binary.BigEndian.Uint32(head[1:]))
	whole, err := s.peek(int(size))
	if err != nil {
		return 0, nil, 0, err
	}
	return whole[0], whole[5:], size, nil
}

// cString returns the string at an index among those that a message starts with.
func cString(content []byte, index int) []byte {
	for range index {
		_, content, _ = bytes.Cut(content, []byte{0})
	}
	text, _, _ := bytes.Cut(content, []byte{0})
	return text
}

func (s *postgresSession) requests() error {
	for code := uint32(sslRequest); code == sslRequest || code == gssRequest; {
		first, err := s.near.in.Peek(8)
		if err != nil || !opensPostgres(first) {
			return err
		}
		code = binary.BigEndian.Uint32(first[4:])
		if err := s.near.pass(int64(binary.BigEndian.Uint32(first)), s.far.out, nil); err != nil {
			return err
		}
	}
	for last, ignored := byte(0), false; ; {
		kind, content, size, err := s.near.postgresMessage()
		switch kind {
		case 0:
			return err
		case 'P':
			s.statements[string(cString(content, 0))] = string(cString(content, 1))
		case 'C':
			if len(content) > 0 && content[0] == 'S' {
				delete(s.statements, string(cString(content[1:], 0)))
			}
		case 'c', 'f': // a copy has ended, and the server has ignored the sync that came with its start
			ignored = last == 'B'
		case 'S', 'F':
			if !ignored {
				s.awaited.push(postgresCall{sync: true})
			}
			ignored = false
		case 'B':
			last = kind
			err = s.statement(s.statements[string(cString(content, 1))], false, &size)
		case 'Q':
			last = kind
			err = s.statement(string(cString(content, 0)), true, &size)
		}
		if err := cmp.Or(err, s.near.pass(size, s.far.out, nil)); err != nil {
			return err
		}
	}
}

// statement fails a call by sending one that cannot be parsed in its place, so that the server aborts the transaction as it would.
func (s *postgresSession) statement(sql string, simple bool, size *int64) error {
	call, fault, err := s.start(s.near, Call{Protocol: Postgres, Method: "SQL", Target: sql})
	if err != nil {
		*size = 0
		return err
	}
	if s.awaited.push(postgresCall{Call: call, fault: fault.Kind, simple: simple, sync: simple}); fault.Kind != Error {
		return nil
	}
	var failing pgproto3.FrontendMessage = &pgproto3.Parse{Name: faultText, Query: faultText}
	if simple {
		failing = &pgproto3.Query{String: faultText}
	}
	encoded, _ := failing.Encode(nil)
	_, _ = s.far.out.Write(encoded)
	_, err = s.near.in.Discard(int(*size))
	*size = 0
	return err
}

func (s *postgresSession) replies() error {
	// The answer to a request for encryption is one letter.
	for first := s.far.first(); len(first) == 1 && first[0] == 'N'; first = s.far.first() {
		if err := s.far.pass(1, s.near.out, nil); err != nil {
			return err
		}
	}
	if first := s.far.first(); len(first) == 0 || first[0] == 'S' || first[0] == 'G' {
		return nil
	}
	var current postgresCall
	outcome := ""
	for busy, started := false, false; ; {
		kind, content, size, err := s.far.postgresMessage()
		if kind == 0 {
			return err
		}
		if !busy && started && !strings.ContainsRune("NAS", rune(kind)) { // those come unasked
			current, busy = s.awaited.pop()
		}
		switch kind {
		case 'C':
			outcome = string(cString(content, 0))
		case 'I', 's':
			outcome = "ok"
		case 'E':
			outcome = "error " + sqlState(content)
		case 'Z':
			started = true
		}
		if current.fault == LostReply {
			return s.loseReply()
		} else if current.fault == Error && kind == 'E' {
			outcome, size, err = "error 58000", 0, s.replaceError(size)
		}
		if kind == 'Z' || !current.sync && outcome != "" {
			s.journal.end(current.Call, outcome)
			// After an error, the server skips the rest of a batch.
			for ; kind == 'E' && !current.sync && busy; s.journal.end(current.Call, "skipped") {
				current, busy = s.awaited.popIf(func(next postgresCall) bool { return !next.sync })
			}
			for kind == 'Z' && busy && !current.sync {
				current, busy = s.awaited.pop()
			}
			current, busy, outcome = postgresCall{}, false, ""
		}
		if err := cmp.Or(err, s.far.pass(size, s.near.out, nil)); err != nil {
			return err
		}
	}
}

// loseReply waits until the server has finished, and has committed if it is going to.
func (s *postgresSession) loseReply() error {
	for {
		kind, _, size, err := s.far.postgresMessage()
		if err != nil || kind == 0 || kind == 'Z' || kind == 'G' || kind == 's' {
			return errBroken
		}
		_, _ = s.far.in.Discard(int(size))
	}
}

func (s *postgresSession) replaceError(size int64) error {
	encoded, _ := (&pgproto3.ErrorResponse{Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: "58000", Message: faultText}).Encode(nil)
	_, _ = s.near.out.Write(encoded)
	_, err := s.far.in.Discard(int(size))
	return err
}

func sqlState(content []byte) string {
	for field := range bytes.SplitSeq(content, []byte{0}) {
		if code, ok := bytes.CutPrefix(field, []byte("C")); ok {
			return string(code)
		}
	}
	return ""
}
