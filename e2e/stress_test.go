package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/sandbox"
)

const pricing = "../examples/pricing"

// together runs subtests all at once, as they mostly wait for their feeds.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

func stressRuns(t *testing.T, code int, dir string, args ...string) []event.StressRun {
	t.Helper()
	file := filepath.Join(t.TempDir(), "run.json")
	t.Log(exits(t, code, seatrial(dir, append([]string{"stress", "--json", file}, args...)...)))
	report, err := readReport(file)
	must(t, err)
	return report.Tests[0].Stress.Runs
}

// The pricer's limits are real times, so this test does not run beside the others.
func TestPricingIsCapturedFromEachBusAndItsBugsAreFound(t *testing.T) {
	must(t, build(pricing+"/pricer"))
	market, err := filepath.Abs(pricing + "/market")
	must(t, err)
	files := fmt.Sprintf("{depth: %s/depth.jsonl, reference: %[1]s/reference.jsonl, requests: %[1]s/requests.jsonl}", market)
	counts := "481 messages on 4 topics, 0 dropped"
	if market, wanted := longData("market"); wanted {
		files = fmt.Sprintf("{depth: %s/depth.jsonl, reference: %[1]s/tickers.jsonl, requests: %[1]s/trades.jsonl}", market)
		counts = "10050 messages on 4 topics, 0 dropped"
	}
	together(t, map[string]func(*testing.T){
		"nats":  func(t *testing.T) { captureAndStress(t, "", files, counts) },
		"kafka": func(t *testing.T) { captureAndStress(t, "kafka", files, counts) },
		"mqtt":  func(t *testing.T) { captureAndStress(t, "mqtt", files, counts) },
	})
}

func captureAndStress(t *testing.T, profile, files, counts string) {
	_, system, _ := strings.Cut(string(readText(t, pricing+"/seatrial.yaml")), "\nservices:")
	dir := project(t, "-- seatrial.yaml --\nvars: {bug: none}\nservices:"+system+`
-- live/seatrial.yaml --
-- live/a.trial.yaml --
data: {market: {time: received, files: `+files+`}}
services: {bus: {external: "${env.BUS}"}}
steps:
  - {feed: market, to: bus, speed: 1}
  - run: sleep 0.5
-- replay.yaml --
data: {day: day}
vars: {steps: [{feed: day, topics: [depth, reference, requests], to: bus}]}
tests:
  - {name: none, steps: "${vars.steps}"}
  - {name: race, vars: {bug: race}, steps: "${vars.steps}"}
  - {name: slow, vars: {bug: slow}, steps: "${vars.steps}"}
stress:
  outputs: [{topic: prices, key: $.id, ignore: priced_at}]
  baseline: {data: day}
  latency: {from: {topic: requests, id: $.trade_id}, to: {topic: prices, id: $.id}, max: 500ms}
  settle: 500ms
  slack: 1s
`)
	// Unsealed, it is like any system that runs on the machine.
	cmd := seatrial(dir, "up", "--pool", "0", "--profile", profile)
	cmd.Env = append(cmd.Env, sandbox.UnsealedVariable+"=1")
	url := regexp.MustCompile(`(nats|kafka|mqtt)://\S+`).FindString(start(t, cmd).until(t, "Ready"))
	capture := start(t, seatrial(dir, "capture", url, "--out", "day"))
	capture.until(t, "Capturing")
	cmd = seatrial(dir+"/live", "test")
	cmd.Env = append(cmd.Env, "BUS="+url)
	exits(t, 0, cmd)
	contains(t, finish(t, capture, 0), counts)

	stress := func(t *testing.T, code int, bug, speeds string) []event.StressRun {
		return stressRuns(t, code, dir, "replay.yaml", "--profile", profile, "--run", bug, "--speed", speeds)
	}
	together(t, map[string]func(*testing.T){
		"correct": func(t *testing.T) { stress(t, 0, "none", "2,3") },
		"race": func(t *testing.T) {
			if runs := stress(t, 1, "race", "1,3"); runs[0].Verdict != event.Passed || runs[1].Changed == 0 {
				t.Errorf("%+v", runs)
			}
		},
		"slow": func(t *testing.T) {
			if runs := stress(t, 1, "slow", "1,3"); runs[0].Verdict != event.Passed || runs[1].Late == 0 || runs[1].Changed > 0 {
				t.Errorf("%+v", runs)
			}
		},
	})
}

