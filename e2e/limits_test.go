package e2e

import (
	"os"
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
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	if peak > 400<<20 {
		t.Errorf("the run took %d MiB", peak>>20)
	}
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
