package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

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

// countByte looks at eight bytes at a time. On a short line, it is several times faster than [bytes.Count].
func countByte(line []byte, c byte) (n int) {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	for ; len(line) >= 8; line = line[8:] {
		differs := binary.LittleEndian.Uint64(line) ^ ones*uint64(c)
		n += bits.OnesCount64(^(differs&low7 + low7 | differs | low7))
	}
	for _, other := range line {
		if other == c {
			n++
		}
	}
	return n
}
