package recording

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/tap/message"
)

// object is a YAML mapping that keeps the order of its keys.
type object struct{ *yaml.Node }

func newObject() object { return object{&yaml.Node{Kind: yaml.MappingNode}} }

func (o object) set(key string, value *yaml.Node) { o.Content = append(o.Content, text(key), value) }

func (o object) flag(key string, on bool) {
	if on {
		o.set(key, plain("true"))
	}
}

func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

// text shows lines as they are where YAML can, and in quotes where it might change them.
func text(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	switch {
	case !message.IsText(value):
		n.Tag, n.Value = "!!binary", base64.StdEncoding.EncodeToString([]byte(value))
	case strings.ContainsAny(value, "\r\u0085\u2028\u2029\uFEFF") || strings.TrimLeft(value, " \t\n") != value || strings.HasSuffix(value, "\n\n"):
		n.Style = yaml.DoubleQuotedStyle
	case strings.Contains(value, "\n"):
		n.Style = yaml.LiteralStyle
	}
	return n
}

// Save writes the file whole, or leaves the old one.
func (f *File) Save() error {
	path := f.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	var content bytes.Buffer
	if err := f.encode(&content); err != nil {
		return err
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, content.Bytes(), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

func (f *File) encode(w io.Writer) error {
	document := func(o object) error {
		text, err := yaml.Dump(o.Node, yaml.WithIndent(2), yaml.WithLineWidth(-1))
		if err == nil {
			_, err = w.Write(append(text, "---\n"...))
		}
		return err
	}
	head := newObject()
	head.set("format", plain(strconv.Itoa(Format)))
	err := document(head)
	for _, s := range f.Sections {
		section := newObject()
		if section.set("recorded", plain(s.Recorded.UTC().Format(time.RFC3339))); s.Test != "" {
			section.set("test", text(s.Test))
		}
		if section.flag("boot", s.Boot); err == nil {
			err = document(section)
		}
		for _, e := range s.Exchanges {
			if err == nil {
				err = document(e.object())
			}
		}
	}
	if err == nil {
		_, err = io.WriteString(w, "end: true\n")
	}
	return err
}

func (e *Exchange) object() object {
	request, response, exchange := newObject(), newObject(), newObject()
	request.set("method", text(e.Request.Method))
	request.set("url", text(e.Request.URL))
	request.header("headers", e.Request.Header)
	request.body(e.Request.Header, e.Request.Body)
	request.flag("duplex", e.Duplex)
	request.flag("open", e.RequestOpen)
	if e.Response.Status != 0 {
		response.set("status", plain(strconv.Itoa(e.Response.Status)))
	}
	if response.header("headers", e.Response.Header); e.Compress != "" {
		response.set("compress", text(e.Compress))
	}
	if e.Pauses == nil {
		response.body(e.Response.Header, e.Response.Body)
	} else {
		response.set("chunks", e.chunkList())
	}
	response.header("trailers", e.Response.Trailer)
	response.flag("open", e.Open)
	exchange.set("request", request.Node)
	exchange.set("response", response.Node)
	return exchange
}

func (e *Exchange) chunkList() *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, c := range e.chunks() {
		o := newObject()
		if c.For > 0 {
			o.set("after", plain(c.For.String()))
		}
		if c.Heard > 0 {
			o.set("heard", plain(strconv.Itoa(c.Heard)))
		}
		o.body(e.Response.Header, c.body)
		list.Content = append(list.Content, o.Node)
	}
	return list
}

func (o object) header(key string, header http.Header) {
	names := newObject()
	for _, name := range slices.Sorted(maps.Keys(header)) {
		values := &yaml.Node{Kind: yaml.SequenceNode}
		for _, value := range header[name] {
			values.Content = append(values.Content, text(value))
		}
		if len(values.Content) == 1 {
			values = values.Content[0]
		}
		names.set(name, values)
	}
	if len(header) > 0 {
		o.set(key, names.Node)
	}
}

// body indents JSON that had no spaces, so that a change to it is a change of a line.
func (o object) body(header http.Header, body string) {
	const oneLine = 80
	var indented bytes.Buffer
	switch {
	case body == "":
	case !message.IsText(body):
		encoded := base64.StdEncoding.EncodeToString([]byte(body))
		o.set("base64", plain(encoded))
		if message.IsGRPC(header) {
			o.Content[len(o.Content)-2].HeadComment = describe(message.Message{Header: header, Body: body})
		}
	case len(body) > oneLine && json.Indent(&indented, []byte(body), "", "  ") == nil && compact(indented.String()) == body:
		o.set("json", text(indented.String()))
	default:
		o.set("body", text(body))
	}
}

// compact keeps a last end of line. It is "" for what is not JSON.
func compact(indented string) string {
	var out bytes.Buffer
	if json.Compact(&out, []byte(indented)) != nil {
		return ""
	} else if strings.HasSuffix(indented, "\n") {
		out.WriteByte('\n')
	}
	return out.String()
}

func describe(m message.Message) string {
	const shown = 40
	var lines []string
	for _, f := range m.Fields() {
		if !strings.HasPrefix(f.Path, "header.") && len(lines) < shown {
			lines = append(lines, "# "+f.String())
		}
	}
	return strings.Join(lines, "\n")
}
