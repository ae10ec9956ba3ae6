package e2e

import (
	"bufio"
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// upstream is somebody else's service.
type upstream struct {
	*httptest.Server
	requests, price atomic.Int64
}

const (
	issuedToken = "issued-4f9a8c7b6d5e"
	sessionID   = "session-77aa88bb99cc"
)

func newUpstream(t *testing.T) *upstream {
	u, mux := &upstream{}, http.NewServeMux()
	var count atomic.Int64
	mux.HandleFunc("/price", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, `{"price": %d}`, u.price.Load()) })
	mux.HandleFunc("/count", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, count.Add(1)) })
	mux.HandleFunc("/mirror", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["X-Twice"] = []string{"b", "a"}
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/upload", func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.FormValue("name")) })
	mux.HandleFunc("/slow", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(300 * time.Millisecond)
		_, _ = fmt.Fprintln(w, "second")
	})
	mux.HandleFunc("/late", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"a":`)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(60 * time.Millisecond)
		_, _ = fmt.Fprint(w, `1}`)
	})
	mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: sessionID, Path: "/"})
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		_, _ = fmt.Fprintf(zipped, `{"access_token": %q, "you": %q}`, issuedToken, r.Header.Get("Authorization"))
		_ = zipped.Close()
	})
	mux.HandleFunc("/me/", func(http.ResponseWriter, *http.Request) {})
	u.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.requests.Add(1)
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(u.Close)
	return u
}

// recordingProject starts the upstream, and names it in the place of UPSTREAM.
func recordingProject(t *testing.T, files string) (*upstream, string) {
	t.Helper()
	t.Parallel()
	u := newUpstream(t)
	u.Start()
	return u, project(t, strings.ReplaceAll(files, "UPSTREAM", u.URL))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func edit(t *testing.T, path, old, with string) {
	t.Helper()
	content := read(t, path)
	contains(t, content, old)
	must(t, os.WriteFile(path, []byte(strings.Replace(content, old, with, 1)), 0o644))
}

func with(cmd *exec.Cmd, variables ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, variables...)
	return cmd
}

func TestRecordingKeepsWhatWasSent(t *testing.T) {
	u, dir := recordingProject(t, `
-- a.trial.yaml --
services:
  pay: {recording: {upstream: UPSTREAM}}
  api: {run: [app, -addr, "${api.addr}", -fetch, "${pay.url}/price?at=boot"]}
setup: [{http: "POST ${pay.url}/mirror", body: seed}]
steps:
  - {http: "${pay.url}/count", expect: {body: "1"}}
  - {http: "${pay.url}/count", expect: {body: "2"}}
  - {run: "printf '\\377\\0\\r\\n' | curl -s --data-binary @- ${pay.url}/mirror | od -An -tx1", expect: {stdout: " ff 00 0d 0a"}}
  - {http: "POST ${pay.url}/mirror", json: {b: 1, a: 2}, headers: {X-Shop: one}, expect: {headers: {X-Twice: "b, a"}}}
  - {run: "curl -s -F name=ada -F file=@a.txt ${pay.url}/upload", expect: {stdout: ada}}
  - {run: "curl -s -H 'Accept-Encoding: gzip' ${pay.url}/login | gunzip", expect: {stdout: {contains: access_token}}}
  - {run: "curl -sN -m 0.2 ${pay.url}/slow?cut", expect: {exit: 28, stdout: first}}
  - {run: "curl -s -w '%{time_total}' ${pay.url}/slow", expect: {stdout: {matches: '\Afirst\nsecond\n(0\.[2-9]|[1-9])'}}}
  - {run: "curl -s UPSTREAM/price", expect: {stdout: '{"price": 0}'}}
