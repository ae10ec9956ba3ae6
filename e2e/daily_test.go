package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// running is a command that goes on until it is interrupted.
type running struct {
	*exec.Cmd
	lines chan string
}

func start(t *testing.T, cmd *exec.Cmd) running {
	t.Helper()
	out, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() })
	r := running{cmd, make(chan string, 1000)}
	go func() {
		defer close(r.lines)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			r.lines <- lines.Text()
		}
	}()
	return r
}

// until returns what the command prints up to a line that starts with prefix.
func (r running) until(t *testing.T, prefix string) (text string) {
	t.Helper()
	for {
		select {
		case line, open := <-r.lines:
			if text += line + "\n"; !open {
				t.Fatalf("it ended before %q:\n%s", prefix, text)
			} else if strings.HasPrefix(line, prefix) {
				return text
			}
		case <-time.After(time.Minute):
			t.Fatalf("no %q in:\n%s", prefix, text)
		}
	}
}

func journal(dir, line string) int {
	text, _ := os.ReadFile(filepath.Join(dir, "journal.log"))
	return strings.Count(string(text), line+"\n")
}

func TestUpServesTheHostAndTheTests(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- seatrial.yaml --
after_all: touch cleaned
services:
  api: {run: [app, -addr, "${api.addr}", -journal, journal.log]}
-- a.trial.yaml --
steps:
  - {http: "GET ${api.url}/count", expect: {body: "1"}}
  - {run: cat journal.log, expect: {stdout: {golden: journal.txt}}}
-- journal.txt --
start app
start app
start app
`)
	contains(t, exits(t, 2, seatrial(dir, "test", "--reuse")), "needs seatrial up")
	up := start(t, seatrial(dir, "up", "--pool", "2"))
	url := regexp.MustCompile(`http://\S+`).FindString(up.until(t, "Ready"))
	count := func() string {
		response, err := http.Get(url + "/count")
		must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	count()
	eventually(t, "the pool is warm", func() bool { return journal(dir, "start app") == 3 })
	// The test passes only if nothing more has booted. The environment that was printed is left alone.
	contains(t, exits(t, 0, seatrial(dir, "test", "--reuse")), "\n1 passed\n")
	contains(t, exits(t, 1, seatrial(dir, "test", "--reuse", "--repeat", "3")), "Rerun:")
	if got := count(); got != "2" {
		t.Errorf("the count is %s", got)
	}
	must(t, up.Process.Signal(os.Interrupt))
	for range up.lines {
	}
	if must(t, up.Wait()); !exists(filepath.Join(dir, "cleaned")) {
		t.Error("after_all did not run")
	}
}

func TestWatchRestartsAndRerunsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- seatrial.yaml --
build: cp tool.sh "${dir.bin}/tool"; chmod +x "${dir.bin}/tool"
services:
  one: {run: [sh, one.sh, "${one.addr}"]}
  two: {run: [sh, two.sh, "${two.addr}"], inputs: [two.sh]}
-- one.sh --
exec app -addr $1 -journal journal.log -name one
-- two.sh --
exec app -addr $1 -journal journal.log -name two
-- tool.sh --
#!/bin/sh
echo right
-- a.trial.yaml --
steps: [{run: [tool], expect: {stdout: right}}]
-- b.trial.yaml --
steps: [{run: tail -1 journal.log}]
`)
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)) }
	watch := start(t, seatrial(dir, "test", "--watch", "-j", "1"))
	contains(t, watch.until(t, "watching"), "\n2 passed\n")

	write("b.trial.yaml", "steps: [{run: 'true'}]")
	if text := watch.until(t, "watching"); !strings.Contains(text, "ok   b.trial.yaml") || !strings.Contains(text, "\n1 passed\n") {
		t.Errorf("want only b to run:\n%s", text)
	}

	// The environment on standby has the old program of one, and a fresh two.
	eventually(t, "the standby is ready", func() bool {
		running := func(name string) int { return journal(dir, "start "+name) - journal(dir, "stop "+name) }
		before := journal(dir, "start two")
		time.Sleep(500 * time.Millisecond)
		return running("one") == 1 && running("two") == 1 && journal(dir, "start two") == before
	})
	write("journal.log", "")
	write("a.trial.yaml", "steps: [{run: cat journal.log, expect: {stdout: \"stop one\\nstart new\"}}]")
	write("b.trial.yaml", "skip: for now\nsteps: [{run: 'true'}]")
	write("one.sh", "exec app -addr $1 -journal journal.log -name new")
	contains(t, watch.until(t, "watching"), "\n1 passed\n")

	write("a.trial.yaml", "steps: [{run: [tool], expect: {stdout: right}}]")
	contains(t, watch.until(t, "watching"), "\n1 passed\n")
	write("tool.sh", "#!/bin/sh\necho wrong")
	contains(t, watch.until(t, "watching"), "\n0 passed, 1 failed\n")
	write("a.trial.yaml", "stpes: []")
	contains(t, watch.until(t, "watching"), `unknown key "stpes"`)
}

func TestExternalServiceByProfile(t *testing.T) {
	t.Parallel()
	staging := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "staging") }))
	defer staging.Close()
	dir := project(t, fmt.Sprintf(`
-- seatrial.yaml --
services: {rates: {run: [app, -addr, "${rates.addr}"]}}
profiles: {staging: {services: {rates: {external: %q}}}}
-- a.trial.yaml --
steps: [{http: "GET ${rates.url}/count", expect: {body: staging}}]
`, staging.URL))
	exits(t, 1, seatrial(dir, "test"))
	contains(t, exits(t, 0, seatrial(dir, append(withReports, "--profile", "staging", "--sealed")...)), "not hermetic: tests used the external rates")
	contains(t, string(readText(t, dir+"/out/run.xml")), `name="not hermetic" value="rates"`)
}

func TestExecRunsANodeSuite(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- seatrial.yaml --
services: {api: {run: [app], ready: {tcp: 8080}}}
-- count.test.mjs --
import assert from "node:assert";
import http from "node:http";
import test from "node:test";

test("the service is fresh", (_, done) => {
  http.get(process.env.SEATRIAL_API_URL + "/count", (response) => response.on("data", (body) => {
    assert.equal(String(body), process.env.WANT);
    done();
  }));
});
`)
	contains(t, exits(t, 0, seatrial(dir, "exec", "-e", "WANT=1", "--", "node", "--test")), "pass 1")
	contains(t, exits(t, 1, seatrial(dir, "exec", "-e", "WANT=2", "--", "node", "--test")), "fail 1")
}
