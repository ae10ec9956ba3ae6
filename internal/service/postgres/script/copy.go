package script

import (
	"bytes"
	"errors"
	"io"
)

var errCutShort = errors.New("the dump is cut short")

// CopyData returns the data of a statement that copies in: the lines up to one that is only "\.".
func (s *Scanner) CopyData() io.Reader {
	s.at = len(s.line)
	return &copyData{s: s}
}

type copyData struct {
	s    *Scanner
	done bool
}

func (c *copyData) Read(p []byte) (n int, err error) {
	for s := c.s; n < len(p); {
		if s.at == len(s.line) && !c.done && (!s.nextLine() || string(bytes.TrimRight(s.line, "\r\n")) == `\.`) {
			c.done, s.at = true, len(s.line)
			switch {
			case len(s.line) == 0 && s.err != io.EOF:
				return n, s.err
			case len(s.line) == 0 && s.IsDump:
				return n, errCutShort
			}
		}
		if c.done {
			return n, io.EOF
		}
		copied := copy(p[n:], s.line[s.at:])
		n, s.at = n+copied, s.at+copied
	}
	return n, nil
}

// SkipData passes the data of a statement that copies in.
func (s *Scanner) SkipData() { _, _ = io.Copy(io.Discard, s.CopyData()) }
