//go:build cluster

package testcluster

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// Git ignores every file here, so each reaches the pods only because something names it.
func TestPodsGetWhatEachFeatureReads(t *testing.T) {
	s := newSite(t)
	s.env = []string{"RATE=one point one"}
	dir := s.project(`
-- .gitignore --
*
-- seatrial.yaml --
data:
  made: {generate: {rows: 3, columns: {id: sequence}}}
  shops: shops.csv
  captured: capture
drivers:
  shell: {run: [sh, "${vars.script}"], output: csv, oracle: {sql: "${vars.sql}"}}
-- shops.csv --
code
a
-- capture/a.jsonl --
{"seatrial_capture":1,"topic":"a"}
{"time":1700000000000000000,"json":{"n":1}}
{"time":1700000000000000001,"json":{"n":2}}
-- stubs/rates.yaml --
- {request: GET /note, response: {file: note.txt}}
- {request: GET /rate, response: {body: "${env.RATE}"}}
-- stubs/note.txt --
from a file
-- tests/count.sh --
printf 'n\n3\n'
-- tests/count.sql --
select count(*) from made
-- tests/a.played.payments.recording.yaml --
format: 1
---
recorded: 2024-05-17T09:30:00Z
---
request: {method: GET, url: /charge}
response: {status: 200, body: paid}
---
end: true
-- old --
#!/bin/sh
cat ../shops.csv
-- tests/a.trial.yaml --
tests:
  - name: generated
    steps:
      - {run: [cat], stdin: {data: made, where: {id: 2}}, expect: {stdout: "id\n2"}}
      - {run: [cat, "${data.made}"], expect: {stdout: "id\n1\n2\n3"}}
  - name: added
    data: {shops: {add: [[b]]}}
    steps: [{run: [cat], stdin: {data: shops}, expect: {stdout: "code\na\nb"}}]
  - {name: driven, driver: shell, script: count.sh, sql: count.sql}
  - name: fed
    services: {bus: {nats: {}}}
    steps:
      - {feed: captured, to: bus, where: {n: 2}}
      - {messages: a, within: 20s, expect: {rows: [{n: 2}]}}
  - name: stubbed
    services: {rates: {stub: ../stubs/rates.yaml}}
    steps:
      - {http: "${rates.url}/note", expect: {body: from a file}}
      - {http: "${rates.url}/rate", expect: {body: "${env.RATE}"}}
  - name: played
    services: {payments: {recording: {upstream: "http://127.0.0.1:9"}}}
    steps: [{http: "${payments.url}/charge", expect: {body: paid}}]
  - {name: as the base, steps: [{run: [cat, ../shops.csv], expect: {oracle: base}}]}
  - {name: unlike the base, steps: [{run: [cat, count.sh], expect: {oracle: base}}]}
`)
	s.git(dir, "init")
	s.must(os.Chmod(filepath.Join(dir, "old"), 0o755))
	wanted := []string{"/charge", "a.jsonl was cut off", `in "unlike the base"`, "\n7 passed, 1 failed\n"}
	s.test(dir, "--trace", "--base", "./old", "--json", "../cluster.json").exits(1, wanted...)
	s.start(dir, "test", "--trace", "--base", "./old", "--json", "../local.json").exits(1, wanted...)
	if local, remote := s.verdicts(dir, "../local.json"), s.verdicts(dir, "../cluster.json"); !maps.Equal(local, remote) {
		t.Errorf("the verdicts differ:\n%v\n%v", local, remote)
	}
}
