// Package importer converts what other tools have recorded: HAR files and
// go-vcr cassettes to recordings, and WireMock mappings to stubs.
//
// Whatever it cannot carry over, it names.
package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/tap/recording"
)

// Result is what an import has made.
type Result struct {
	Outputs []Output
	Notes   []string // on what was imported, but not in full
	LeftOut []string // the requests that were not imported at all
}

// Output is a file that has been written.
type Output struct {
	Path     string
	Count    int
	Upstream string // of a recording; "" for stubs
}

// importer gathers what the sources hold.
type importer struct {
	Result
	hosts    map[string]*recording.Section
	ignored  map[string]bool // request headers
	noted    map[string]bool
	mappings []mapping
	bodies   map[string][]byte // of stubs, by the name of their file
}

// Import writes the sources to out or, if they have several hosts, to a file beside it for each. It overwrites nothing.
func Import(sources []string, out string) (*Result, error) {
	im := &importer{hosts: map[string]*recording.Section{}, ignored: map[string]bool{}, noted: map[string]bool{}, bodies: map[string][]byte{}}
	for _, source := range sources {
		if err := filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == bodiesDir:
				return filepath.SkipDir
			case entry.IsDir() || path != source && !slices.Contains([]string{".json", ".har", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))):
				return nil
			}
			return im.read(path)
		}); err != nil {
			return nil, err
		}
	}
	switch {
	case im.mappings != nil && len(im.hosts) > 0:
		return nil, errors.New("WireMock mappings become stubs and the others recordings, so import them apart")
	case im.mappings != nil:
		return &im.Result, im.writeStubs(out)
	case len(im.hosts) == 0:
		return &im.Result, errors.New("there is nothing to import")
	}
	return &im.Result, im.writeRecordings(out)
}

func (im *importer) read(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if text = bytes.TrimPrefix(text, []byte("\uFEFF")); !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return im.readCassette(path, text)
	}
	var whole json.RawMessage
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &whole)); ok {
		return diag.At(path, 1).After(string(text[:max(fault.Offset-1, 0)])).Errorf("%w", fault)
	}
	switch root := gjson.ParseBytes(text); {
	case root.Get("log.entries").IsArray():
		im.readHAR(path, root)
	case root.Get("mappings").IsArray():
		for i, m := range root.Get("mappings").Array() {
			im.mappings = append(im.mappings, mapping{m, path, fmt.Sprintf("%s, mapping %d", diag.Rel(path), i+1)})
		}
	case root.Get("request").IsObject():
		im.mappings = append(im.mappings, mapping{root, path, diag.Rel(path)})
	default:
		return diag.At(path, 1).Errorf("this is neither a HAR file nor a WireMock mapping")
	}
	return nil
}

func (im *importer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !im.noted[text] {
		im.Notes, im.noted[text] = append(im.Notes, text), true
	}
}

func (im *importer) leaveOut(place, why string) { im.LeftOut = append(im.LeftOut, place+": "+why) }

// add takes an exchange whose URL has its host.
func (im *importer) add(place string, e *recording.Exchange, recorded time.Time) {
	u, err := url.Parse(e.Request.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "":
		im.leaveOut(place, "its URL is not one of HTTP")
		return
	case e.Response.Status == http.StatusSwitchingProtocols:
		im.leaveOut(place, "an upgrade, such as to a WebSocket, cannot be replayed")
		return
	case e.Response.Status < http.StatusOK || e.Response.Status > 999:
		im.leaveOut(place, "it got no response")
		return
	}
	e.Request.URL, e.Response.Header = u.RequestURI(), recording.SavedResponseHeaders(e.Response.Header, e.Request.Method)
	host := u.Scheme + "://" + u.Host
	if im.hosts[host] == nil {
		im.hosts[host] = &recording.Section{Recorded: time.Now()}
	}
	s := im.hosts[host]
	if s.Exchanges = append(s.Exchanges, e); !recorded.IsZero() && recorded.Before(s.Recorded) {
		s.Recorded = recorded
	}
}

var decisiveHeaders = []string{"Range", "Soapaction", "X-Amz-Target", "X-Http-Method-Override", "Content-Encoding"}

// trimHeaders keeps those that choose an answer. Another client than the one that was recorded has to send all that are kept.
func (im *importer) trimHeaders(exchanges []*recording.Exchange) {
	accepts := map[string][]string{}
	for _, e := range exchanges {
		if accept := e.Request.Header.Get("Accept"); !slices.Contains(accepts[e.Request.URL], accept) {
			accepts[e.Request.URL] = append(accepts[e.Request.URL], accept)
		}
	}
	for _, e := range exchanges {
		maps.DeleteFunc(e.Request.Header, func(name string, values []string) bool {
			decisive := slices.Contains(decisiveHeaders, name) || strings.HasPrefix(name, "If-") || name == "Content-Type" && e.Request.Body != "" ||
				name == "Accept" && len(accepts[e.Request.URL]) > 1 && values[0] != "*/*"
			if !decisive {
				im.ignored[name] = true
			}
			return !decisive
		})
	}
}

func (im *importer) writeRecordings(out string) error {
	var files []*recording.File
	for _, host := range slices.Sorted(maps.Keys(im.hosts)) {
		s, path := im.hosts[host], out
		if len(im.hosts) > 1 {
			path = strings.TrimSuffix(out, filepath.Ext(out)) + "." + strings.NewReplacer("https://", "", "://", "-", ":", "-").Replace(host) + filepath.Ext(out)
		}
		if err := absent(path); err != nil {
			return err
		}
		recording.Rules{}.Redact(s)
		im.trimHeaders(s.Exchanges)
		files, im.Outputs = append(files, &recording.File{Path: path, Sections: []*recording.Section{s}}), append(im.Outputs, Output{path, len(s.Exchanges), host})
	}
	if len(im.ignored) > 0 {
		im.note("requests will match whatever they have in these headers: %s", strings.Join(slices.Sorted(maps.Keys(im.ignored)), ", "))
	}
	for _, file := range files {
		if err := file.Save(); err != nil {
			return err
		}
	}
	return nil
}

func absent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s is there already; remove it, or choose another name", path)
	}
	return nil
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
