package e2e

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func protocols(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../examples/protocols")))
	return dir
}

func TestModelExamples(t *testing.T) {
	t.Parallel()
	contains(t, exits(t, 0, seatrial(protocols(t), "test")), "\n14 passed\n")
}

// The tutorial's output is the command's own.
func TestModelTutorial(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/model-tutorial.md")
	must(t, err)
	dir := filepath.Join(protocols(t), "broadcast")
	sessions := regexp.MustCompile("(?s)```console\n\\$ seatrial ([^\n]*)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	for _, session := range sessions {
		code := 0
		if strings.HasPrefix(session[2], "counterexample") {
			code = 1
		}
		contains(t, exits(t, code, seatrial(dir, strings.Fields(session[1])...)), strings.Split(session[2], "…\n")...)
	}
	if len(sessions) < 5 {
		t.Errorf("found only %d commands", len(sessions))
	}
}

// Molly's files have no licence, so they are read from a checkout of its own.
func TestModelGivesMollysVerdicts(t *testing.T) {
	t.Parallel()
	path, present := publicData("molly-verdicts.tsv")
	checkout := os.Getenv("SEATRIAL_MOLLY")
	if !present || checkout == "" {
		t.Skip("needs SEATRIAL_TEST_DATA and SEATRIAL_MOLLY")
	}
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	must(t, err)
	dir, out := filepath.Join(checkout, "src/test/resources/examples_ft"), t.TempDir()
	for _, row := range rows[1:] {
		args := slices.Concat([]string{"model", "--out", out, "--eot", row[1], "--eff", row[2], "--nodes", row[3], "--crashes", row[4]}, strings.Fields(row[0]))
		if row[6] == "none" {
			exits(t, 0, seatrial(dir, args...))
			continue
		}
		_, replay, _ := strings.Cut(exits(t, 1, seatrial(dir, args...)), "Replay:   seatrial ")
		replay, _, _ = strings.Cut(replay, "\n")
		exits(t, 1, seatrial(dir, append(strings.Fields(replay), "--out", out)...))
	}
	if len(rows) != 1+36 {
		t.Errorf("want 36 checks, got %d", len(rows)-1)
	}
}
