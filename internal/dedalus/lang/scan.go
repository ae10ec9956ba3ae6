package lang

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"text/scanner"
	"unicode"
	"unicode/utf8"

	"github.com/seatrial/seatrial/internal/diag"
)

// maxTokens bounds a clause, and with it the depth of every recursion over one.
const maxTokens = 2000

// tokens is a file's tokens, one at a time. After the first error it is at the end of the file.
type tokens struct {
	scanner scanner.Scanner
	text    string // of the current token; "" at the end
	pos     diag.Pos
	end     diag.Pos // of the token before
	count   int      // in this clause
	err     error
}

func (t *tokens) open(path string, source []byte) {
	t.pos.File = path
	s := t.scanner.Init(bytes.NewReader(bytes.TrimPrefix(source, []byte("\uFEFF"))))
	s.Mode = scanner.ScanIdents | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	// Numbers are scanned as words, so that Go's rules for them do not apply.
	s.IsIdentRune = func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	s.Error = func(s *scanner.Scanner, message string) {
		at := s.Position
		if !at.IsValid() {
			at = s.Pos()
		}
		if message == "literal not terminated" {
			message = "this string has no closing quote"
		}
		t.fail(diag.Pos{File: path, Line: at.Line, Column: at.Column}, "%s", message)
	}
	t.next()
}

// next moves on, and returns the token that it leaves.
func (t *tokens) next() string {
	left := t.text
	t.end = t.pos.After(left)
	t.scanner.Scan()
	t.text, t.pos.Line, t.pos.Column = t.scanner.TokenText(), max(t.scanner.Line, 1), max(t.scanner.Column, 1)
	if pair := t.text + string(t.scanner.Peek()); pair == ":-" || slices.Contains(comparators, pair) {
		t.scanner.Next()
		t.text = pair
	}
	if t.count++; t.count > maxTokens {
		t.fail(t.pos, "this clause is longer than the limit of %d tokens", maxTokens)
	}
	if t.err != nil {
		t.text = ""
	}
	return left
}

// first returns the first character of the current token.
func (t *tokens) first() rune {
	r, _ := utf8.DecodeRuneInString(t.text)
	return r
}

func (t *tokens) accept(text string) bool {
	if t.text != text {
		return false
	}
	t.next()
	return true
}

func (t *tokens) expect(text, wanted string) {
	if t.accept(text) {
		return
	}
	if t.pos.Line > t.end.Line {
		t.pos = t.end // what is missing belongs on the line before
	}
	t.want(wanted)
}

func (t *tokens) want(what string) {
	got := fmt.Sprintf("%.40q", t.text)
	if t.text == "" {
		got = "the end of the file"
	} else if t.first() == '"' {
		got = "a string"
	}
	t.fail(t.pos, "want %s, got %s", what, got)
}

func (t *tokens) fail(pos diag.Pos, format string, args ...any) {
	if t.text = ""; t.err == nil {
		t.err = pos.Errorf(format, args...)
	}
}

func (t *tokens) string() string {
	text, err := strconv.Unquote(t.text)
	if err != nil || t.first() != '"' {
		t.want("a string in double quotes")
	}
	t.next()
	return text
}

func (t *tokens) integer(sign string) int64 {
	value, err := strconv.ParseInt(sign+t.text, 10, 64)
	if err != nil {
		t.want("an integer of at most 64 bits")
	}
	t.next()
	return value
}
