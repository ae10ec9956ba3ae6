// Package mask replaces sensitive values with stand-ins.
//
// A stand-in follows from the key and the value's text alone, so one account is
// the same in every field, topic and capture, and joins still hold. Without the
// key it cannot be traced back. A message in which a field could be hiding
// unseen is refused, not passed on.
package mask

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
)

// Variable names the environment variable that holds the key.
const Variable = "SEATRIAL_MASK_KEY"

// ErrOpaque reports a message whose fields cannot be found.
var ErrOpaque = errors.New("its value is not JSON or a form, so its fields cannot be masked")

// A Masker is used from one goroutine.
type Masker struct {
	mac   hash.Hash
	rules []*rule
	here  []*rule  // those for the current topic
	found []string // the values that have been masked in the current message
}

// rule has a name, a path or a pattern.
type rule struct {
	text    string
	topic   string // or "", for all
	name    string
	path    []string
	pattern *regexp.Regexp
	used    bool
}

var indexPattern = regexp.MustCompile(`\[(\*|\d+)\]`)

// New reads rules such as account, $.user.id, $key, $headers.Cookie and /\d{16}/, each perhaps after a topic and =.
func New(key []byte, rules []string) (*Masker, error) {
	const shortestKey = 16
	if len(key) < shortestKey {
		return nil, fmt.Errorf("masking needs a secret key of at least %d characters in %s; the same key gives the same stand-ins", shortestKey, Variable)
	}
	m := &Masker{mac: hmac.New(sha256.New, key)}
	for _, text := range rules {
		r, what := &rule{text: text}, text
		if topic, rest, scoped := strings.Cut(text, "="); scoped && !strings.HasPrefix(text, "/") {
			r.topic, what = topic, rest
		}
		err := feed.CheckField(what)
		switch {
		case len(what) > 2 && what[0] == '/' && what[len(what)-1] == '/':
			r.pattern, err = regexp.Compile(what[1 : len(what)-1])
		case what == "" || what == feed.TimeField || what == feed.TopicField:
			err = errors.New("want a field, such as account or $.user.id")
		case strings.HasPrefix(what, "$."):
			r.path = strings.Split(indexPattern.ReplaceAllString(what[2:], ""), ".")
		case strings.Contains(what, ".") && what[0] != '$':
			r.name, r.path = what, strings.Split(indexPattern.ReplaceAllString(what, ""), ".")
		default:
			r.name = what
		}
		if m.rules = append(m.rules, r); err != nil {
			return nil, fmt.Errorf("cannot mask %q: %w", text, err)
		}
	}
	return m, nil
}

// Unused returns the rules that have found nothing so far, which may be mistyped.
func (m *Masker) Unused() (unused []string) {
	for _, r := range m.rules {
		if !r.used {
			unused = append(unused, r.text)
		}
	}
	return unused
}

