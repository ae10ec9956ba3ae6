package tap

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

var redisOpening = regexp.MustCompile(`^\*\d+\r\n\$\d+\r\n`)

func opensRedis(first []byte) bool { return redisOpening.Match(first) }

// redisSession has a call for each command.
type redisSession struct {
	*link
	awaited  awaited[redisCall]
	unpaired atomic.Bool // replies no longer answer commands one for one
}

type redisCall struct {
	*Call
	fault FaultKind
}

func newRedis(l *link) session { return &redisSession{link: l} }

// redisLine splits off a line that is a type and a number.
func redisLine(text []byte) (number int, rest []byte, ok bool) {
	line, rest, whole := bytes.Cut(text, []byte("\r\n"))
	if !whole || len(line) < 2 {
		return 0, nil, false
	}
	number, err := strconv.Atoi(string(line[1:]))
	return number, rest, err == nil
}

// redisWords returns the command and its first argument, as far as they are in text, and whether they all are.
func redisWords(text []byte) (words [2]string, whole bool) {
	count, rest, whole := redisLine(text)
	for i := 0; whole && i < min(count, len(words)); i++ {
		var size int
		if size, rest, whole = redisLine(rest); whole && (size < 0 || size > len(rest)-2) {
			whole = false
		} else if whole {
			words[i], rest = string(rest[:min(size, 200)]), rest[size+2:]
		}
	}
	return words, whole
}

func (s *redisSession) requests() error {
	defer s.unpaired.Store(true)
	for first := s.near.first(); len(first) > 0 && first[0] == '*'; first = s.near.first() {
		var words [2]string
		if _, err := s.near.peekUntil(func(text []byte) int {
			var whole bool
			if words, whole = redisWords(text); whole || bytes.Count(text, []byte("\n")) >= 5 {
				return 0
			}
			return -1
		}); err != nil || words[0] == "" {
			return err
		}
		if err := s.command(strings.ToUpper(words[0]), words[1]); err != nil {
			return err
		}
	}
	return nil
}

// command fails a call by sending an unknown one in its place, so that replies stay in order and a transaction is discarded.
func (s *redisSession) command(name, key string) error {
	if name == "AUTH" {
		key = ""
	}
	var call redisCall
	// What a client says as it connects is no call of the program's.
	if !slices.Contains([]string{"AUTH", "HELLO", "SELECT", "CLIENT", "COMMAND"}, name) {
		kept, fault, err := s.start(s.near, Call{Protocol: Redis, Method: name, Target: key})
		if call = (redisCall{kept, fault.Kind}); err != nil {
			return err
		}
	}
	if !s.unpaired.Load() {
		s.awaited.push(call)
	}
	var to io.Writer = s.far.out
	switch {
	case call.fault == Duplicate:
		var command bytes.Buffer
		s.awaited.push(redisCall{Call: call.Call})
		err := s.near.passRedis(&command)
		_, _ = s.far.out.Write(bytes.Repeat(command.Bytes(), 2))
		return err
	case call.fault == Error:
		_, _ = s.far.out.WriteString("*1\r\n$8\r\nSEATRIAL\r\n")
		to = io.Discard
	case strings.HasSuffix(name, "SUBSCRIBE") || name == "MONITOR" || strings.HasSuffix(name, "SYNC") || name == "CLIENT" && strings.EqualFold(key, "reply"):
		s.unpaired.Store(true)
	}
	return s.near.passRedis(to)
}

func (s *redisSession) replies() error {
	for first := s.far.first(); len(first) > 0; first = s.far.first() {
		var call redisCall
		if first[0] != '>' { // a push answers nothing
			var awaited bool
			if call, awaited = s.awaited.pop(); !awaited && s.unpaired.Load() {
				return nil
			}
		}
		var to io.Writer = s.near.out
		switch line, _, _ := bytes.Cut(first, []byte("\r")); {
		case call.fault == LostReply:
			s.journal.end(call.Call, noAnswer)
			_ = s.near.out.Flush()
			return errBroken
		case call.fault == Error:
			s.journal.end(call.Call, "ERR")
			_, _ = s.near.out.WriteString("-ERR " + faultText + "\r\n")
			to = io.Discard
		case call.fault == Duplicate:
			to = io.Discard
		case call.Call == nil:
		case first[0] == '-':
			word, _, _ := bytes.Cut(line[1:], []byte(" "))
			s.journal.end(call.Call, cmp.Or(string(word), "ERR"))
		case first[0] == '_' || string(line) == "$-1" || string(line) == "*-1":
			s.journal.end(call.Call, "nil")
		default:
			s.journal.end(call.Call, "ok")
		}
		if err := s.far.passRedis(to); err != nil {
			return err
		}
	}
	return nil
}

// passRedis passes on one value, with all that is nested in it.
func (s *side) passRedis(to io.Writer) error {
	for left := 1; left > 0; left-- {
		line, err := s.peekUntil(endOfLine)
		if line == nil {
			return cmp.Or(err, io.EOF) // too long a line to read along
		}
		size := len(line)
		if number, _, ok := redisLine(line); ok && number >= 0 && number < 1<<31 {
			switch line[0] {
			case '$', '=', '!':
				size += number + len("\r\n")
			case '*', '~', '>':
				left += number
			case '%':
				left += 2 * number
			case '|':
				left += 2*number + 1
			}
		}
		if err := s.pass(int64(size), to, nil); err != nil {
			return err
		}
	}
	return nil
}
