package record

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/seatrial/seatrial/internal/diag"
)

// MaxSize is the most bytes that one record may have.
const MaxSize = 16 << 20

const byteOrderMark = "\uFEFF"

var errOpenQuote = errors.New("a quoted field never ends")

// A Reader yields the records of one file, in the manner of [bufio.Scanner].
type Reader struct {
	// Header is the header line as it was written, and Names are its fields.
	// JSON Lines have neither.
	Header []byte
	Names  []string

	path      string
	format    Format
	separator byte
	scanner   *bufio.Scanner
	saved     bool // people may have left empty rows in it

	raw, body  []byte // the current record, with and without its line end
	quoted     bool   // it holds a quote, and is split into fields
	fields     []Field
	line, next int
	err        error
}

// Field is one field of CSV or TSV, without its quotes.
type Field struct {
	Text   []byte
	Quoted bool
}

// NewReader reads what a program wrote: the first line is the header, and
// every later one is a record. path names src in errors.
func NewReader(src io.Reader, path string, format Format) *Reader {
	r := newReader(src, path, format, format.Separator(), 1)
	r.readHeader()
	return r
}

// NewPrintedReader is [NewReader], but skips a byte order mark. If names are
// given, no line is a header. A long text is read in large pieces.
func NewPrintedReader(src io.Reader, path string, format Format, names []string, long bool) *Reader {
	buffered := bufio.NewReaderSize(stickyReader{src, new(error)}, 16)
	if mark, _ := buffered.Peek(len(byteOrderMark)); string(mark) == byteOrderMark {
		_, _ = buffered.Discard(len(mark))
	}
	r := newReader(buffered, path, format, format.Separator(), 1)
	if long {
		r.scanner.Buffer(make([]byte, 0, headSize), MaxSize)
	}
	if r.Names = names; names == nil {
		r.readHeader()
	}
	return r
}

func newReader(src io.Reader, path string, format Format, separator byte, line int) *Reader {
	r := &Reader{path: path, format: format, separator: separator, next: line, scanner: bufio.NewScanner(src)}
	r.scanner.Buffer(nil, MaxSize)
	r.scanner.Split(r.split)
	return r
}

func (r *Reader) readHeader() {
	if r.format == JSONL || !r.scan() {
		return
	}
	r.Header = bytes.Clone(r.raw)
	for _, field := range r.Fields() {
		r.Names = append(r.Names, string(field.Text))
	}
}

// Scan moves to the next record. It returns false at the end, or on an error.
func (r *Reader) Scan() bool {
	for r.scan() {
		if r.blank() {
			continue
		}
		if r.format == JSONL {
			return true
		}
		if n := r.count(); n != len(r.Names) && (!r.saved || !r.padded()) {
			hint := ""
			if n < len(r.Names) && len(r.raw) == len(r.body) {
				hint = "; the file seems to be cut off here"
			}
			r.err = r.Pos().Errorf("this row has %s, but the header has %d%s", diag.Count(n, "field"), len(r.Names), hint)
			return false
		}
		return true
	}
	return false
}

func (r *Reader) scan() bool {
	if r.err != nil {
		return false
	}
	r.line = r.next
	if !r.scanner.Scan() {
		if err := r.scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			r.err = r.Pos().Errorf("this record is longer than the limit of %d MiB", MaxSize>>20)
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			r.err = r.Pos().Errorf("the file is cut off here: %w", err)
		} else if err != nil {
			r.err = r.Pos().Errorf("%w", err)
		}
		return false
	}
	r.raw = r.scanner.Bytes()
	r.body = trimLineEnd(r.raw)
	r.next++
	if r.quoted {
		r.next += bytes.Count(r.body, []byte{'\n'})
	}
	return true
}

// split finds the end of a record. Most have no quote, and end with their line.
func (r *Reader) split(data []byte, atEOF bool) (int, []byte, error) {
	size := bytes.IndexByte(data, '\n') + 1
	if size == 0 {
		if !atEOF || len(data) == 0 {
			return 0, nil, nil
		}
		size = len(data)
	}
	r.quoted = r.format != JSONL && bytes.IndexByte(data[:size], '"') >= 0
	if r.quoted {
		r.fields, size = splitFields(r.fields[:0], data, r.separator, atEOF)
		if size == 0 && atEOF {
			return 0, nil, errOpenQuote
		} else if size == 0 {
			return 0, nil, nil
		}
	}
	return size, data[:size], nil
}

// blank reports whether the current line is no record. In a table of one
// column, an empty line is a row that holds NULL.
func (r *Reader) blank() bool {
	if len(r.Names) == 1 {
		return false
	}
	for _, c := range r.body {
		if c == r.separator || c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

// padded reports whether only empty fields follow those that the header names.
func (r *Reader) padded() bool {
	fields := r.Fields()
	return len(fields) > len(r.Names) && filled(fields[len(r.Names):]) == 0
}

func (r *Reader) count() int {
	if r.quoted {
		return len(r.fields)
	}
	return countByte(r.body, r.separator) + 1
}

// Saved reports whether the reader is for a file that people saved.
func (r *Reader) Saved() bool { return r.saved }

// Separator returns the byte between the fields of this file.
func (r *Reader) Separator() byte { return r.separator }

// Raw returns the current record as it was written, with its line end.
// Like the fields, it is valid until the next Scan.
func (r *Reader) Raw() []byte { return r.raw }

// Fields returns all fields of the current record.
func (r *Reader) Fields() []Field {
	if !r.quoted {
		r.fields = splitPlain(r.fields[:0], r.body, r.separator)
	}
	return r.fields
}

// Field returns the text of one field, at less cost than Fields.
func (r *Reader) Field(index int) []byte {
	if r.quoted {
		return r.fields[index].Text
	}
	rest := r.body
	for range index {
		rest = rest[bytes.IndexByte(rest, r.separator)+1:]
	}
	if end := bytes.IndexByte(rest, r.separator); end >= 0 {
		return rest[:end]
	}
	return rest
}

// Empty reports whether the current record is only separators.
func (r *Reader) Empty() bool {
	return r.format != JSONL && (len(r.body) == 0 || r.body[0] == r.separator) && filled(r.Fields()) == 0
}

// Pos is where the current record starts.
func (r *Reader) Pos() diag.Pos { return diag.At(r.path, r.line) }

// Line is the line of Pos.
func (r *Reader) Line() int { return r.line }

// Err returns what stopped Scan before the end.
func (r *Reader) Err() error { return r.err }

func trimLineEnd(line []byte) []byte {
	for _, end := range [...]byte{'\n', '\r'} {
		if n := len(line); n > 0 && line[n-1] == end {
			line = line[:n-1]
		}
	}
	return line
}
