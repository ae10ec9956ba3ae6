//go:build cluster

package testcluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/event"
)

func TestFlightsHaveTheSameVerdictsAsLocally(t *testing.T) {
	s := newSite(t)
	// The data and the schema are outside the project.
	dir := s.project(fmt.Sprintf(`
-- seatrial.yaml --
build: [cp, %[1]s/buggy/tracker, "${dir.bin}"]
data: {adsb: %[1]s/flights/positions.csv}
services: {db: {postgres: {init: %[1]s/flights/schema.sql}}}
-- flights.trial.yaml --
%s`, suite, s.read(suite, "flights/flights.trial.yaml")))
	s.start(dir, "test", "--json", "local.json").exits(1)
	s.must(os.RemoveAll(filepath.Join(dir, ".seatrial")))
	output := s.test(dir, "--pods", "4", "--durations", "local.json", "--json", "cluster.json").exits(1, ": 4 pods in "+s.name, "\nunsealed: ")
	local, remote := s.verdicts(dir, "local.json"), s.verdicts(dir, "cluster.json")
	var counts event.Counts
	var failed string
	for name, verdict := range remote {
		if counts.Add(verdict); verdict == event.Failed {
			failed = name
		}
	}
	if !maps.Equal(local, remote) || counts.Passed == 0 || counts.Failed == 0 || !strings.HasSuffix(output, "\n"+counts.String()+"\n") {
		t.Fatalf("the verdicts differ:\n%v\n%v", local, remote)
	}
	t.Log(counts, regexp.MustCompile(`took \S+`).FindString(output))
	s.awaitEmpty()

	callsign, _, _ := strings.Cut(failed, " ")
	query := []string{"inspect", "flights.trial.yaml", "--run", failed, "-c", "select callsign from flights"}
	s.start(dir, query...).exits(0, callsign)
	s.start(dir, "test", "--failed").exits(1, fmt.Sprintf("\n0 passed, %d failed\n", counts.Failed))

	laptop := s.project("")
	s.start(laptop, "inspect", failed).exits(2, "no database is kept")
	s.start(laptop, "inspect", failed, "--from", s.runName(output), "-c", "select callsign from flights").exits(0, callsign)
	s.start(laptop, "inspect", "no such flight", "--from", s.runName(output)).exits(2, "kept no database")
}

func (s *site) git(dir string, args ...string) {
	s.Helper()
	if out, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).CombinedOutput(); err != nil {
		s.Fatalf("git %v: %s", args, out)
	}
}

func TestBranchesRunAtOnceAndShareWhatIsEqual(t *testing.T) {
	s := newSite(t)
	noise := make([]byte, 3<<20)
	_, _ = rand.Read(noise)
	branch := func(name, column, own string) string {
		dir := s.project(fmt.Sprintf(`
-- seatrial.yaml --
services: {db: {postgres: {init: schema.sql}}}
-- schema.sql --
create table t (%s int);
-- .gitignore --
ignored
-- ignored --
-- changed.trial.yaml --
steps:
  - {sql: "select column_name from information_schema.columns where table_name = 't'", expect: {rows: [[%[1]s]]}}
  - {run: [ls], expect: {stdout: "%[2]s.trial.yaml\nchanged.trial.yaml\nnoise\nschema.sql\nseatrial.yaml"}}
-- %[2]s.trial.yaml --
steps: [{sql: select %[1]s from t}]
`, column, own))
		s.write(dir, "noise", string(noise))
		s.git(dir, "init", "-b", name)
		return dir
	}
	first, second := branch("main", "a", "added"), branch("Feature/Ünïcode_and.a-very-very-very-very-very-very-very-very-long-name", "b", "another")
	a, b := s.test(first, "--json", "../a.json"), s.test(second, "--json", "../b.json")
	a.exits(0, "seatrial-my-project-main-")
	b.exits(0, "seatrial-my-project-feature-n-code-")
	for file, own := range map[string]string{filepath.Join(first, "../a.json"): "added", filepath.Join(second, "../b.json"): "another"} {
		if got := s.verdicts("", file); !maps.Equal(got, map[string]event.Verdict{"changed": event.Passed, own: event.Passed}) {
			t.Errorf("%s has %v", file, got)
		}
	}

	grows := func(limit int64, run func()) {
		before := s.stored("")
		run()
		if grown := s.stored("") - before; grown > limit {
			t.Errorf("the bucket grew from %d bytes by %d", before, grown)
		} else {
			t.Logf("the bucket grew from %d bytes by %d", before, grown)
		}
	}
	grows(10_000, func() { s.test(first).exits(0, "uploaded 0 B for 3.1 MB") })
	if snapshots := s.objects("snapshots/"); len(snapshots) != 3 {
		t.Errorf("want snapshots of an empty database and of two schemas, got %v", snapshots)
	}
	// A snapshot that came from the bucket has the identifier of the initdb that made it.
	s.must(os.Remove(filepath.Join(first, "changed.trial.yaml")))
	s.write(first, "added.trial.yaml", "steps: [{sql: select system_identifier from pg_control_system(), expect: {rows: []}}]")
	identifier := func() string {
		_, rest, _ := strings.Cut(s.test(first).exits(1, "\n0 passed, 1 failed\n"), "  + ")
		return strings.Fields(rest)[0]
	}
	grows(200_000, func() {
		if one, other := identifier(), identifier(); one != other {
			t.Errorf("each run made its own snapshot: %s and %s", one, other)
		}
	})
}

