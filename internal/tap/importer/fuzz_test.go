package importer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap/recording"
)

// Whatever an import writes, a test can use.
func FuzzImport(f *testing.F) {
	f.Add(`{"log": {"entries": [{"startedDateTime": "2024-05-17T09:30:00Z", "request": {"method": "POST", "url": "https://a.example/?b=c", "headers": [{"name": "range", "value": "1"}],
		"postData": {"text": "a"}}, "response": {"status": 200, "content": {"text": "YQ==", "encoding": "base64"}}}]}}`)
	f.Add("version: 2\ninteractions:\n- request: {method: GET, url: 'http://a.example/', headers: {a: [b]}}\n  response: {code: 200, body: a, trailer: {a: [b]}}")
	f.Add(`{"mappings": [{"request": {"method": "GET", "url": "/a?b=c", "headers": {"A": {"matches": "b+"}}, "bodyPatterns": [{"equalToJson": {"a": [1, "${b.c}"]}}]},
		"response": {"status": 201, "jsonBody": {}, "headers": {"A": ["b"]}, "fixedDelayMilliseconds": 5}, "scenarioName": "s", "newScenarioState": "t"}]}`)
	f.Add(`{"request": {"urlPathPattern": "/a.*", "queryParameters": {"q": {"absent": true}}, "bodyPatterns": [{"contains": "a"}]}, "response": {"base64Body": "/w=="}}`)
	f.Add(`{"request": {"method": "FETCH IT", "url": "a"}, "response": {"status": 99}}`)
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		source, test := filepath.Join(dir, "source"), filepath.Join(dir, "a.trial.yaml")
		for path, content := range map[string]string{source: text, test: "services: {s: {stub: out.yaml}}\nsteps: [{run: [a]}]"} {
			if err := write(path, []byte(content)); err != nil {
				t.Fatal(err)
			}
		}
		result, err := Import([]string{source}, filepath.Join(dir, "out.yaml"))
		if err != nil {
			return
		}
		for _, output := range result.Outputs {
			if output.Upstream == "" {
				_, err = spec.Load([]string{test}, "")
			} else {
				_, err = recording.Load(output.Path)
			}
			if written, _ := os.ReadFile(output.Path); err != nil {
				t.Fatalf("%v in\n%s", err, written)
			}
		}
	})
}
