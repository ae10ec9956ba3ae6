package feed

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// Message is one record on its way to or from a system. A nil key or value is null, which is not empty.
type Message struct {
	Time    Time
	Topic   string
	Key     []byte
	Headers []Header
	Value   []byte

	Unframed bool   // it is a piece of a byte stream, and brings its own line end if it has one
	ID       string // see [Shape]

	from *reader // while it is the current message of a stream
}

// Header is one header of a message. A name that starts with a colon is a
// property of the transport, such as an HTTP request's method.
type Header struct {
	Name  string
	Value []byte
}

// The properties of HTTP requests and responses.
const (
	Method  = ":method"
	Path    = ":path"
	Status  = ":status"
	Request = ":request" // the number of a request, and the key of its response
)

// IsProperty reports whether the header belongs to the transport.
func (h Header) IsProperty() bool { return strings.HasPrefix(h.Name, ":") }

// Header returns the first header of that name, in any letter case.
func (m *Message) Header(name string) ([]byte, bool) {
	for _, h := range m.Headers {
		if strings.EqualFold(h.Name, name) {
			return h.Value, true
		}
	}
	return nil, false
}

// AppendLine appends the value as a stream of bytes carries it.
func (m *Message) AppendLine(out []byte) []byte {
	if out = append(out, m.Value...); m.Unframed || bytes.HasSuffix(m.Value, []byte("\n")) {
		return out
	}
	if m.from != nil && bytes.HasSuffix(m.from.Raw(), []byte("\r\n")) && !m.from.topic.Capture {
		out = append(out, '\r')
	}
	return append(out, '\n')
}

// Row returns the columns of a stream's current message, if it is from CSV or TSV.
func (m *Message) Row() (names []string, fields []record.Field) {
	if m.from == nil || m.from.Names == nil {
		return nil, nil
	}
	return m.from.Names, m.from.Fields()[:len(m.from.Names)]
}

// AppendObject appends the record as JSON: a row as an object of text and nulls, and any other as it is.
func (m *Message) AppendObject(out []byte) []byte {
	names, fields := m.Row()
	if names == nil {
		return append(out, m.Value...)
	}
	return AppendRow(out, names, fields)
}

// AppendFields appends the members of a row of JSON, each with a comma after it: those of
// a value that is an object, or else the value itself; and then some parts of the message.
func (m *Message) AppendFields(out []byte, parts []Field) []byte {
	if object := gjson.ParseBytes(m.Value); object.IsObject() && utf8.Valid(m.Value) && gjson.ValidBytes(m.Value) {
		for name, value := range object.ForEach {
			if value.Type == gjson.JSON && strings.ContainsAny(value.Raw, " \t\r\n") {
				value = value.Get("@ugly")
			}
			out = append(append(append(append(out, name.Raw...), ':'), value.Raw...), ',')
		}
	} else if !slices.ContainsFunc(parts, func(f Field) bool { return f.Name == ValueField }) {
		out = m.appendPart(out, Field{Name: ValueField})
	}
	for _, part := range parts {
		out = m.appendPart(out, part)
	}
	return out
}

func (m *Message) appendPart(out []byte, part Field) []byte {
	value := part.find(m)
	if value.Type == gjson.String && value.Raw == "" {
		value.Str = Readable(value.Str)
	}
	return append(AppendJSON(append(gjson.AppendJSONString(out, part.Name), ':'), value), ',')
}

// AppendRow appends fields of CSV as a JSON object. Those that have no name are numbered from 1.
func AppendRow(out []byte, names []string, fields []record.Field) []byte {
	out = append(out, '{')
	for i, field := range fields {
		if i > 0 {
			out = append(out, ',')
		}
		if i < len(names) {
			out = gjson.AppendJSONString(out, names[i])
		} else {
			out = gjson.AppendJSONString(out, strconv.Itoa(i+1))
		}
		if out = append(out, ':'); len(field.Text) == 0 && !field.Quoted {
			out = append(out, "null"...)
		} else {
			out = gjson.AppendJSONString(out, table.Borrow(field.Text))
		}
	}
	return append(out, '}')
}

// arena copies bytes into one buffer.
type arena []byte

func (a *arena) copy(text []byte) []byte {
	if len(text) == 0 {
		return text[:0:0]
	}
	start := len(*a)
	*a = append(*a, text...)
	return (*a)[start:len(*a):len(*a)]
}

// copyMessage returns a message that shares only its topic and its ID with m.
func (a *arena) copyMessage(m *Message) Message {
	own := Message{Time: m.Time, Topic: m.Topic, Key: a.copy(m.Key), Value: a.copy(m.Value), Unframed: m.Unframed, ID: m.ID}
	if len(m.Headers) > 0 {
		own.Headers = make([]Header, len(m.Headers))
	}
	for i, h := range m.Headers {
		own.Headers[i] = Header{table.Borrow(a.copy([]byte(h.Name))), a.copy(h.Value)}
	}
	return own
}

// Size is about how much memory the message takes.
func (m *Message) Size() int {
	size := 160 + len(m.Topic) + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += 40 + len(h.Name) + len(h.Value)
	}
	return size
}

// Clone returns a message that outlives m.
func (m *Message) Clone() Message {
	own := make(arena, 0, len(m.Key)+len(m.Value))
	return own.copyMessage(m)
}
