// Package message sees an HTTP request or response as a list of named values.
//
// That one view serves to match a request, to say how two differ, to mask what
// varies, and to take out secrets. It reaches into URLs, JSON, forms, multipart
// bodies, compressed bodies and gRPC, and a rewrite leaves the bytes of every
// value that it does not change as they were.
package message

import (
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// MaxBody is the size of the largest body, once it is decompressed.
const MaxBody = 64 << 20

// Message is a request, with a method and a URL, or else a response.
type Message struct {
	Method  string
	URL     string // the path and the query, as they were sent
	Status  int
	Header  http.Header
	Body    string
	Trailer http.Header
}

// Field is one value of a message.
type Field struct {
	// Path is one of path[2], query.page, header.accept, $.items[0].id, form.name,
	// message[0].3.1, trailer.grpc-status and body.
	Path  string
	Name  string // the last name in the path
	Value string

	// Literal is set for what is not text: JSON that is not a string, or a number in gRPC.
	Literal bool
}

// A Visitor returns what is to be in the place of a field.
type Visitor func(Field) Field

// Fields lists the values of the message, in the order of their paths. It leaves out the method and the status.
func (m Message) Fields() (fields []Field) {
	m.Rewrite(func(f Field) Field {
		fields = append(fields, f)
		return f
	})
	slices.SortStableFunc(fields, func(a, b Field) int { return strings.Compare(a.Path, b.Path) })
	return fields
}

// Rewrite returns the message with each field replaced.
func (m Message) Rewrite(visit Visitor) Message {
	if m.URL != "" {
		m.URL = rewriteURL(m.URL, visit)
	}
	m.Body = rewriteEncoded(m.Body, m.Header, visit)
	m.Header, m.Trailer = rewriteHeader("header.", m.Header, visit), rewriteHeader("trailer.", m.Trailer, visit)
	return m
}

// Path is the URL without its query.
func (m Message) Path() string {
	path, _, _ := strings.Cut(m.URL, "?")
	return path
}

// MediaType is the type of the body, without its parameters.
func MediaType(header http.Header) string {
	mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// IsGRPC reports whether the body is a stream of gRPC messages.
func IsGRPC(header http.Header) bool {
	mediaType := header.Get("Content-Type")
	return mediaType == "application/grpc" || strings.HasPrefix(mediaType, "application/grpc+")
}

func rewriteURL(target string, visit Visitor) string {
	path, query, hasQuery := strings.Cut(target, "?")
	segments := strings.Split(path, "/")
	for i := 1; i < len(segments); i++ {
		segments[i] = rewriteEscaped(Field{Path: "path[" + strconv.Itoa(i) + "]", Value: segments[i]}, url.PathUnescape, url.PathEscape, visit)
	}
	if path = strings.Join(segments, "/"); hasQuery {
		return path + "?" + rewriteForm("query.", query, visit)
	}
	return path
}

func rewriteForm(prefix, form string, visit Visitor) string {
	pairs := strings.Split(form, "&")
	for i, pair := range pairs {
		escaped, value, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(escaped)
		if err != nil {
			name = escaped
		}
		if pair == "" {
			continue
		}
		if changed := rewriteEscaped(Field{Path: prefix + name, Name: name, Value: value}, url.QueryUnescape, url.QueryEscape, visit); changed != value {
			pairs[i] = escaped + "=" + changed
		}
	}
	return strings.Join(pairs, "&")
}

func rewriteEscaped(f Field, unescape func(string) (string, error), escape func(string) string, visit Visitor) string {
	escaped := f.Value
	if plain, err := unescape(escaped); err == nil {
		f.Value = plain
	}
	if changed := visit(f).Value; changed != f.Value {
		return escape(changed)
	}
	return escaped
}

func rewriteHeader(prefix string, header http.Header, visit Visitor) http.Header {
	if len(header) == 0 {
		return header
	}
	changed := make(http.Header, len(header))
	for _, key := range slices.Sorted(maps.Keys(header)) {
		name := strings.ToLower(key)
		for _, value := range header[key] {
			changed[key] = append(changed[key], visit(Field{Path: prefix + name, Name: name, Value: value}).Value)
		}
	}
	return changed
}

// rewriteBody takes a body that is not compressed.
func rewriteBody(body string, header http.Header, visit Visitor) string {
	switch mediaType := MediaType(header); {
	case body == "":
		return ""
	case IsGRPC(header):
		return rewriteGRPC(body, header.Get("Grpc-Encoding"), visit)
	case strings.HasSuffix(mediaType, "protobuf") || mediaType == "application/proto":
		return rewriteProto("message[0]", "", body, 0, visit)
	case isJSON(body): // whatever its type: curl calls every body a form
		return rewriteJSON(body, visit)
	case mediaType == "application/x-www-form-urlencoded" && strings.Contains(body, "=") && !strings.ContainsAny(body, "\n\x00"):
		return rewriteForm("form.", body, visit)
	case strings.HasPrefix(mediaType, "multipart/"):
		if _, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")); parameters["boundary"] != "" {
			return rewriteMultipart(body, parameters["boundary"], visit)
		}
	}
	return visit(Field{Path: "body", Value: body}).Value
}