-- a.txt --
text
`)
	contains(t, exits(t, 3, seatrial(dir, "test")), "no recording of pay matches GET /price?at=boot", "add --record")
	if u.requests.Load() != 0 {
		t.Fatal("a request left the sandbox without --record")
	}
	contains(t, exits(t, 0, seatrial(dir, "test", "--record")), "recorded a.pay.recording.yaml (11 exchanges)")
	made := u.requests.Load()
	exits(t, 0, seatrial(dir, "test", "--repeat", "3", "-j", "1"))

	test := filepath.Join(dir, "a.trial.yaml")
	original := read(t, test)
	edit(t, test, "{b: 1, a: 2}", "{a: 2, b: 1}")
	exits(t, 0, seatrial(dir, "test"))
	for _, change := range [][3]string{
		{"b: 1", "b: '1'", `$.b: recorded 1, got "1"`},
		{"X-Shop: one", "X-Shop: two", `header.x-shop: recorded "one", got "two"`},
		{"X-Shop: one", "X-Shop: one, Range: bytes=1-", `header.range: recorded nothing`},
		{"name=ada", "name=bob", `form.name: recorded "ada", got "bob"`},
		{"slow?cut", "slow?cut=1", `query.cut: recorded "", got "1"`},
		{"\n  - {run: \"curl -s -F", "\n  - run: curl -F name=ada -F file=@a.txt ${pay.url}/upload\n  - {run: \"curl -s -F", "it was recorded only 1 time"},
	} {
		must(t, os.WriteFile(test, []byte(original), 0o644))
		edit(t, test, change[0], change[1])
		contains(t, exits(t, 1, seatrial(dir, "test")), "FAIL a.pay.recording.yaml:", change[2])
	}
	if u.requests.Load() != made {
		t.Error("a replay called the upstream")
	}
}

func TestARecordingDoesNotDependOnPortsOrTheNetwork(t *testing.T) {
	_, dir := recordingProject(t, `
-- a.trial.yaml --
services:
  pay: {recording: {upstream: UPSTREAM, file: pay.yaml}}
  api: {run: [app, -addr, "${api.addr}"]}
steps:
  - {http: "POST ${pay.url}/mirror", json: {callback: "${api.url}/health"}, save: {back: $.callback}}
  - {http: "${vars.back}"}
  - {http: "${pay.url}/late"}
`)
	test := filepath.Join(dir, "a.trial.yaml")
	exits(t, 0, seatrial(dir, "test", "--record"))
	contains(t, read(t, dir, "pay.yaml"), `body: '{"a":1}'`)
	exits(t, 0, seatrial(dir, "test", "--trace"))
	exits(t, 0, with(seatrial(dir, "test"), "SEATRIAL_UNSEALED=1"))
	edit(t, test, "/health", "/count")
	contains(t, exits(t, 1, seatrial(dir, "test")), `got "http://127.0.0.1:PORT/count"`)

	edit(t, test, "  api:", "  other: {recording: {upstream: 'http://other.example', file: pay.yaml}}\n  api:")
	contains(t, exits(t, 2, seatrial(dir, "test", "--record")), "would both be recorded in pay.yaml")
}

func TestRecordingAgain(t *testing.T) {
	u, dir := recordingProject(t, `
-- a.trial.yaml --
services: {pay: {recording: {upstream: UPSTREAM, max_age: 30d, mask: []}}}
tests:
  - {name: price, steps: [{http: "${pay.url}/price", expect: {json: {price: 0}}}]}
  - name: nonce
    steps:
      - {run: date +%s%N, save: {now: stdout}}
      - {http: "POST ${pay.url}/mirror", json: {nonce: "n${vars.now}"}, expect: {json: {nonce: "n${vars.now}"}}}