var (
	integerPattern = regexp.MustCompile(`^-?\d+$`)
	uuidPattern    = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// standIn is a whole number for a number, a UUID for a UUID, and otherwise a word.
func (m *Masker) standIn(text string, isNumber bool) string {
	isUUID := len(text) == 36 && uuidPattern.MatchString(text)
	if m.found = append(m.found, text); text == "" {
		return ""
	} else if isUUID {
		text = strings.ToLower(text)
	}
	m.mac.Reset()
	_, _ = m.mac.Write([]byte(text))
	switch sum := m.mac.Sum(nil); {
	case isNumber || integerPattern.MatchString(text):
		// Sixteen digits, and small enough to be exact in a double.
		return strconv.FormatUint(1e15+binary.BigEndian.Uint64(sum)%8e15, 10)
	case isUUID:
		sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
		return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	default:
		return fmt.Sprintf("m%x", sum[:12])
	}
}

func (m *Masker) maskBytes(text []byte) []byte {
	if len(text) == 0 {
		return text
	}
	return []byte(m.standIn(string(text), false))
}

func (m *Masker) enter(topic string) {
	m.here, m.found = m.here[:0], m.found[:0]
	for _, r := range m.rules {
		if r.topic == "" || r.topic == topic {
			m.here = append(m.here, r)
		}
	}
}

// wants reports whether some rule fits, and notes each that does.
func (m *Masker) wants(fits func(*rule) bool) (wanted bool) {
	for _, r := range m.here {
		if fits(r) {
			r.used, wanted = true, true
		}
	}
	return wanted
}

func (m *Masker) wantsPart(name string) bool {
	return m.wants(func(r *rule) bool { return strings.EqualFold(r.name, name) })
}

// wantsField takes the keys that lead to a field.
func (m *Masker) wantsField(path ...string) bool {
	return m.wants(func(r *rule) bool {
		return r.name != "" && r.name[0] != '$' && strings.EqualFold(r.name, path[len(path)-1]) || slices.EqualFunc(r.path, path, strings.EqualFold)
	})
}

// Apply masks a message. It replaces bytes, and changes none in place.
func (m *Masker) Apply(message *feed.Message) (err error) {
	if m.enter(message.Topic); len(m.here) == 0 {
		return nil
	}
	kind, _ := message.Header("Content-Type")
	encoding, _ := message.Header("Content-Encoding")
	readsValue := func(r *rule) bool { return !strings.HasPrefix(r.name, "$") }
	switch {
	case m.wantsPart(feed.ValueField):
		message.Value = m.maskBytes(message.Value)
	case len(bytes.TrimSpace(message.Value)) == 0 || !slices.ContainsFunc(m.here, readsValue):
	case len(encoding) > 0 && !strings.EqualFold(string(encoding), "identity"):
		return ErrOpaque
	default:
		if message.Value, err = m.value(message.Value, string(kind)); err != nil {
			return err
		}
	}
	// A key often repeats a field. That of a request or a stream only numbers it.
	numbered := message.Unframed || slices.ContainsFunc(message.Headers, func(h feed.Header) bool { return h.Name == feed.Method || h.Name == feed.Status })
	if m.wantsPart(feed.KeyField) || !numbered && slices.Contains(m.found, string(message.Key)) {
		message.Key = m.maskBytes(message.Key)
	} else if masked, isJSON := m.document(message.Key); isJSON {
		message.Key = masked
	} else if !numbered {
		message.Key = m.patterns(message.Key)
	}
	m.headers(message)
	message.Topic = string(m.patterns([]byte(message.Topic)))
	return nil
}

func (m *Masker) value(value []byte, contentType string) ([]byte, error) {
	if masked, isJSON := m.document(value); isJSON {
		return masked, nil
	} else if strings.HasPrefix(contentType, "application/x-www-form-urlencoded") && !bytes.ContainsAny(value, "{\" \n") {
		return m.form(value), nil
	} else if slices.ContainsFunc(m.here, func(r *rule) bool { return r.path != nil || r.name != "" && r.name[0] != '$' }) {
		return nil, ErrOpaque
	}
	return m.patterns(value), nil
}

func (m *Masker) headers(message *feed.Message) {
	message.Headers = slices.Clone(message.Headers)
	for i, h := range message.Headers {
		switch path, query, hasQuery := bytes.Cut(h.Value, []byte("?")); {
		case m.wantsPart(feed.HeaderPrefix+h.Name) || m.wantsPart(h.Name) || !h.IsProperty() && h.Name != "Content-Length" && slices.Contains(m.found, string(h.Value)):
			h.Value = m.maskBytes(h.Value)
		case hasQuery && (h.Name == feed.Path || strings.EqualFold(h.Name, "Referer") || strings.EqualFold(h.Name, "Location")):
			h.Value = slices.Concat(m.patterns(path), []byte("?"), m.form(query))
		case h.Name != feed.Method && h.Name != feed.Status && h.Name != feed.Request:
			h.Value = m.patterns(h.Value)
		}
		message.Headers[i] = h
	}
}

// form masks the fields of a query or a form, and leaves the others as they are written.
func (m *Masker) form(text []byte) []byte {
	fields := strings.Split(string(text), "&")
	unescape := func(text string) string {
		if plain, err := url.QueryUnescape(text); err == nil {
			return plain
		}
		return text
	}
	for i, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		if plain := unescape(field); m.wantsField(unescape(name)) {
			fields[i] = name + "=" + m.standIn(unescape(value), false)
		} else if masked := string(m.patterns([]byte(plain))); masked != plain {
			fields[i] = strings.Replace(url.QueryEscape(masked), "%3D", "=", 1)
		}
	}
	return []byte(strings.Join(fields, "&"))
}

// patterns masks each match or, if the pattern has a group, that part of it.
func (m *Masker) patterns(text []byte) []byte {
	for _, r := range m.here {
		if r.pattern == nil {
			continue
		}
		var masked []byte
		done := 0
		for _, match := range r.pattern.FindAllSubmatchIndex(text, -1) {
			if len(match) > 2 && match[2] >= 0 {
				match = match[2:]
			}
			masked = append(append(masked, text[done:match[0]]...), m.maskBytes(text[match[0]:match[1]])...)
			done, r.used = match[1], true
		}
		if masked != nil {
			text = append(masked, text[done:]...)
		}
	}
	return text
}

// Row masks the cells of a row of CSV.
func (m *Masker) Row(topic string, names []string, fields []record.Field) {
	m.enter(topic)
	for i, field := range fields {
		named := m.wants(func(r *rule) bool {
			return r.pattern == nil && (r.name == feed.ValueField || record.Find(names[i:i+1], cmp.Or(r.name, strings.Join(r.path, "."))) != nil)
		})
		if named {
			fields[i].Text = m.maskBytes(bytes.TrimSpace(field.Text))
		} else {
			fields[i].Text = m.patterns(field.Text)
		}
	}
}
