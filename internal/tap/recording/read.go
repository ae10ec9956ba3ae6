package recording

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/stored"
	"github.com/seatrial/seatrial/internal/table"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// Load reads a recording. Its error names the line of the first fault.
func Load(path string) (*File, error) {
	source, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Path: path}, nil
	} else if err != nil {
		return nil, err
	}
	return parse(path, source)
}

// document is one of the four things that a file is a list of.
type document struct {
	line     int
	format   int
	section  *Section
	exchange *Exchange
	end      bool
}

func parse(path string, source []byte) (*File, error) {
	parts := split(path, source)
	var work sync.WaitGroup
	for _, part := range parts {
		work.Go(part.read)
	}
	work.Wait()
	f, last := &File{Path: path}, document{}
	for _, part := range parts {
		for _, d := range part.documents {
			switch at := diag.At(path, d.line); {
			case last.line == 0 && d.format == 0:
				return nil, at.Errorf("a recording starts with its format; seatrial import converts those of other tools")
			case last.end || last.line != 0 && d.format != 0:
				return nil, at.Errorf("another recording seems to start here")
			case d.section != nil:
				f.Sections = append(f.Sections, d.section)
			case d.exchange != nil && f.Sections == nil:
				return nil, at.Errorf("this exchange needs a date before it, as in recorded: 2024-05-17T09:30:00Z")
			case d.exchange != nil:
				section := f.Sections[len(f.Sections)-1]
				section.Exchanges = append(section.Exchanges, d.exchange)
			}
			last = d
		}
		if part.err != nil {
			return nil, part.err
		}
	}
	if !last.end {
		return nil, diag.At(path, bytes.Count(bytes.TrimRight(source, "\r\n"), []byte("\n"))+1).Errorf(`this recording is cut off: its last line should be "end: true"; record it again`)
	}
	return f, nil
}

// reader reads some whole documents of a file. It keeps its first fault, and its results mean nothing once it has one.
type reader struct {
	path      string
	source    []byte
	before    int // lines
	documents []document
	err       error
}

// split shares a large file out among the cores.
func split(path string, source []byte) (parts []*reader) {
	size := max(len(source)/runtime.GOMAXPROCS(0), 1<<20)
	for before := 0; len(source) > 0; {
		end := len(source)
		if i := bytes.Index(source[min(size, end):], []byte("\n---")); i >= 0 {
			end = size + i + 1
		}
		parts = append(parts, &reader{path: path, source: source[:end], before: before})
		before, source = before+bytes.Count(source[:end], []byte("\n")), source[end:]
	}
	return parts
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = diag.Pos{File: diag.Rel(r.path), Line: r.before + max(n.Line, 1), Column: max(n.Column, 1)}.Errorf(format, args...)
	}
}

func (r *reader) read() {
	for decoder := yaml.NewDecoder(bytes.NewReader(r.source)); r.err == nil; {
		var n yaml.Node
		err := decoder.Decode(&n)
		switch fault, broken := errors.AsType[*yaml.LoadError](err); {
		case broken:
			r.fail(&yaml.Node{Line: fault.Mark.Line, Column: fault.Mark.Column}, "this recording is broken or cut off: %s", fault.Message)
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			r.fail(&n, "%w", err)
		case len(n.Content) > 0 && n.Content[0].ShortTag() != "!!null":
			if d := r.document(n.Content[0]); r.err == nil {
				r.documents = append(r.documents, d)
			}
		}
	}
}

// keys is a mapping whose keys are known to be valid.
type keys struct{ *yaml.Node }

// get returns nil for a key that is absent.
func (k keys) get(name string) *yaml.Node {
	for i := 0; k.Node != nil && k.Kind == yaml.MappingNode && i < len(k.Content); i += 2 {
		if k.Content[i].Value == name {
			return k.Content[i+1]
		}
	}
	return nil
}

func (r *reader) keys(n *yaml.Node, valid ...string) keys {
	if n.Kind != yaml.MappingNode {
		r.fail(n, "this recording is broken or cut off: want %s here", diag.Either(valid))
		return keys{n}
	}
	for i := 0; i < len(n.Content); i += 2 {
		if key := n.Content[i]; !slices.Contains(valid, key.Value) {
			r.fail(key, "unknown key %q; %s", key.Value, diag.Suggest(key.Value, valid))
		} else if (keys{n}).get(key.Value) != n.Content[i+1] {
			r.fail(key, `the key %q is repeated; is a line of "---" missing?`, key.Value)
		}
	}
	return keys{n}
}

func (r *reader) needed(k keys, name string) *yaml.Node {
	if k.get(name) == nil {
		r.fail(k.Node, "this recording is broken or cut off: %s is missing here", name)
		return k.Node
	}
	return k.get(name)
}

func (r *reader) text(n *yaml.Node) string {
	switch {
	case n == nil:
		return ""
	case n.Kind != yaml.ScalarNode:
		r.fail(n, "want text")
	case n.Tag == "!!binary":
		return r.base64(n)
	}
	return n.Value
}

