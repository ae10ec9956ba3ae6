package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/record"
)

const example = "../examples/flights"

func readText(t *testing.T, path string) []byte {
	t.Helper()
	file, err := record.Open(path)
	must(t, err)
	defer file.Close()
	text, err := io.ReadAll(file)
	must(t, err)
	return text
}

func suiteFor(t *testing.T, feed []byte, flights int) string {
	t.Helper()
	awk := exec.Command("awk", "-v", fmt.Sprint("flights=", flights), "-f", example+"/suite.awk")
	awk.Stdin = bytes.NewReader(feed)
	return exits(t, 0, awk)
}

func TestExample(t *testing.T) {
	t.Parallel()
	if suiteFor(t, readText(t, example+"/positions.csv"), 24) != string(readText(t, example+"/tests/feed.trial.yaml")) {
		t.Error("tests/feed.trial.yaml is not what suite.awk writes")
	}
	contains(t, exits(t, 0, seatrial(example, "test", "--sealed")), "\n28 passed\n")
}

func TestPlantedBugFailsTheRightFlights(t *testing.T) {
	t.Parallel()
	t.Run("generated", func(t *testing.T) { plantBug(t, example+"/positions.csv", 24) })
	if feed, present := longData("adsb/positions.csv.gz"); present {
		t.Run("real", func(t *testing.T) { plantBug(t, feed, 407) })
	}
}

// plantBug has the tracker take a flight's last altitude for its highest.
func plantBug(t *testing.T, feedPath string, flights int) {
	source, err := filepath.Abs(example)
	must(t, err)
	feedPath, err = filepath.Abs(feedPath)
	must(t, err)
	feed := readText(t, feedPath)
	buggy := strings.Replace(string(readText(t, source+"/tracker/flight.go")), " && (highest == nil || *p.altitude > *highest)", "", 1)
	dir := project(t, fmt.Sprintf(`
-- seatrial.yaml --
build: [go, build, -C, %q, -o, "${dir.bin}/", ./tracker]
data: {adsb: %q}
services: {db: {postgres: {init: %q}}}
-- flights.trial.yaml --
%s
-- flight.go --
%s`, source, feedPath, source+"/schema.sql", suiteFor(t, feed, flights), buggy))
	contains(t, exits(t, 0, seatrial(dir, "test")), fmt.Sprintf("\n%d passed\n", flights))

	overlay := filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, source+"/tracker/flight.go", dir+"/flight.go"), 0o644))
	cmd := seatrial(dir, withReports...)
	cmd.Env = append(cmd.Env, "GOFLAGS=-overlay="+overlay)
	exits(t, 1, cmd)
	run, err := readReport(filepath.Join(dir, "out/run.json"))
	must(t, err)
	failed, want := map[string]bool{}, descending(t, feed, flights)
	for _, test := range run.Tests {
		if test.Verdict != event.Passed {
			failed[test.Name] = true
		}
	}
	if len(want) == 0 || !maps.EqualFunc(failed, want, func(bool, int) bool { return true }) {
		t.Fatalf("%d tests failed, but the bug touches %d flights:\n%v\n%v", len(failed), len(want), failed, want)
	}
	checkReports(t, dir, event.Counts{Passed: flights - len(want), Failed: len(want)}, 0)
	for name, altitude := range want {
		callsign, _, _ := strings.Cut(name, " ")
		rows := exits(t, 0, seatrial(dir, "inspect", "flights.trial.yaml", "--run", name, "-c", "select callsign || ' ' || max_altitude from flights"))
		contains(t, rows, fmt.Sprintln(callsign, altitude))
		break
	}
}

// descending returns the last altitude of each of the first flights that ends below its highest.
func descending(t *testing.T, feed []byte, flights int) map[string]int {
	records, err := csv.NewReader(bytes.NewReader(feed)).ReadAll()
	must(t, err)
	last, highest := map[string]int{}, map[string]int{}
	for _, fields := range records[1:] {
		name := fmt.Sprintf("%s (%s)", fields[2], fields[1])
		altitude, err := strconv.ParseFloat(fields[5], 64)
		must(t, err)
		if _, known := last[name]; known || len(last) < flights {
			last[name], highest[name] = int(altitude), max(highest[name], int(altitude))
		}
	}
	maps.DeleteFunc(last, func(name string, altitude int) bool { return altitude == highest[name] })
	return last
}

func TestPublicDataLoadsUnchanged(t *testing.T) {
	t.Parallel()
	pagila, present := publicData("pagila")
	if !present {
		t.Skip("SEATRIAL_TEST_DATA names no folder")
	}
	market, _ := publicData("market")
	dir := project(t, fmt.Sprintf(`
-- a.trial.yaml --
services: {db: {postgres: {init: %q, user: shop}}}
data: {market: {time: received, files: {depth: "%[2]s/depth.jsonl", trades: "%[2]s/trades.jsonl", tickers: "%[2]s/tickers.jsonl"}}}
steps:
  - sql: >-
      select sum((xpath('//n/text()', query_to_xml('select count(*) n from ' || oid::regclass, false, true, '')))[1]::text::int)
      from pg_class where relkind = 'r' and relnamespace = 'public'::regnamespace
    expect: {rows: [[49636]]}
  - sql: delete from payment; select title, rating, special_features from film where film_id = 1
    expect: {rows: [[ACADEMY DINOSAUR, PG, [Deleted Scenes, Behind the Scenes]]]}
  - run: cut -d, -f1 | cut -d':' -f2 | tee "$TMPDIR/times" | wc -l; sort -nc "$TMPDIR/times"
    stdin: {data: market}
    expect: {stdout: "9943"}
`, pagila, market))
	contains(t, exits(t, 0, seatrial(dir, "test", "--repeat", "5")), "\n5 passed\n")
}
