package feed

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/stored"
	"github.com/seatrial/seatrial/internal/table"
)

// CaptureFormat is the version of the files that a capture is made of. Each is
// JSON Lines: a [CaptureHeader], the messages of one topic, and a [CaptureEnd].
const CaptureFormat = 1

const captureMark = `{"seatrial_capture":`

// CaptureHeader is the first line of a capture's file.
type CaptureHeader struct {
	Format   int    `json:"seatrial_capture"`
	Topic    string `json:"topic"`
	Unframed bool   `json:"unframed,omitempty"`
	Output   bool   `json:"output,omitempty"` // it is what the system answered
}

// CaptureEnd is the last line of a file whose capture ended in good order.
type CaptureEnd struct {
	End     bool  `json:"end"`
	Dropped int64 `json:"dropped"` // in the whole capture
}

// AppendCaptured appends a message as a line of a capture.
func AppendCaptured(out []byte, m *Message) []byte {
	out = strconv.AppendInt(append(out, `{"time":`...), int64(m.Time), 10)
	if m.Key != nil {
		out = appendBytes(append(out, `,"key":`...), m.Key)
	}
	for i, h := range m.Headers {
		if i == 0 {
			out = append(out, `,"headers":[[`...)
		} else {
			out = append(out, ",["...)
		}
		out = append(appendBytes(append(appendBytes(out, []byte(h.Name)), ','), h.Value), ']')
	}
	if len(m.Headers) > 0 {
		out = append(out, ']')
	}
	if embeds(m.Value) {
		return append(append(append(out, `,"json":`...), m.Value...), "}\n"...)
	}
	return append(appendBytes(append(out, `,"value":`...), m.Value), "}\n"...)
}

// embeds reports whether a value can stand in a line of JSON as it is, and be read back byte for byte.
func embeds(value []byte) bool {
	n := len(value)
	return n > 1 && (value[0] == '{' && value[n-1] == '}' || value[0] == '[' && value[n-1] == ']') &&
		bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 && utf8.Valid(value) && gjson.ValidBytes(value)
}

func appendBytes(out, value []byte) []byte {
	switch {
	case value == nil:
		return append(out, "null"...)
	case utf8.Valid(value):
		return gjson.AppendJSONString(out, table.Borrow(value))
	}
	return append(base64.StdEncoding.AppendEncode(append(out, `{"base64":"`...), value), `"}`...)
}

func readBytes(value gjson.Result) ([]byte, bool) {
	if value.IsObject() {
		encoded := value.Get("base64")
		decoded, err := base64.StdEncoding.DecodeString(encoded.Str)
		return decoded, err == nil && encoded.Type == gjson.String
	} else if value.Type == gjson.String {
		return append([]byte{}, value.Str...), true
	}
	return nil, value.Type == gjson.Null
}

// decodeCaptured reads the current line of a capture, and reports whether it is a message.
func (r *reader) decodeCaptured() bool {
	line, m := r.Raw(), &r.message
	m.Key, m.Headers, m.Value = nil, m.Headers[:0], nil
	stamp, valued, whole := "", false, true
	for member := (members{text: table.Borrow(line)}); member.next(); {
		ok := true
		switch member.name {
		case "time":
			stamp = member.value
		case "key":
			m.Key, ok = readBytes(gjson.Parse(member.value))
		case "headers":
			ok = m.readHeaders(gjson.Parse(member.value))
		case "json":
			m.Value, valued = line[member.start:member.end], true
		case "value":
			m.Value, ok = readBytes(gjson.Parse(member.value))
			valued = true
		case "end", "seatrial_capture":
			return false
		default:
			ok = false
		}
		whole = whole && ok
	}
	if !whole || !valued {
		r.err = r.Pos().Errorf("this record is damaged: want a time, and its json or value")
	} else if count, err := strconv.ParseInt(stamp, 10, 64); err == nil {
		m.Time = Time(count)
	} else if stamp == "" {
		r.err = r.Pos().Errorf("this record has no time")
	} else {
		r.err = r.Pos().Errorf("the time %s is not a count of nanoseconds since 1970", stamp)
	}
	return r.err == nil
}

func (m *Message) readHeaders(list gjson.Result) bool {
	for _, item := range list.Array() {
		pair := item.Array()
		if len(pair) != 2 {
			return false
		}
		name, nameOK := readBytes(pair[0])
		value, valueOK := readBytes(pair[1])
		if m.Headers = append(m.Headers, Header{string(name), value}); !nameOK || !valueOK {
			return false
		}
	}
	return list.IsArray()
}

