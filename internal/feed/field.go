package feed

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// The names of the parts of a message that are not fields of its value.
const (
	KeyField     = "$key"
	ValueField   = "$value"
	TopicField   = "$topic"
	TimeField    = "$time"
	HeaderPrefix = "$headers."
)

// Field names a part of a message: a column, a key or a path in JSON, or one of the names that start with $.
type Field struct {
	Name      string
	key, path string // for gjson
}

var indexPattern = regexp.MustCompile(`\[(\d+)\]`)

// NewField returns the field of that name.
func NewField(name string) Field {
	path := strings.Split(strings.TrimPrefix(indexPattern.ReplaceAllString(name, ".$1"), "$."), ".")
	for i, key := range path {
		path[i] = gjson.Escape(key)
	}
	return Field{Name: name, key: gjson.Escape(strings.TrimPrefix(name, "$.")), path: strings.Join(path, ".")}
}

// CheckField reports a name that starts with $ and means nothing.
func CheckField(name string) error {
	valid := []string{KeyField, ValueField, TopicField, TimeField, HeaderPrefix + "NAME"}
	if !strings.HasPrefix(name, "$") || strings.HasPrefix(name, "$.") || strings.HasPrefix(name, HeaderPrefix) || slices.Contains(valid, name) {
		return nil
	}
	return fmt.Errorf("unknown field %q; %s", name, diag.Suggest(name, valid))
}

// In returns the field of a message, which is valid for as long as the message is.
func (f Field) In(m *Message) gjson.Result {
	if r := m.from; r != nil && r.topic.Fields != nil {
		f = r.alias(f)
	}
	return f.find(m)
}

// find takes the field's name to be the topic's own.
func (f Field) find(m *Message) gjson.Result {
	if len(f.Name) > 1 && f.Name[0] == '$' && f.Name[1] != '.' {
		if value := f.inEnvelope(m); value.Exists() {
			return value
		}
	}
	if m.from != nil && m.from.Names != nil {
		if column := m.from.column(f.Name); column >= 0 {
			return textOf(bytes.TrimSpace(m.from.Field(column)), true)
		}
		return gjson.Result{}
	}
	// A dotted name is a path, unless the record has it as a key.
	value := gjson.Get(table.Borrow(m.Value), f.path)
	if f.key != f.path && !value.Exists() {
		return gjson.Get(table.Borrow(m.Value), f.key)
	}
	return value
}

func (f Field) inEnvelope(m *Message) gjson.Result {
	switch f.Name {
	case KeyField:
		return textOf(m.Key, m.Key != nil)
	case ValueField:
		return textOf(m.Value, m.Value != nil)
	case TopicField:
		return textOf([]byte(m.Topic), true)
	case TimeField:
		return gjson.Result{Type: gjson.Number, Raw: strconv.FormatInt(int64(m.Time), 10)}
	}
	if name, ok := strings.CutPrefix(f.Name, HeaderPrefix); ok {
		if value, found := m.Header(name); found {
			return textOf(value, value != nil)
		}
	}
	return gjson.Result{}
}

func textOf(text []byte, given bool) gjson.Result {
	if !given {
		return gjson.Result{Raw: "null"}
	}
	return gjson.Result{Type: gjson.String, Str: table.Borrow(text)}
}

// Text returns a value without its quotes. Null is empty, and a number keeps its digits.
func Text(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// Readable returns bytes that are not UTF-8 as \x and their hex digits, and any others as they are.
func Readable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return fmt.Sprintf(`\x%x`, text)
}

// AppendJSON appends a value as JSON.
func AppendJSON(out []byte, value gjson.Result) []byte {
	switch {
	case value.Raw != "":
		return append(out, value.Raw...)
	case value.Type == gjson.String:
		return gjson.AppendJSONString(out, value.Str)
	}
	return append(out, "null"...)
}

// alias returns what the reader's topic calls a field.
func (r *reader) alias(f Field) Field {
	own, known := r.aliases[f.Name]
	if !known {
		own = NewField(r.topic.field(strings.TrimPrefix(f.Name, "$.")))
		r.aliases[f.Name] = own
	}
	return own
}

// column returns the index of a column, or -1.
func (r *reader) column(name string) int {
	index, known := r.columns[name]
	if !known {
		index = append(record.Find(r.Names, strings.TrimPrefix(name, "$.")), -1)[0]
		r.columns[name] = index
	}
	return index
}

// missing reports a field that a stream's current message does not have.
func (f Field) missing(m *Message) error {
	r := m.from
	if r == nil {
		return fmt.Errorf("a message on %s has no field %q", m.Topic, f.Name)
	}
	valid := r.Names
	if valid == nil {
		valid = keysOf(m.Value)
	}
	return r.place().Errorf("the record %.80q has no field %q; %s", m.Value, f.Name, diag.Suggest(strings.TrimPrefix(f.Name, "$."), valid))
}

func (r *reader) place() diag.Pos {
	if r.isPart {
		return diag.Pos{File: diag.Rel(r.topic.Path)}
	}
	return r.Pos()
}

func keysOf(document []byte) []string {
	keys := []string{}
	if object := gjson.ParseBytes(document); object.IsObject() {
		for key := range object.ForEach {
			keys = append(keys, key.Str)
		}
	}
	return keys
}
