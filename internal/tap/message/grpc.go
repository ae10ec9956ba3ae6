package message

import (
	"encoding/binary"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A frame is a flag for compression, a length, and one message.
const frameHead = 5

// Frames splits a gRPC body. If it does not end with a whole frame, rest is what is left.
func Frames(body string) (frames []string, rest string) {
	for len(body) >= frameHead {
		size := frameHead + int(binary.BigEndian.Uint32([]byte(body[1:frameHead])))
		if size > len(body) {
			break
		}
		frames, body = append(frames, body[:size]), body[size:]
	}
	return frames, body
}

// ReadFrame returns [io.EOF] at the end of a gRPC body.
func ReadFrame(r io.Reader) (string, error) {
	var head [frameHead]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return "", err
	}
	size := int64(binary.BigEndian.Uint32(head[1:]))
	content, err := ReadBody(io.LimitReader(r, size))
	if err == nil && int64(len(content)) < size {
		err = io.ErrUnexpectedEOF
	}
	return string(head[:]) + content, err
}

func rewriteGRPC(body, encoding string, visit Visitor) string {
	frames, rest := Frames(body)
	var out []byte
	for i, frame := range frames {
		rewrite := func(content string) string {
			return rewriteProto("message["+strconv.Itoa(i)+"]", "", content, 0, visit)
		}
		content := frame[frameHead:]
		if frame[0] == 0 {
			content = rewrite(content)
		} else {
			content = rewriteCompressed(encoding, content, rewrite)
		}
		out = append(binary.BigEndian.AppendUint32(append(out, frame[0]), uint32(len(content))), content...)
	}
	if rest != "" {
		rest = visit(Field{Path: "body", Value: rest}).Value
	}
	return string(out) + rest
}

// protoField is a field as the wire has it, with no schema to name it.
type protoField struct {
	number  protowire.Number
	kind    protowire.Type
	raw     []byte
	content string // or the digits of a number
}

func parseProto(text string) (fields []protoField, ok bool) {
	for rest := []byte(text); len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 || kind == protowire.StartGroupType {
			return nil, false
		}
		f := protoField{number: number, kind: kind, raw: rest[:size]}
		_, _, tag := protowire.ConsumeTag(rest)
		switch value := f.raw[tag:]; kind {
		case protowire.BytesType:
			content, _ := protowire.ConsumeBytes(value)
			f.content = string(content)
		case protowire.VarintType:
			n, _ := protowire.ConsumeVarint(value)
			f.content = strconv.FormatInt(int64(n), 10)
		default:
			f.content = strconv.FormatUint(binary.LittleEndian.Uint64(append(value[:len(value):len(value)], 0, 0, 0, 0)), 10)
		}
		fields, rest = append(fields, f), rest[size:]
	}
	return fields, true
}

// IsText reports whether people could read the bytes.
func IsText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' })
}

// rewriteProto takes for a nested message whatever parses as one, unless it reads as text.
func rewriteProto(path, name, content string, depth int, visit Visitor) string {
	fields, ok := parseProto(content)
	if !ok || content == "" || depth > maxDepth || depth > 0 && IsText(content) && content[0] != '\n' {
		return visit(Field{Path: path, Name: name, Value: content}).Value
	}
	var out []byte
	seen := map[string]int{}
	for _, f := range fields {
		at, name := path+"."+strconv.Itoa(int(f.number)), name
		// The entries of a map come in any order, so each goes by its key.
		if entry, ok := parseProto(f.content); ok && f.kind == protowire.BytesType && len(entry) == 2 && entry[0].number == 1 && entry[1].number == 2 &&
			entry[0].kind == protowire.BytesType && IsText(entry[0].content) && len(entry[0].content) < 64 && countOf(fields, f.number) > 1 {
			at, name = at+"["+strconv.Quote(entry[0].content)+"]", entry[0].content
		} else if f.number != 2 || len(fields) != 2 {
			name = ""
		}
		if seen[at]++; seen[at] > 1 {
			at += "[" + strconv.Itoa(seen[at]-1) + "]"
		}
		out = append(out, f.rewrite(at, name, depth, visit)...)
	}
	return string(out)
}

// countOf stops at two.
func countOf(fields []protoField, number protowire.Number) (count int) {
	for i := 0; i < len(fields) && count < 2; i++ {
		if fields[i].number == number {
			count++
		}
	}
	return count
}

func (f protoField) rewrite(path, name string, depth int, visit Visitor) []byte {
	tag := protowire.AppendTag(nil, f.number, f.kind)
	if f.kind == protowire.BytesType {
		if changed := rewriteProto(path, name, f.content, depth+1, visit); changed != f.content {
			return protowire.AppendString(tag, changed)
		}
		return f.raw
	}
	changed := visit(Field{Path: path, Value: f.content, Literal: true}).Value
	if n, err := strconv.ParseInt(changed, 10, 64); err == nil && changed != f.content && f.kind == protowire.VarintType {
		return protowire.AppendVarint(tag, uint64(n))
	}
	return f.raw
}
