// Package script splits SQL into statements where psql would.
//
// A [Scanner] holds one statement at a time, so a dump of any size can be loaded.
package script

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxSize is the most bytes in a statement, or in a line of data.
const maxSize = 256 << 20

var errTooLong = fmt.Errorf("this statement or line is longer than the limit of %d MiB", maxSize>>20)

// Statement is one statement, or one backslash command of psql.
type Statement struct {
	Text         string
	Offset       int // of Text in the script, in bytes
	Line, Column int
	Params       []int // the numbers of its $1, $2…
	CopiesOut    bool
	CopiesIn     bool // its data follows it in the script
}

// A Scanner yields the statements of a script.
type Scanner struct {
	// IsDump is set once a comment has shown that pg_dump wrote the script.
	IsDump bool

	lines  *bufio.Reader
	line   []byte
	at     int // in line
	number int // of line
	offset int // of line
	err    error

	state
}

// state is what is known about the statement being read.
type state struct {
	Statement
	text    []byte
	started bool
	from    int // in the current line, where text stops

	parens, blocks int
	words          []string // the first few
	afterFrom      bool
}

// NewScanner reads a script from r.
func NewScanner(r io.Reader) *Scanner { return &Scanner{lines: bufio.NewReader(r)} }

// LastLine is the number of the last line that was read.
func (s *Scanner) LastLine() int { return s.number }

// nextLine reports whether there is one.
func (s *Scanner) nextLine() bool {
	if s.started {
		s.text = append(s.text, s.line[s.from:]...)
	}
	s.offset += len(s.line)
	s.line, s.at, s.from = s.line[:0], 0, 0
	for s.err == nil {
		part, err := s.lines.ReadSlice('\n')
		size := len(s.line) + len(part)
		if size > maxSize || s.started && len(s.text)+size > maxSize {
			s.line, s.err, s.number = nil, errTooLong, s.number+1
			break
		} else if size > cap(s.line) { // append would grow a long line in many small steps
			s.line = append(make([]byte, 0, min(4*size, maxSize)), s.line...)
		}
		if s.line = append(s.line, part...); err != bufio.ErrBufferFull {
			s.err = err
			break
		}
	}
	if len(s.line) == 0 {
		return false
	}
	s.number++
	return true
}

// Next returns the next statement, or [io.EOF].
func (s *Scanner) Next() (Statement, error) {
	s.state = state{text: s.text[:0]}
	for s.at < len(s.line) || s.nextLine() {
		if s.token() {
			break
		}
	}
	if s.err != nil && s.err != io.EOF {
		return Statement{}, s.err
	} else if !s.started {
		return Statement{}, io.EOF
	}
	s.Text, s.started = string(append(s.text, s.line[s.from:s.at]...)), false
	return s.Statement, nil
}

var dollarQuote = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)

// token passes one token, and reports whether it ends the statement.
func (s *Scanner) token() (end bool) {
	rest := s.line[s.at:]
	c := rest[0]
	switch {
	case c <= ' ' || c == ';' && !s.started:
		s.at++
		return false
	case bytes.HasPrefix(rest, []byte("--")):
		s.IsDump = s.IsDump || bytes.HasPrefix(rest, []byte("-- PostgreSQL database ")) || bytes.HasPrefix(rest, []byte("-- Dumped "))
		s.at = len(s.line)
		return false
	case bytes.HasPrefix(rest, []byte("/*")):
		s.comment()
		return false
	case !s.started:
		if s.begin(); c == '\\' {
			s.at += len(bytes.TrimRight(rest, "\r\n"))
			return true
		}
	}
	switch {
	case c == '\'' || c == '"':
		s.quoted(false)
	case c == '$':
		s.dollar(rest)
	case isWordByte(c):
		s.word(rest)
	case c == '(':
		s.parens, s.at = s.parens+1, s.at+1
	case c == ')':
		s.parens, s.at = s.parens-1, s.at+1
	default:
		s.at++
	}
	return c == ';' && s.parens <= 0 && s.blocks == 0
}

func (s *Scanner) begin() {
	s.started, s.from = true, s.at
	s.Offset, s.Line, s.Column = s.offset+s.at, s.number, s.at+1
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// comment passes a block comment, which may hold others. One that never ends is left for the server to refuse.
func (s *Scanner) comment() {
	opened := Statement{Text: "/*", Offset: s.offset + s.at, Line: s.number, Column: s.at + 1}
	for depth := 0; s.at < len(s.line) || s.nextLine(); {
		switch rest := s.line[s.at:]; {
		case bytes.HasPrefix(rest, []byte("/*")):
			depth, s.at = depth+1, s.at+2
		case bytes.HasPrefix(rest, []byte("*/")):
			if depth, s.at = depth-1, s.at+2; depth == 0 {
				return
			}
		default:
			s.at++
		}
	}
	if !s.started {
		s.Statement, s.text, s.started = opened, []byte(opened.Text), true
	}
}

// quoted passes a string or a name. A doubled quote needs no care: it ends one and starts the next.
func (s *Scanner) quoted(escapes bool) {
	quote := s.line[s.at]
	for s.at++; s.at < len(s.line) || s.nextLine(); {
		c := s.line[s.at]
		s.at++
		if escapes && s.at < len(s.line) && (c == '\\' || c == quote && s.line[s.at] == quote) {
			s.at++
		} else if c == quote {
			return
		}
	}
}

func (s *Scanner) dollar(rest []byte) {
	if digits := len(rest) - 1 - len(bytes.TrimLeft(rest[1:], "0123456789")); digits > 0 {
		number, _ := strconv.Atoi(string(rest[1 : 1+digits]))
		// In these, $1 is a parameter of what is being defined.
		if s.at += 1 + digits; !s.definesRoutine() && (len(s.words) == 0 || s.words[0] != "prepare") {
			s.Params = append(s.Params, number)
		}
		return
	}
	tag := bytes.Clone(dollarQuote.Find(rest))
	if s.at += max(len(tag), 1); tag == nil {
		return
	}
	for s.at < len(s.line) || s.nextLine() {
		if i := bytes.Index(s.line[s.at:], tag); i >= 0 {
			s.at += i + len(tag)
			return
		}
		s.at = len(s.line)
	}
}

func (s *Scanner) word(rest []byte) {
	size := 1
	for size < len(rest) && isWordByte(rest[size]) {
		size++
	}
	s.at += size
	is := func(word string) bool { return size == len(word) && strings.EqualFold(string(rest[:size]), word) }
	if is("e") && size < len(rest) && rest[size] == '\'' {
		s.quoted(true)
		return
	}
	if len(s.words) < 4 {
		s.words = append(s.words, strings.ToLower(string(rest[:size])))
	}
	switch {
	case s.parens > 0:
	case s.words[0] == "copy":
		s.CopiesOut = s.CopiesOut || is("stdout")
		s.CopiesIn, s.afterFrom = s.CopiesIn || s.afterFrom && is("stdin"), is("from")
	case !s.definesRoutine():
	case is("begin"), is("case") && s.blocks > 0:
		// A body in BEGIN ATOMIC … END has semicolons of its own.
		s.blocks++
	case is("end") && s.blocks > 0:
		s.blocks--
	}
}

func (s *Scanner) definesRoutine() bool {
	return len(s.words) > 1 && s.words[0] == "create" &&
		slices.ContainsFunc([]string{s.words[1], s.words[len(s.words)-1]}, func(w string) bool { return w == "function" || w == "procedure" })
}