func TestPricingExample(t *testing.T) {
	t.Parallel()
	contains(t, exits(t, 0, seatrial(pricing, "test")), "\n3 passed\n")
	exits(t, 0, seatrial(pricing, "check", ".", "bugs.yaml"))
}

func TestDump1090(t *testing.T) {
	t.Parallel()
	// A frame that identifies an aircraft, at made-up times.
	frames, window, speeds := "frames.csv", "", "10"
	dir := project(t, "-- frames.csv --\ntimestamp,frame\n"+"0.0,8D4840D6202CC371C32CE0576098\n0.2,8D4840D6202CC371C32CE0576098\n0.4,8D4840D6202CC371C32CE0576098\n")
	if path, wanted := longData("adsb/modes-frames.jsonl.gz"); wanted {
		frames, window, speeds = path, "from: 1717670100, until: 1717670400, ", "10,30"
	}
	must(t, os.WriteFile(dir+"/a.trial.yaml", []byte(`
data: {frames: {file: `+frames+`, time: timestamp}}
services:
  dump:
    run: [dump1090-mutability, --net-only, --net-bind-address, 127.0.0.1, --quiet]
    ready: [{tcp: 30001}, {tcp: 30003}]
steps: [{feed: frames, `+window+`to: dump, template: "*{{frame}};"}]
stress:
  outputs: [{name: raw, tcp: 30002}, {name: decoded, tcp: 30003, format: csv, ignore: [7, 8, 9, 10]}]
  slack: 1s
`), 0o644))
	for _, run := range stressRuns(t, 0, dir, "--speed", speeds) {
		if run.Results <= run.Sent {
			t.Errorf("%+v", run)
		}
	}
}

func feedOf(records int, gap time.Duration) (text string) {
	for n := range records {
		text += fmt.Sprintf(`{"id":%d,"at":%f}`+"\n", n, (time.Duration(n) * gap).Seconds())
	}
	return "-- in.jsonl --\n" + text
}

func TestAStallOfOurOwnIsUndecided(t *testing.T) {
	t.Parallel()
	dir := project(t, feedOf(100, 30*time.Millisecond)+`-- a.trial.yaml --
data: {in: {file: in.jsonl, time: at}}
steps: [{run: tee seen, stdin: {data: in}}]
stress: {latency: {from: {id: id}, to: {responses: true, id: id}, max: 200ms}, settle: 10ms}
`)
	stress := start(t, seatrial(dir, "stress", "--speed", "2"))
	for seen := []byte(nil); len(seen) < 100; time.Sleep(5 * time.Millisecond) {
		seen, _ = os.ReadFile(dir + "/seen")
	}
	must(t, stress.Process.Signal(syscall.SIGSTOP))
	time.Sleep(600 * time.Millisecond)
	must(t, stress.Process.Signal(syscall.SIGCONT))
	contains(t, stress.until(t, "0 passed"), "could not keep the pace", "1 aborted")
}

func TestFindLimit(t *testing.T) {
	t.Parallel()
	// The system loses its output in any run that takes less than 400 ms, which is above 10x.
	dir := project(t, feedOf(5, time.Second)+`-- a.trial.yaml --
data: {in: {file: in.jsonl, time: at}}
steps: [{run: [node, system.js], stdin: {data: in}}]
stress: {outputs: {responses: true}, baseline: {data: in}, settle: 10ms, slack: 10s}
-- system.js --
const text = require('fs').readFileSync(0)
if (process.uptime() > 0.4) process.stdout.write(text)
`)
	low, high := 0.0, 1e9
	for _, run := range stressRuns(t, 0, dir, "--find-limit", "--speed", "6") {
		if run.Verdict == event.Passed {
			low = max(low, run.Speed)
		} else {
			high = min(high, run.Speed)
		}
	}
	if low < 6 || high <= low || high > 1.1*low {
		t.Errorf("the search ended between %g and %g", low, high)
	}
}