// AsCapture returns the topic as a file of a capture, if that is what its file is.
func AsCapture(topic Topic) (Topic, error) {
	if topic.Format == record.JSONL {
		if header, err := readCaptureHeader(topic.Path); header.Format != 0 || errors.Is(err, errDamagedHeader) {
			return header.apply(topic), err
		}
	}
	return topic, nil
}

func (h CaptureHeader) apply(topic Topic) Topic {
	topic.Name, topic.Time = cmp.Or(topic.Name, h.Topic), cmp.Or(topic.Time, TimeField)
	topic.Format, topic.Capture, topic.Unframed, topic.Output = record.JSONL, true, h.Unframed, h.Output
	return topic
}

var (
	errCutInHeader   = errors.New("this file was cut off before its first record")
	errDamagedHeader = errors.New("the first line of this capture is damaged")
)

func readCaptureHeader(path string) (header CaptureHeader, err error) {
	file, err := record.Open(path)
	if err != nil {
		return header, diag.At(path, 1).Errorf("%w", err)
	}
	defer file.Close()
	line, err := bufio.NewReader(io.LimitReader(file, 1<<20)).ReadString('\n')
	switch {
	case json.Unmarshal([]byte(line), &header) == nil && header.Format > CaptureFormat:
		return header, diag.At(path, 1).Errorf("%w", stored.Check("this capture", header.Format, CaptureFormat))
	case header.Format > 0:
		return header, nil
	case err == io.EOF && (strings.HasPrefix(line, captureMark) || strings.HasPrefix(captureMark, line)):
		return header, errCutInHeader
	case strings.HasPrefix(line, captureMark):
		return header, diag.At(path, 1).Errorf("%w", errDamagedHeader)
	}
	return header, diag.At(path, 1).Errorf("this is not the first line of a capture")
}

// OpenCapture returns the topics of the capture in a folder, by name. Each has the other keys of like.
func OpenCapture(dir string, like Topic) (topics []Topic, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if like.Path = filepath.Join(dir, entry.Name()); record.FormatOf(like.Path) != record.JSONL || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		header, err := readCaptureHeader(like.Path)
		if errors.Is(err, errCutInHeader) {
			header.Topic = entry.Name()
		} else if err != nil {
			return nil, err
		}
		topics = append(topics, header.apply(like))
	}
	slices.SortStableFunc(topics, func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) })
	for i := 1; i < len(topics); i++ {
		if a, b := topics[i-1], topics[i]; a.Name == b.Name {
			return nil, fmt.Errorf("%s and %s both hold the topic %s", diag.Rel(a.Path), diag.Rel(b.Path), a.Name)
		}
	}
	if topics == nil {
		return nil, fmt.Errorf("%s is a folder, but holds no capture", diag.Rel(dir))
	}
	return topics, nil
}

// End returns how a capture's file ends. It is zero for one that was cut off.
func (t Topic) End() (end CaptureEnd) {
	text, err := openNearEnd(t.Path)
	if err != nil {
		return end
	}
	defer text.Close()
	lines := record.NewReader(text, t.Path, record.JSONL)
	var last []byte
	for lines.Scan() {
		last = append(last[:0], lines.Raw()...)
	}
	_ = json.Unmarshal(last, &end)
	return end
}

func openNearEnd(path string) (io.ReadCloser, error) {
	if compressed := !strings.EqualFold(filepath.Ext(path), record.Ext(path)); compressed {
		return record.Open(path)
	}
	file, err := os.Open(path)
	if err == nil {
		_, _ = file.Seek(-256, io.SeekEnd) // a shorter file is read whole
	}
	return file, err
}

// Notices says what the captures among the topics lack.
func Notices(topics []Topic) (notices []string) {
	for _, topic := range topics {
		if !topic.Capture {
			continue
		}
		if end := topic.End(); !end.End {
			notices = append(notices, diag.Rel(topic.Path)+" was cut off, or is still being written; it is read up to its last whole record")
		} else if end.Dropped > 0 {
			notices = append(notices, fmt.Sprintf("the capture in %s dropped %s", diag.Rel(filepath.Dir(topic.Path)), diag.Count(int(end.Dropped), "message")))
		}
	}
	slices.Sort(notices)
	return slices.Compact(notices)
}
