package feed

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Template is text with fields of a message in it, as in *{{frame}};.
type Template []piece

type piece struct {
	literal string
	field   Field
	asJSON  bool
	escape  func(string) string
}

var placePattern = regexp.MustCompile(`\{\{ *(json +)?([^{}]*?) *\}\}`)

// Literal returns the template of just that text.
func Literal(text string) Template { return Template{{literal: text}} }

// ParseTemplate reads text in which {{name}} is a field's text, and {{json name}} is the field as JSON.
func ParseTemplate(text string) (t Template, err error) {
	done := 0
	for _, m := range placePattern.FindAllStringSubmatchIndex(text, -1) {
		name := text[m[4]:m[5]]
		if name == "" {
			return nil, errors.New("{{}} names no field")
		} else if err := CheckField(name); err != nil {
			return nil, err
		}
		t, done = append(t, piece{literal: text[done:m[0]]}, piece{field: NewField(name), asJSON: m[2] >= 0}), m[1]
	}
	return append(t, piece{literal: text[done:]}), nil
}

// ParsePath reads a template for the path and the query of a URL. A field cannot change what is asked for.
func ParsePath(text string) (Template, error) {
	t, err := ParseTemplate(text)
	escape := url.PathEscape
	for i, p := range t {
		if t[i].literal, t[i].escape = strings.ReplaceAll(p.literal, " ", "%20"), escape; strings.Contains(p.literal, "?") {
			escape = url.QueryEscape
		}
	}
	return t, err
}

// Object is the template of a whole record as JSON.
var Object = Template{{field: NewField(ValueField), asJSON: true}}

// Append fills in the fields. One that the message does not have is an error.
func (t Template) Append(out []byte, m *Message) ([]byte, error) {
	for _, p := range t {
		if p.field.Name == "" {
			out = append(out, p.literal...)
			continue
		} else if p.asJSON && p.field.Name == ValueField {
			out = m.AppendObject(out)
			continue
		}
		switch value := p.field.In(m); {
		case !value.Exists():
			return out, p.field.missing(m)
		case p.escape != nil:
			out = append(out, p.escape(Text(value))...)
		case p.asJSON:
			out = AppendJSON(out, value)
		default:
			out = append(out, Text(value)...)
		}
	}
	return out, nil
}

// Shape says what to send for a record of one topic. A template that is nil leaves its part as it is.
type Shape struct {
	Topic, Key, Value Template
	Headers           []HeaderTemplate

	// ID, if set, returns the field whose text the messages on a topic carry as their ID, or nil.
	ID func(topic string) *Field
}

// HeaderTemplate sets a header, in place of those of its name.
type HeaderTemplate struct {
	Name  string
	Value Template
}

// apply returns the message to send. Its bytes are in the arena.
func (s *Shape) apply(a *arena, m *Message) (_ Message, err error) {
	fill := func(t Template) []byte {
		start := len(*a)
		if err == nil {
			*a, err = t.Append(*a, m)
		}
		return (*a)[start:len(*a):len(*a)]
	}
	own := a.copyMessage(m)
	if s.Topic != nil {
		own.Topic = string(fill(s.Topic))
	}
	if s.Key != nil {
		own.Key = fill(s.Key)
	}
	if s.Value != nil {
		own.Value, own.Unframed = fill(s.Value), false
	}
	if len(s.Headers) > 0 {
		own.Headers = s.without(own.Headers)
	}
	for _, h := range s.Headers {
		own.Headers = append(own.Headers, Header{h.Name, fill(h.Value)})
	}
	if s.ID != nil && err == nil {
		if id := s.ID(own.Topic); id != nil {
			own.ID, err = id.identify(m, &own)
		}
	}
	return own, err
}

// identify looks in what is sent, and then in the record that it was made of.
func (f Field) identify(source, sent *Message) (string, error) {
	for _, m := range []*Message{sent, source} {
		if id := Text(f.In(m)); id != "" {
			return strings.Clone(id), nil
		}
	}
	return "", f.missing(source)
}

func (s *Shape) without(headers []Header) []Header {
	kept := make([]Header, 0, len(headers)+len(s.Headers))
next:
	for _, h := range headers {
		for _, replaced := range s.Headers {
			if strings.EqualFold(h.Name, replaced.Name) {
				continue next
			}
		}
		kept = append(kept, h)
	}
	return kept
}
