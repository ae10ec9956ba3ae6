package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Split returns the fields of one line. If a quote is left open, quotes are only text.
func Split(line []byte, separator byte) []Field {
	if fields, size := splitFields(nil, line, separator, true); size > 0 {
		return fields
	}
	return splitPlain(nil, line, separator)
}

// Join is the reverse of [Split].
func Join(fields []Field, separator byte) (line []byte) {
	for i, field := range fields {
		if i > 0 {
			line = append(line, separator)
		}
		if field.Quoted {
			line = append(append(append(line, '"'), bytes.ReplaceAll(field.Text, []byte(`"`), []byte(`""`))...), '"')
		} else {
			line = append(line, field.Text...)
		}
	}
	return line
}

// splitFields appends the fields of the first record in data, and returns the
// record's size. The size is 0 if data ends before the record does.
func splitFields(fields []Field, data []byte, separator byte, atEOF bool) ([]Field, int) {
	for start := 0; ; {
		open, closed := start, start
		for open < len(data) && data[open] == ' ' {
			open++
		}
		quoted := open < len(data) && data[open] == '"'
		if quoted {
			if closed = closingQuote(data, open); closed < 0 {
				return fields, 0
			}
		}
		// With more text after it, that was no closing quote, and the opening one is part of the text.
		if after := closed + 1; quoted && after < len(data) && !endsField(data[after:], separator) {
			quoted, closed = false, start
		}
		end := closed
		for end < len(data) && data[end] != separator && data[end] != '\n' {
			end++
		}
		if end == len(data) && !atEOF {
			return fields, 0
		}
		last := end == len(data) || data[end] == '\n'
		text := data[start:end]
		if last {
			text = trimLineEnd(text)
		}
		if quoted && len(bytes.TrimSpace(data[closed+1:end])) == 0 {
			fields = append(fields, Field{Text: unquote(data[open+1 : closed]), Quoted: true})
		} else {
			fields = append(fields, Field{Text: text})
		}
		if last {
			return fields, min(end+1, len(data))
		}
		start = end + 1
	}
}

func endsField(rest []byte, separator byte) bool {
	rest = bytes.TrimLeft(rest, " \r")
	return len(rest) == 0 || rest[0] == separator || rest[0] == '\n'
}

func closingQuote(data []byte, open int) int {
	for at := open + 1; ; at += 2 {
		next := bytes.IndexByte(data[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		if at+1 == len(data) || data[at+1] != '"' {
			return at
		}
	}
}

func unquote(text []byte) []byte {
	if bytes.IndexByte(text, '"') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
}

// filled counts the fields that hold something.
func filled(fields []Field) int {
	n := 0
	for _, field := range fields {
		if len(bytes.TrimSpace(field.Text)) > 0 {
			n++
		}
	}
	return n
}

// matches sets the top bit of each of the first eight bytes that is c.
func matches(line []byte, c byte) uint64 {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	differs := binary.LittleEndian.Uint64(line) ^ ones*uint64(c)
	return ^(differs&low7 + low7 | differs | low7)
}

// countByte looks at eight bytes at a time. On a short line, it is several times faster than [bytes.Count].
func countByte(line []byte, c byte) (n int) {
	for ; len(line) >= 8; line = line[8:] {
		n += bits.OnesCount64(matches(line, c))
	}
	for _, other := range line {
		if other == c {
			n++
		}
	}
	return n
}

// splitPlain appends the fields of a line that holds no quote.
func splitPlain(fields []Field, line []byte, separator byte) []Field {
	start, at := 0, 0
	for ; at+8 <= len(line); at += 8 {
		for found := matches(line[at:], separator); found != 0; found &= found - 1 {
			end := at + bits.TrailingZeros64(found)/8
			fields, start = append(fields, Field{Text: line[start:end]}), end+1
		}
	}
	for ; at < len(line); at++ {
		if line[at] == separator {
			fields, start = append(fields, Field{Text: line[start:at]}), at+1
		}
	}
	return append(fields, Field{Text: line[start:]})
}