`)
	test, price := filepath.Join(dir, "a.trial.yaml"), filepath.Join(dir, "a.price.pay.recording.yaml")
	exits(t, 0, seatrial(dir, "test", "--record"))
	first := read(t, price)
	contains(t, exits(t, 1, seatrial(dir, "test")), "$.nonce: recorded", "add its path to the recording's mask")
	again := exits(t, 0, seatrial(dir, "test", "--record"))
	if contains(t, again, `mask: ["$.nonce"]`, "unchanged a.price"); read(t, price) != first || strings.Contains(again, "drifted") {
		t.Errorf("nothing has drifted, but\n%s", again)
	}
	edit(t, test, "mask: []", "mask: [$.nonce]")
	exits(t, 0, seatrial(dir, "test"))

	u.price.Store(5)
	if exits(t, 1, seatrial(dir, "test", "--record", "--run", "price")); read(t, price) != first {
		t.Error("a test that failed has changed its recording")
	}
	edit(t, price, regexp.MustCompile(`recorded: \d+`).FindString(first), "recorded: 2001")
	contains(t, exits(t, 3, seatrial(dir, "test")), "older than its max_age", "--record=stale", "1 passed, 1 aborted")
	contains(t, exits(t, 2, seatrial(dir, "test", "--record", "stale")), "--record=stale")
	edit(t, test, "price: 0", "price: 5")
	before := u.requests.Load()
	contains(t, exits(t, 0, seatrial(dir, "test", "--record=stale")), "GET /price: $.price: was 0, now 5")
	if exits(t, 0, seatrial(dir, "test")); u.requests.Load() != before+1 {
		t.Error("more than the stale recording was refreshed")
	}

	edit(t, price, "end: true\n", "")
	contains(t, exits(t, 2, seatrial(dir, "check")), "a.price.pay.recording.yaml:", "cut off")
	u.Close()
	contains(t, exits(t, 1, seatrial(dir, "test", "--record", "--run", "price")), "the upstream gave no answer")
}

func TestAnInterruptedRecordingChangesNothing(t *testing.T) {
	u, dir := recordingProject(t, `
-- a.trial.yaml --
services: {pay: {recording: {upstream: UPSTREAM, file: shared.yaml}}}
tests:
  - {name: one, steps: [{http: "${pay.url}/count", expect: {body: "1"}}]}
  - {name: two, steps: [{http: "${pay.url}/count", expect: {body: "2"}}]}
-- b.yaml --
services: {pay: {recording: {upstream: UPSTREAM, file: shared.yaml}}}
tests: [{steps: [{http: "${pay.url}/price"}]}, {steps: [{http: "${pay.url}/price"}, {run: sleep 30}]}]
`)
	exits(t, 0, seatrial(dir, "test", "--record", "-j", "1"))
	exits(t, 0, seatrial(dir, "test"))
	whole, cmd := read(t, dir, "shared.yaml"), seatrial(dir, "test", "--record", "-j", "1", "b.yaml")
	must(t, cmd.Start())
	for start := time.Now(); u.requests.Load() < 4 && time.Since(start) < time.Minute; {
		time.Sleep(5 * time.Millisecond)
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	if _ = cmd.Wait(); read(t, dir, "shared.yaml") != whole {
		t.Error("the file has changed")
	}
}

func TestSecretsStayOffTheDisk(t *testing.T) {
	_, dir := recordingProject(t, `
-- a.trial.yaml --
services: {pay: {recording: {upstream: UPSTREAM}}, db: {sqlite: {}}}
steps:
  - {http: "${pay.url}/login", headers: {Authorization: "Bearer ${env.TOKEN}"}, save: {token: $.access_token}, expect: {json: {you: "Bearer ${env.TOKEN}"}}}
  - {http: "${pay.url}/me/${vars.token}", query: {account: "${env.TOKEN}"}}
  - {run: "curl -s -u ada:$(cat password) -d client_secret=$(cat password) ${pay.url}/me/?api_key=$(cat password)"}
  - {run: "echo \"{\\\"note\\\": \\\"$T\\\"}\" | gzip | curl -s -H 'Content-Encoding: gzip' --data-binary @- ${pay.url}/me/", env: {T: "${env.TOKEN}"}}
  - {sql: create table t as select $1 as a, args: ["${env.TOKEN}"]}
  - {run: "echo ${env.TOKEN}; test ! -e fail"}
