package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/shell"
)

var (
	fenced      = regexp.MustCompile("(?ms)^ *```(\\w*) ?([^\n]*)\n(.*?)^ *```$")
	placeholder = regexp.MustCompile(`(?m)^( *)<example (\d+)>\n`)
	commandLine = regexp.MustCompile("(?m)(?:^|`|\\$ |\\(|&& )seatrial ([a-z][^`)&\n]*)")
)

func manual(t *testing.T) []string {
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	return append(pages, "../README.md")
}

// The convention is in docs/architecture.md.
func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	programs, scripts := t.TempDir(), t.TempDir()
	output, err := exec.Command("go", "build", "-o", programs, "../examples/flights/tracker", "../examples/pricing/pricer").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, page := range manual(t) {
		name := strings.TrimSuffix(filepath.Base(page), ".md") + ".txtar"
		frame, _ := os.ReadFile(filepath.Join("testdata/manual", name))
		script, err := scriptOf(read(t, page), string(frame))
		if err != nil {
			t.Errorf("%s: %v", page, err)
		} else if script != "" {
			must(t, os.WriteFile(filepath.Join(scripts, name), []byte(script), 0o644))
		}
	}
	examples, err := filepath.Abs("../examples")
	must(t, err)
	buildCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	runScripts(t, scripts, func(env *testscript.Env) error {
		own := filepath.Join(env.WorkDir, "bin")
		env.Setenv("PATH", strings.Join([]string{own, programs, env.Getenv("PATH")}, string(filepath.ListSeparator)))
		env.Setenv("EXAMPLES", examples)
		env.Setenv("GOCACHE", strings.TrimSpace(string(buildCache)))
		standIns, _ := filepath.Glob(own + "/*")
		for _, program := range standIns {
			must(t, os.Chmod(program, 0o755))
		}
		return nil
	})
}

// scriptOf puts the examples of a page into its frame, and adds those that are whole files.
func scriptOf(page, frame string) (string, error) {
	var fragments []string
	var files string
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		if name, isFile := strings.CutPrefix(block[2], "file="); isFile {
			files += "-- whole/" + name + " --\n" + block[3]
		} else if block[1] == "yaml" && block[2] != "other" {
			fragments = append(fragments, block[3])
		} else if block[1] == "yaml" {
			if err := yaml.Unmarshal([]byte(block[3]), new(yaml.Node)); err != nil {
				return "", err
			}
		}
	}
	used := make([]bool, len(fragments))
	script := placeholder.ReplaceAllStringFunc(frame, func(line string) (text string) {
		match := placeholder.FindStringSubmatch(line)
		number, _ := strconv.Atoi(match[2])
		used[number-1] = true
		for line := range strings.Lines(fragments[number-1]) {
			text += match[1] + line
		}
		return text
	})
	if i := slices.Index(used, false); i >= 0 {
		return "", fmt.Errorf("no script in testdata/manual has <example %d>", i+1)
	}
	if files != "" {
		script = "exits 0 test whole\n" + script + files
	}
	return script, nil
}

func TestAnExampleThatDoesNotRunIsFound(t *testing.T) {
	t.Parallel()
	if _, err := scriptOf("```yaml\na: 1\n```\n```yaml\nb: 2\n```\n", "-- a --\n<example 1>\n"); err == nil {
		t.Error("the second example was not missed")
	}
	if _, err := scriptOf("```yaml other\nsteps: [\n```\n", ""); err == nil {
		t.Error("another tool's broken file has passed")
	}
}

// Many of the manual's commands name a cluster or a host, so only their names and flags are tried.
func TestTheManualsCommands(t *testing.T) {
	t.Parallel()
	lines := map[string]string{}
	for _, page := range manual(t) {
		for _, match := range commandLine.FindAllStringSubmatch(read(t, page), -1) {
			lines[match[1]] = page
		}
	}
	for line, page := range lines {
		line, _, _ = strings.Cut(line, " #")
		words, err := shell.Fields(line, func(string) string { return "x" })
		must(t, err)
		output, err := seatrial(t.TempDir(), slices.Insert(words, 1, "--help")...).CombinedOutput()
		if err != nil || !strings.Contains(string(output), "seatrial "+words[0]) {
			t.Errorf("%s: seatrial %s: %v\n%s", page, line, err, output)
		}
	}
	if len(lines) < 50 {
		t.Errorf("found only %d commands", len(lines))
	}
}
