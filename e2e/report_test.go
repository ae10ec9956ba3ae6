package e2e

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
)

func readReport(path string) (run report.Run, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &run)
	}
	return run, err
}

var withReports = []string{"test", "--json", "out/run.json", "--junit", "out/run.xml"}

// checkReports checks that both reports parse, and have the given counts.
func checkReports(t *testing.T, dir string, want event.Counts, errors int) {
	t.Helper()
	run, err := readReport(filepath.Join(dir, "out/run.json"))
	must(t, err)
	if run.Counts != want || len(run.Tests) != want.Total() || len(run.Errors) != errors {
		t.Errorf("JSON has %v in %d tests, and %d errors; want %v and %d", run.Counts, len(run.Tests), len(run.Errors), want, errors)
	}
	path := filepath.Join(dir, "out/run.xml")
	text, err := os.ReadFile(path)
	must(t, err)
	var junit struct {
		Cases    []struct{} `xml:"testsuite>testcase"`
		Failures int        `xml:"failures,attr"`
		Errors   int        `xml:"errors,attr"`
	}
	must(t, xml.Unmarshal(text, &junit))
	if len(junit.Cases) != want.Total()+errors || junit.Failures != want.Failed || junit.Errors != want.Aborted+errors {
		t.Errorf("JUnit does not count %v:\n%s", want, text)
	}
	args := []string{"--noout", path}
	if schema, present := publicData("junit/junit-10.xsd"); present {
		args = append(args, "--schema", schema)
	}
	exits(t, 0, exec.Command("xmllint", args...))
}

func TestReportsHoldAnyBytes(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- a.trial.yaml --
tests:
  - name: "<odd> & \"name\" \e[31m ]]> \0"
    steps: [{run: 'printf "\\0\\033[2J\\377\\376<&]]>\\357\\277\\277"; head -c 3000 /dev/urandom; exit 1'}]
  - steps: [{run: 'head -c 3000 /dev/urandom', expect: {stdout: x}}]
  - steps: [{run: 'printf "a\\n\\033\\377\\n"', output: csv, expect: {rows: []}}]
  - steps: [{run: [no-such-program]}]
  - {skip: "not <now>", steps: [{run: "true"}]}
  - steps: [{run: "true"}]
`)
	for _, unsealed := range []string{"0", "1"} {
		cmd := seatrial(dir, withReports...)
		cmd.Env = append(cmd.Env, "SEATRIAL_UNSEALED="+unsealed)
		if output := exits(t, 1, cmd); slices.ContainsFunc([]byte(output), func(c byte) bool { return c < ' ' && c != '\n' && c != '\t' }) {
			t.Errorf("a control character reached the console: %q", output)
		}
		checkReports(t, dir, event.Counts{Passed: 1, Failed: 3, Aborted: 1, Skipped: 1}, 0)
	}
}

func TestBadFileIsAnErrorInReports(t *testing.T) {
	t.Parallel()
	dir := project(t, "-- a.trial.yaml --\nstep: []\n")
	exits(t, 2, seatrial(dir, withReports...))
	checkReports(t, dir, event.Counts{}, 1)
}

func TestInterruptWritesReports(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- a.trial.yaml --
tests:
  - steps: [{run: "true"}]
  - steps: [{run: "trap '' TERM INT; touch started; sleep 600"}]
  - steps: [{run: "true"}]
`)
	cmd := seatrial(dir, append(withReports, "-j", "1")...)
	must(t, cmd.Start())
	eventually(t, "the second test starts", func() bool { return exists(filepath.Join(dir, "started")) })
	must(t, cmd.Process.Signal(os.Interrupt))
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("want exit 3, got %v", cmd.ProcessState)
	}
	checkReports(t, dir, event.Counts{Passed: 1, Aborted: 2}, 0)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until " + what)
		}
	}
}
