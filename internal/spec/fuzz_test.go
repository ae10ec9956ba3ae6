package spec

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/seatrial/seatrial/internal/property"
)

const fuzzedProject = `
build: [make, "${dir.bin}"]
vars: {n: 7, list: [a, "${vars.n}"]}
data: {feed: {file: feed.csv, time: at}, made: {generate: {rows: 3, columns: {id: sequence}}}}
services:
  db: {postgres: {init: [{run: migrate, inputs: [feed.csv]}]}}
  bus: {nats: {}}
  rates: {stub: [{request: "GET /{a}?b=c", responses: [{json: {a: "${request.path.a}"}}, {status: 503, delay: 1s}]}]}
  pay: {recording: {upstream: "https://pay.example", mask: [$.id], max_age: 3d}}
  api: {run: "api '${api.port}'", env: {DB: "${db.url}", R: "${rates.url}"}, ready: [{http: /up}, {log: up}]}
flows: {in: [{http: "POST ${api.url}/in", form: {user: "${vars.user}"}}]}
profiles: {far: {services: {pay: {external: "https://pay.example"}}}}
`

func FuzzLoad(f *testing.F) {
	f.Add("", "steps: [{run: [cat, -], stdin: a, expect: {stdout: {matches: '^a$'}}}]")
	f.Add("vars: &a {b: *a}", "tests: [&t {name: a, steps: [{<<: *t}]}]")
	for _, step := range []string{
		`{sql: select $1, args: ["${vars.n}"], within: 1s, expect: {rows: [[1, null], [a, {b: 1}]], tolerance: 1%}, save: {id: id}}`,
		`{http: "PUT ${api.url}/${vars.n}", json: {a: "${vars.list}"}, expect: {status: 2xx, json: {"$.a[*]": [1]}}, faults: [{to: rates, calls: [1], kind: lost-reply}]}`,
		`{run: "cat <<E\n${vars.n}\nE", stdin: {data: feed, where: {id: [1]}, from: 2024-05-17}, output: csv, expect: {oracle: {sql: table feed}}}`,
		`{feed: feed, to: bus, speed: 2}, {messages: a, expect: {rows: []}}`,
		`{use: in, with: {user: ada}}, {restart: api}`,
		`{stub: rates, request: {path: {matches: a+}, json: {}}, response: {}}, {calls: rates, from: api, expect: {count: 1, rows: [{$.a: 1}]}}`,
	} {
		f.Add(fuzzedProject, "steps: ["+step+"]")
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, project, test string) {
		for name, text := range map[string]string{ProjectFile: project, "a.trial.yaml": test, "feed.csv": "id,at\n1,2\n"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		tests, err := Load([]string{dir}, "")
		if property.Placed(t, err); err == nil && len(tests) == 0 {
			t.Fatal("there is no test, and no error")
		}
	})
}