func TestSecretsTravelOnlyInASecret(t *testing.T) {
	s := newSite(t)
	token, hooks, unused := "tok-"+rand.Text(), "tok-"+rand.Text(), "pw-"+rand.Text()
	s.env = []string{"API_TOKEN=" + token, "HOOK_TOKEN=" + hooks}
	dir := s.project(fmt.Sprintf(`
-- seatrial.yaml --
before_all: echo "$HOOK_TOKEN" >seen
cluster:
  env: HOOK_TOKEN
-- .env --
DB_PASSWORD=%s
-- a.trial.yaml --
tests:
  - {name: has it, steps: [{run: 'echo ${#T}', env: {T: "${env.API_TOKEN}"}, expect: {stdout: "%d"}}]}
  - {name: stores it, services: {db: {postgres: {}}}, steps: [{sql: "create table t as select $1::text", args: ["${env.API_TOKEN}"]}, {run: exit 1}]}
  - {name: finds another, steps: [{run: [cat, seen], expect: {stdout: nothing}}]}
  - {name: prints it, steps: [{run: 'echo "got ${env.API_TOKEN}"', expect: {stdout: nothing}}]}
`, unused, len(token)))
	run := s.runName(s.test(dir, "--detach").exits(0))
	manifests := s.kubectl("", "get", "jobs,pods", "-o", "json")
	if s.get("secrets") == nil || strings.Contains(manifests, token) || strings.Contains(manifests, os.Getenv("AWS_SECRET_ACCESS_KEY")) {
		t.Errorf("a manifest has a secret, or there is no Secret:\n%s", manifests)
	}
	output := s.start(dir, "wait", run).exits(1, "got ~env.API_TOKEN~", "db holds the value of ${env.API_TOKEN}", "~env.HOOK_TOKEN~", "\n1 passed, 3 failed\n")
	if strings.Contains(output, token) || s.inBucket(token) || s.inBucket(hooks) || s.inBucket(unused) || !s.inBucket("got ~env.API_TOKEN~") {
		t.Error("a secret is in the bucket, or the log is not")
	}
	s.write(dir, "notes.txt", "my token is "+token)
	if s.test(dir).exits(2, "notes.txt holds the secret in API_TOKEN"); s.inBucket(token) {
		t.Error("the secret is in the bucket")
	}
	s.awaitEmpty()
}

func TestDetachedRunOutlivesClean(t *testing.T) {
	s := newSite(t)
	old := s.project("-- old.trial.yaml --\nsteps: [{run: echo only in the old run}]")
	oldRun := s.runName(s.test(old).exits(0))
	dir := s.project(`
-- seatrial.yaml --
cluster:
  provision: echo up | tee -a ../log
  teardown: echo down >> ../log
` + sleepers(4, 0.1))
	// Its pods cannot start, and so cannot download anything, until the bucket has been cleaned.
	s.kubectl("", "create", "quota", "none", "--hard=pods=0")
	s.await("the quota", func() bool { return s.kubectl("", "get", "quota", "none", "-o", "jsonpath={.status.hard.pods}") == "0" })
	run := s.runName(s.test(dir, "--detach", "--repeat", "2").exits(0, "provision: up\n"))
	s.start(dir, "clean", "--bundles").exits(0, "removed 0 runs")
	s.start(dir, "clean", "--bundles", "--older-than", "0s").exits(0, "removed 1 run ")
	if s.inBucket("only in the old run") || s.read(dir, "../log") != "up\n" {
		t.Error("the old bundle is still there, or the cluster is not")
	}
	waiting := s.start(dir, "wait")
	waiting.awaitOutput("exceeded quota")
	s.must(waiting.Process.Signal(os.Interrupt))
	waiting.exits(3, "the run goes on")

	s.kubectl("", "delete", "quota", "none")
	s.start(dir, "wait", "--junit", "../run.xml").exits(0, "sleeper 3 (run 2)", "\n8 passed\n")
	s.awaitEmpty()
	s.env = []string{"KUBECONFIG=/nowhere"}
	s.start(s.project(""), "wait", run).exits(0, "\n8 passed\n")
	if s.start(dir, "wait", run).exits(0); s.read(dir, "../log") != "up\ndown\n" {
		t.Errorf("want one provision and one teardown, got %q", s.read(dir, "../log"))
	}
	s.start(dir, "wait", oldRun).exits(3, "it may have expired")
	if s.start(dir, "clean", "--bundles", "--older-than", "0s").exits(0); s.objects("") != nil {
		t.Errorf("clean left %v", s.objects(""))
	}
}

