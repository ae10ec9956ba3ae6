package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestEndlessOutputTakesBoundedMemory(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- a.trial.yaml --
tests:
  - steps: [{run: [yes], expect: {stdout: x}}]
  - steps: [{run: "yes >&2"}]
  - {max_output: 3GB, steps: [{run: "head -c 2000000000 /dev/zero"}]}
`)
	cmd := seatrial(dir, "test", "-j", "1")
	contains(t, exits(t, 1, cmd), "yes printed more than 64 MB", "the command printed more than 64 MB", "\n1 passed, 2 failed\n")
	tookAtMost(t, 400, cmd)
}

func tookAtMost(t *testing.T, mebibytes int64, cmd *exec.Cmd) {
	t.Helper()
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	if peak > mebibytes<<20 {
		t.Errorf("%v took %d MiB", cmd.Args, peak>>20)
	}
}

func TestPastALimitTheRefusalTakesBoundedMemory(t *testing.T) {
	t.Parallel()
	// Each level has nine of the one before.
	levels := func(level, item string) (text string) {
		for i := 1; i <= 12; i++ {
			text += fmt.Sprintf("  "+level+"\n", i, strings.Repeat(fmt.Sprintf(item, i-1), 9))
		}
		return text
	}
	const post, tooMuch = "steps: [{http: 'POST http://a.example', json: *a12}]", "expand to too much"
	var endless bytes.Buffer // 4 GiB once decompressed
	zipped := gzip.NewWriter(&endless)
	_, _ = zipped.Write(bytes.Repeat([]byte("a"), 4<<20))
	must(t, zipped.Close())
	dir := project(t, "-- deep.recording --\nformat: 1\n---\nrequest: "+strings.Repeat("[", 1<<20))
	for _, name := range []string{"endless.csv.gz", "endless.sql.gz"} {
		must(t, os.WriteFile(filepath.Join(dir, name), bytes.Repeat(endless.Bytes(), 1024), 0o644))
	}
	for _, c := range []struct {
		test, refusal string
		code          int
	}{
		{"vars:\n  a0: &a0 a\n" + levels("a%d: &a%[1]d [%s]", "*a%d,") + post, tooMuch, 2},
		{"vars:\n  a0: &a0 " + strings.Repeat("a", 1<<18) + "\n" + levels("a%d: &a%[1]d [%s]", "*a%d,") + post, tooMuch, 2},
		{"vars:\n  a0: a\n" + levels("a%d: '%s'", "${vars.a%d}") + "steps: [{run: ['${vars.a12}']}]", tooMuch, 2},
		{"flows:\n  a0: [{run: [a]}]\n" + levels("a%d: [%s]", "{use: a%d},") + "steps: [{use: a12}]", tooMuch, 2},
		{"steps: " + strings.Repeat("[", 1<<20), "max depth", 2},
		{"services: {a: {recording: {file: deep.recording}}}\nsteps: [{run: [a]}]", "max depth", 2},
		{"services: {a: {stub: /dev/zero}}\nsteps: [{run: [a]}]", "larger than the limit of 64 MiB", 2},
		{"data: {a: endless.csv.gz}\nsteps: [{run: [cat], stdin: {data: a, where: {a: 1}}}]", "longer than the limit of 16 MiB", 2},
		{"services: {db: {postgres: {init: endless.sql.gz}}}\nsteps: [{sql: select 1}]", "longer than the limit of 256 MiB", 3},
		{"services: {db: {sqlite: {init: endless.sql.gz}}}\nsteps: [{sql: select 1}]", "larger than the limit of 256 MiB", 3},
	} {
		must(t, os.WriteFile(filepath.Join(dir, "a.trial.yaml"), []byte(c.test), 0o644))
		cmd := seatrial(dir, "test")
		contains(t, exits(t, c.code, cmd), c.refusal)
		tookAtMost(t, 700, cmd)
	}
}

func TestWhatWasPastedFromAPageIsNamed(t *testing.T) {
	t.Parallel()
	for test, cause := range map[string]string{
		"```yaml\nsteps: [{run: [a]}]\n```":             "a.trial.yaml:1:1: this is a Markdown fence",
		"name:\u00a0a\nsteps: [{run: [a]}]":             "a.trial.yaml:1:6: this is a no-break space",
		"steps: [{run: [a]}]\nvars:\n  city:\u00a0Bern": "a.trial.yaml:3:8: this is a no-break space",
	} {
		contains(t, exits(t, 2, seatrial(project(t, "-- a.trial.yaml --\n"+test), "check")), cause)
	}
	exits(t, 0, seatrial(project(t, "-- a.trial.yaml --\nsteps:\n  - run: |\n      total:\u00a05"), "check"))
}

const withEverything = `
-- seatrial.yaml --
build: cp tool "${dir.bin}/" && chmod +x "${dir.bin}/tool"
data: {feed: feed.csv}
services: {db: {postgres: {init: schema.sql}}}
-- tool --
#!/bin/sh
psql "$1" -c 'copy t from stdin csv header'
-- schema.sql --
create table t (id int primary key);
-- feed.csv --
id
1
2
-- a.trial.yaml --
tests:
  - name: good
    steps:
      - {run: [tool, "${db.url}"], stdin: {data: feed, where: {id: 2}}}
      - {sql: table t, expect: {rows: [[2]]}}
  - name: bad
    steps: [{sql: insert into t values (7) returning id, expect: {rows: []}}]
`

func TestLongAndOddPaths(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), strings.Repeat("a long 'name' [ü] $x %20/", 20))
	must(t, os.CopyFS(dir, os.DirFS(project(t, withEverything))))
	for _, unsealed := range []string{"0", "1"} {
		environ := []string{"SEATRIAL_CACHE=" + filepath.Join(dir, ".cache"), "SEATRIAL_UNSEALED=" + unsealed}
		test, inspect := seatrial(dir, "test"), seatrial(dir, "inspect", "bad", "-c", "table t")
		test.Env, inspect.Env = append(test.Env, environ...), append(inspect.Env, environ...)
		contains(t, exits(t, 1, test), "\n1 passed, 1 failed\n")
		contains(t, exits(t, 0, inspect), "\n7\n")
	}
}

func TestRunsAtOnceShareAnEmptyCache(t *testing.T) {
	t.Parallel()
	one, other, cache := project(t, withEverything), project(t, withEverything), t.TempDir()
	var runs sync.WaitGroup
	for _, dir := range []string{one, one, one, other} {
		runs.Go(func() {
			cmd := seatrial(dir, "test", "--repeat", "5")
			cmd.Env = append(cmd.Env, "SEATRIAL_CACHE="+cache)
			output, _ := cmd.CombinedOutput()
			contains(t, string(output), "Inspect:", "\n5 passed, 5 failed\n")
		})
	}
	runs.Wait()
	if kept, _ := filepath.Glob(one + "/.seatrial/runs/*/bad*/db.patch"); len(kept) != 15 {
		t.Errorf("want 15 kept databases, got %v", kept)
	}
}
