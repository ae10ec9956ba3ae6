package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// replay is a test whose requests and answers are taken from a source file, apart from the importer.
type replay struct {
	t     *testing.T
	dir   string
	steps []string
}

func (r *replay) add(method, url, header, body string, status int, answer string) {
	name := fmt.Sprint("answer", len(r.steps))
	must(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(answer), 0o644))
	quoted, _ := json.Marshal(body)
	r.steps = append(r.steps, fmt.Sprintf("{http: '%s %s', headers: {%s}, body: %s, expect: {status: %d, body: {golden: %s}}}", method, url, header, quoted, status, name))
}

func (r *replay) passes(service string, steps int) {
	r.t.Helper()
	if len(r.steps) != steps {
		r.t.Errorf("want %d requests, got %d", steps, len(r.steps))
	}
	test := "services: {other: " + service + "}\nsteps:\n- " + strings.Join(r.steps, "\n- ")
	must(r.t, os.WriteFile(filepath.Join(r.dir, "a.trial.yaml"), []byte(test), 0o644))
	exits(r.t, 0, seatrial(r.dir, "test", "--sealed"))
}

func newReplay(t *testing.T, name string) (r *replay, source string) {
	t.Parallel()
	source, present := publicData("http/" + name)
	if !present {
		t.Skip("needs SEATRIAL_TEST_DATA")
	}
	r = &replay{t: t, dir: t.TempDir()}
	exits(t, 0, seatrial(r.dir, "import", source, "-o", "imported.yaml"))
	return r, source
}

func TestPublicDataOfHAR(t *testing.T) {
	r, source := newReplay(t, "har")
	for _, entry := range gjson.Get(read(t, source, "run.sitespeed.io.har"), "log.entries").Array() {
		answer := entry.Get("response.content.text").Str
		if decoded, err := base64.StdEncoding.DecodeString(answer); err == nil {
			answer = string(decoded)
		}
		r.add("GET", entry.Get("request.url").Str, "", "", 200, answer)
	}
	r.passes("{recording: {upstream: 'https://run.sitespeed.io', file: imported.yaml}}", 8)
}

func TestPublicDataOfGoVCR(t *testing.T) {
	r, source := newReplay(t, "go-vcr")
	for _, name := range []string{"version", "create", "list", "get", "update", "delete"} {
		var cassette struct {
			Interactions []struct {
				Request  struct{ Method, URL, Body string }
				Response struct {
					Code int
					Body string
				}
			}
		}
		must(t, yaml.Unmarshal([]byte(read(t, source, name+".yaml")), &cassette))
		for _, i := range cassette.Interactions {
			r.add(i.Request.Method, i.Request.URL, "Content-Type: application/x-www-form-urlencoded", i.Request.Body, i.Response.Code, i.Response.Body)
		}
	}
	r.passes("{recording: {upstream: 'https://api.fastly.com', file: imported.yaml}}", 6)
}

func TestPublicDataOfWireMock(t *testing.T) {
	r, source := newReplay(t, "wiremock")
	paths, _ := filepath.Glob(filepath.Join(source, "mappings/*.json"))
	for _, path := range paths {
		m := gjson.Parse(read(t, path))
		r.add(m.Get("request.method").Str, "${other.url}"+m.Get("request.url").Str, "Accept: application/vnd.github+json", m.Get("request.bodyPatterns.0.equalToJson").Str,
			int(m.Get("response.status").Int()), read(t, source, "__files", m.Get("response.bodyFileName").Str))
	}
	r.passes("{stub: imported.yaml}", 5)
}
