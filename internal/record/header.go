package record

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"
)

const (
	headSize  = 256 << 10
	headLines = 32
)

// NewSavedReader reads a file as people save them: perhaps with another
// separator, or with a title above the header. The header is the first line
// that has all the wanted names or, failing that, the first that looks like one.
func NewSavedReader(src io.Reader, path string, format Format, wanted []string) *Reader {
	buffered := bufio.NewReaderSize(stickyReader{src, new(error)}, headSize)
	header := headerLine{separator: format.Separator(), line: 1}
	if format != JSONL {
		head, _ := buffered.Peek(headSize) // Scan meets the same error, and knows its line
		header = findHeader(head, header, wanted)
		_, _ = buffered.Discard(header.offset)
	}
	r := newReader(buffered, path, format, header.separator, header.line)
	r.saved = true
	r.scanner.Buffer(make([]byte, 0, headSize), MaxSize) // large enough to be read into directly
	r.readHeader()
	if bytes.HasPrefix(r.Header, []byte("\x1f\x8b")) || bytes.HasPrefix(r.Header, []byte("\x28\xb5\x2f\xfd")) {
		r.err = r.Pos().Errorf("this file is compressed; end its name with .gz or .zst")
	} else if bytes.ContainsRune(trimLineEnd(r.Header), '\r') && !bytes.ContainsRune(r.Header, '\n') {
		r.err = r.Pos().Errorf("the lines of this file end with CR alone; save it with LF or CRLF")
	}
	return r
}

// stickyReader repeats an error, which [bufio.Reader.Peek] would use up.
type stickyReader struct {
	src io.Reader
	err *error
}

func (s stickyReader) Read(p []byte) (n int, err error) {
	if *s.err == nil {
		n, *s.err = s.src.Read(p)
	}
	return n, *s.err
}

type headerLine struct {
	offset, line int
	separator    byte
	filled       int
}

func findHeader(head []byte, first headerLine, wanted []string) headerLine {
	var candidates []headerLine
	widest := first
	for offset, line := 0, 1; offset < len(head) && line <= headLines; line++ {
		for _, separator := range []byte{first.separator, ',', ';', '\t', '|'} {
			fields, _ := splitFields(nil, head[offset:], separator, true)
			candidate := headerLine{offset, line, separator, filled(fields)}
			if len(wanted) > 0 && hasNames(fields, wanted) {
				return candidate
			}
			candidates = append(candidates, candidate)
			if candidate.filled > widest.filled {
				widest = candidate
			}
		}
		end := bytes.IndexByte(head[offset:], '\n')
		if end < 0 {
			break
		}
		offset += end + 1
	}
	// A title fills far fewer fields than the table under it.
	for _, candidate := range candidates {
		if candidate.separator == widest.separator && 2*candidate.filled > widest.filled {
			return candidate
		}
	}
	return first
}

func hasNames(fields []Field, wanted []string) bool {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = string(field.Text)
	}
	return !slices.ContainsFunc(wanted, func(name string) bool { return len(Find(names, name)) == 0 })
}

// Find returns the indexes of name among names. Where it is not there exactly,
// letter case and spacing are ignored, so that "Call Sign" is call_sign.
func Find(names []string, name string) []int {
	var exact, loose []int
	for i, candidate := range names {
		if candidate == name {
			exact = append(exact, i)
		} else if strings.EqualFold(Words(candidate), Words(name)) {
			loose = append(loose, i)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return loose
}

// Words spells a name with _ for its spaces.
func Words(name string) string { return strings.Join(strings.Fields(name), "_") }