func (r *reader) base64(n *yaml.Node) string {
	decoded, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(n.Value, " ", ""))
	if err != nil {
		r.fail(n, "this recording is broken or cut off: %w", err)
	}
	return string(decoded)
}

func (r *reader) int(n *yaml.Node, least, most int) int {
	value, err := strconv.Atoi(r.text(n))
	if n != nil && (err != nil || value < least || value > most) {
		r.fail(n, "want a whole number from %d to %d", least, most)
	}
	return value
}

func (r *reader) bool(n *yaml.Node) bool {
	value, err := strconv.ParseBool(r.text(n))
	if n != nil && err != nil {
		r.fail(n, "want true or false")
	}
	return value
}

func (r *reader) document(n *yaml.Node) document {
	d := document{line: r.before + n.Line}
	switch k := (keys{n}); {
	case k.get("format") != nil:
		if d.format = r.int(k.get("format"), 1, 1_000_000); d.format > Format {
			r.fail(n, "%w", stored.Check("this recording", d.format, Format))
		}
		r.keys(n, "format")
	case k.get("end") != nil:
		d.end = r.bool(r.keys(n, "end").get("end"))
	case k.get("recorded") != nil:
		r.keys(n, "recorded", "test", "boot")
		recorded, ok := table.ParseTime(r.text(k.get("recorded")))
		if !ok {
			r.fail(k.get("recorded"), "want a time such as 2024-05-17T09:30:00Z")
		}
		d.section = &Section{Recorded: recorded, Test: r.text(k.get("test")), Boot: r.bool(k.get("boot"))}
	case k.get("log") != nil || k.get("interactions") != nil:
	default:
		d.exchange = r.exchange(r.keys(n, "request", "response"))
		d.exchange.Line = d.line
	}
	return d
}

func (r *reader) exchange(k keys) *Exchange {
	request := r.keys(r.needed(k, "request"), "method", "url", "headers", "body", "json", "base64", "duplex", "open")
	response := r.keys(r.needed(k, "response"), "status", "headers", "compress", "body", "json", "base64", "chunks", "trailers", "open")
	e := &Exchange{
		Request: message.Message{Method: r.text(r.needed(request, "method")), URL: r.text(r.needed(request, "url")), Header: r.header(request.get("headers")), Body: r.body(request)},
		Response: message.Message{Status: r.int(response.get("status"), 200, 999), Header: r.header(response.get("headers")), Body: r.body(response),
			Trailer: r.header(response.get("trailers"))},
		Compress: r.text(response.get("compress")), Open: r.bool(response.get("open")), Duplex: r.bool(request.get("duplex")), RequestOpen: r.bool(request.get("open")),
	}
	if !e.Open {
		r.needed(response, "status")
	}
	if !strings.HasPrefix(e.Request.URL, "/") {
		r.fail(r.needed(request, "url"), "want a path, with no host")
	}
	if e.Compress != "" && !slices.Contains(message.Encodings, e.Compress) {
		r.fail(response.get("compress"), "want %s", diag.Either(message.Encodings))
	}
	if chunks := response.get("chunks"); chunks != nil {
		r.chunks(chunks, e)
	}
	return e
}

func (r *reader) chunks(list *yaml.Node, e *Exchange) {
	if list.Kind != yaml.SequenceNode || e.Response.Body != "" {
		r.fail(list, "want a list, in the place of a body")
	}
	var body strings.Builder
	for _, item := range list.Content {
		k := r.keys(item, "after", "heard", "body", "json", "base64")
		after, err := time.ParseDuration(cmp.Or(r.text(k.get("after")), "0s"))
		if err != nil {
			r.fail(k.get("after"), "want a length of time such as 200ms")
		}
		if pause := (Pause{body.Len(), after, r.int(k.get("heard"), 0, message.MaxBody)}); pause != (Pause{}) {
			e.Pauses = append(e.Pauses, pause)
		}
		body.WriteString(r.body(k))
	}
	e.Response.Body = body.String()
}

func (r *reader) body(k keys) string {
	switch body, indented, encoded := k.get("body"), k.get("json"), k.get("base64"); {
	case body != nil && (indented != nil || encoded != nil) || indented != nil && encoded != nil:
		r.fail(k.Node, "want only one of body, json and base64")
	case encoded != nil:
		return r.base64(encoded)
	case indented != nil:
		if text := compact(r.text(indented)); text != "" {
			return text
		}
		r.fail(indented, "this recording is broken or cut off: this is not JSON")
	default:
		return r.text(body)
	}
	return ""
}

func (r *reader) header(n *yaml.Node) http.Header {
	if n == nil {
		return nil
	} else if n.Kind != yaml.MappingNode {
		r.fail(n, "this recording is broken or cut off: want names and values")
		return nil
	}
	header := make(http.Header, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		values := n.Content[i+1 : i+2]
		if values[0].Kind == yaml.SequenceNode {
			values = values[0].Content
		}
		for _, value := range values {
			header.Add(r.text(n.Content[i]), r.text(value))
		}
	}
	return header
}