-- password --
hunter2-hunter2
`)
	const token, other = "first/token+0123", "second token&4567"
	exits(t, 0, with(seatrial(dir, "test", "--record"), "TOKEN="+token))
	must(t, os.WriteFile(filepath.Join(dir, "password"), []byte("another-password"), 0o644))
	exits(t, 0, with(seatrial(dir, "test"), "TOKEN="+other))
	must(t, os.WriteFile(filepath.Join(dir, "fail"), nil, 0o644))
	output := exits(t, 1, with(seatrial(dir, "test", "--record", "--trace", "--json", "r.json", "--junit", "r.xml"), "TOKEN="+token))
	contains(t, output, "~env.TOKEN~", "db holds the value of ${env.TOKEN}")

	must(t, os.Remove(filepath.Join(dir, "password")))
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			output += "\n" + path + "\n" + read(t, path)
		}
		return err
	}))
	contains(t, output, "test.steps.log\n", "a.pay.recording.yaml\nformat")
	for _, secret := range []string{"0123", "hunter2", "YWRhOmh1bnRlc", "another-password", issuedToken, sessionID} {
		if i := strings.Index(output, secret); i >= 0 && (secret != "0123" || strings.Contains(output[max(i-9, 0):i], "token")) {
			t.Errorf("found %s in %q", secret, output[max(i-200, 0):min(i+50, len(output))])
		}
	}
	encoded := regexp.MustCompile(`base64: (\S+)`).FindStringSubmatch(read(t, dir, "a.pay.recording.yaml"))
	contains(t, exits(t, 0, exec.Command("sh", "-c", "echo $0 | base64 -d | gunzip", encoded[1])), `"~env.TOKEN~"`)
}

func TestRecordingOverTLS(t *testing.T) {
	t.Parallel()
	u := newUpstream(t)
	u.EnableHTTP2 = true
	u.StartTLS()
	dir := project(t, "-- a.trial.yaml --\nservices: {pay: {recording: {upstream: '"+u.URL+"'}}}\n"+
		"steps: [{run: 'curl -sS "+u.URL+"/count', expect: {stdout: '1'}}]\n")
	trusted := filepath.Join(dir, "upstream.pem")
	must(t, os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: u.Certificate().Raw}), 0o644))
	contains(t, exits(t, 1, seatrial(dir, "test", "--record")), "certificate")
	exits(t, 0, with(seatrial(dir, "test", "--record"), "SSL_CERT_FILE="+trusted))
	u.Close()
	exits(t, 0, seatrial(dir, "test"))
}

func TestRecordingGRPC(t *testing.T) {
	t.Parallel()
	server := exec.Command("rpc", "serve", "127.0.0.1:0")
	out, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	stop := func() { _, _ = server.Process.Kill(), server.Wait() }
	defer stop()
	address, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	dir := project(t, `
-- a.trial.yaml --
services: {rpc: {recording: {upstream: "http://`+strings.TrimSpace(address)+`"}}}
steps:
  - run: [rpc, call, "${rpc.addr}", "${env.NAME}"]
    env: {TOKEN: "${env.NAME}", MORE: ""}
    expect: {stdout: "hello ${env.NAME} [7]\nNotFound no name\nfirst\nsecond\nend\nre: one\nre: two\nend\n"}
`)
	exits(t, 0, with(seatrial(dir, "test", "--record"), "NAME=secret-name"))
	stop()
	contains(t, read(t, dir, "a.rpc.recording.yaml"), `# message[0].1.2: "hello ~env.NAME~"`)
	exits(t, 0, with(seatrial(dir, "test", "--repeat", "3"), "NAME=a-longer-secret-name"))
	edit(t, filepath.Join(dir, "a.trial.yaml"), `MORE: ""`, `MORE: "!"`)
	contains(t, exits(t, 1, with(seatrial(dir, "test"), "NAME=secret-name")), `recorded "two", got "two!"`)
}