func TestPodsGetWhatTheProjectMakes(t *testing.T) {
	s := newSite(t)
	s.env = []string{"GREETING=hello"}
	dir := s.project(`
-- .gitignore --
out
extra
-- extra/file --
included
-- seatrial.yaml --
build:
  run: mkdir -p out; printf '#!/bin/sh\necho built' >out/tool; chmod +x out/tool; ln -s "$PWD/out/tool" "${dir.bin}"
  outputs: out
before_all: echo "$GREETING" >greeting
after_all: sleep 1; exit 7
services: {db: {postgres: {}}}
setup: [{sql: create table seeded as select 1}]
cluster:
  env: GREETING
  include: extra
-- tests/a.trial.yaml --
tests:
  - {name: files, steps: [{run: tool; cat ../greeting ../extra/file, expect: {stdout: "built\nhello\nincluded"}}]}
  - {name: skipped, skip: not yet, steps: [{run: exit 1}]}
  - {name: seeded, tags: [wrong], steps: [{sql: insert into seeded values (42)}, {run: exit 1}]}
`)
	s.git(dir, "init")
	s.test(dir, "--tag", "!wrong").exits(3, "after_all exited with 7", "\n1 passed, 1 skipped\n")
	s.test(dir+"/tests", "--tag", "wrong").exits(1, "FAIL a.trial.yaml:4:", "Logs:     ../.seatrial/runs/2/seeded/", "seatrial inspect a.trial.yaml --run '^seeded$' --from seatrial-")
	s.start(dir, "inspect", "seeded", "-c", "select sum(n) from seeded t(n)").exits(0, "43")
}

// Each run finds the packs of the one before, which has ended, just as clean is removing them.
func TestCleanNeverTakesWhatARunCountsOn(t *testing.T) {
	s := newSite(t)
	b, dir, ctx := s.bucket(), s.TempDir(), s.Context()
	var files []bundle.File
	for i := range 8 {
		s.write(dir, fmt.Sprint(i), fmt.Sprint(i))
		files = append(files, bundle.File{Path: filepath.Join(dir, fmt.Sprint(i))})
	}
	packs, err := bundle.Group(ctx, nil, dir, files, 1)
	s.must(err)
	for i := range 60 {
		var cleaning errgroup.Group
		cleaning.Go(func() error {
			_, err := bundle.Expire(ctx, b, time.Now())
			return err
		})
		time.Sleep(time.Duration(i) * time.Millisecond)
		store := &bundle.Store{Bucket: b, Run: fmt.Sprint("run-", i)}
		s.must(store.Lease(ctx, time.Now().Add(time.Hour)))
		s.must(errors.Join(store.Send(ctx, packs), cleaning.Wait()))
		s.must(errors.Join(store.Fetch(ctx, bundle.TreeOf(packs), s.TempDir()), store.Lease(ctx, time.Now())))
	}
}

func TestFailFastEndsEveryShard(t *testing.T) {
	s := newSite(t)
	dir := s.project("-- a.trial.yaml --\nsteps: [{run: exit 1}]\n" + sleepers(3, 600))
	s.test(dir, "--fail-fast").exits(1, "3 tests not run to the end: --fail-fast", "\n0 passed, 1 failed, 3 skipped\n")
	s.awaitEmpty()
}

func TestPrivilegedPodsAreSealed(t *testing.T) {
	s := newSite(t)
	files := "-- a.trial.yaml --\nservices: {db: {postgres: {}}}\nsteps: [{sql: show port, expect: {rows: [['5432']]}}]\n"
	s.test(s.project(files), "--sealed").exits(3, "--sealed is given, but", "\n0 passed, 1 aborted\n")
	dir := s.project("-- seatrial.yaml --\ncluster:\n  privileged: true\n" + files)
	s.test(dir, "--sealed").exits(3, "violates PodSecurity")
	s.kubectl("", "label", "namespace", s.name, "pod-security.kubernetes.io/enforce-")
	s.test(dir, "--sealed").exits(0, "\n1 passed\n")
}
