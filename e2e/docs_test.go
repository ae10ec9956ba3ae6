package e2e

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/spec"
)

var (
	fenced   = regexp.MustCompile("(?ms)^ *```(\\w*) ?([^\n]*)\n(.*?)^ *```$")
	hasSteps = regexp.MustCompile(`(?m)^(steps|tests):`)
)

// The convention is in docs/architecture.md.
func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../docs/*.md")
	readme, _ := filepath.Glob("../README.md")
	whole := 0
	for _, page := range append(pages, readme...) {
		text, files := read(t, page), ""
		for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
			language, mark, block := text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]]
			if name, isFile := strings.CutPrefix(mark, "file="); isFile {
				files += "-- " + name + " --\n" + block
			} else if language != "yaml" {
				continue
			} else if err := checkFragment(t, block, mark == "other"); err != nil {
				t.Errorf("%s:%d: %v", page, strings.Count(text[:at[0]], "\n")+1, err)
			}
		}
		if files != "" {
			whole++
			t.Run(filepath.Base(page), func(t *testing.T) {
				t.Parallel()
				exits(t, 0, seatrial(project(t, files), "test"))
			})
		}
	}
	if whole == 0 {
		t.Error("no page has an example to run")
	}
}

func TestAFaultyFragmentIsFound(t *testing.T) {
	t.Parallel()
	for _, block := range []string{"steps: [", "- {run: a, expects: {}}", "services: {db: {postgres: {inti: a}}}", "steps: [{sql: a, expect: {row: []}}]"} {
		if checkFragment(t, block, false) == nil {
			t.Errorf("%s has passed", block)
		}
	}
}

// checkFragment allows any fault but a wrong key, as a fragment refers to services and files that it does not have.
func checkFragment(t *testing.T, block string, foreign bool) error {
	var root yaml.Node
	for documents := yaml.NewDecoder(strings.NewReader(block)); ; {
		if err := documents.Decode(&root); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	if foreign || len(root.Content) == 0 || len(root.Content[0].Content) == 0 {
		return nil
	}
	const step = "steps: [{run: [a]}]\n"
	top := root.Content[0]
	if top.Kind == yaml.SequenceNode {
		return unknownKeys(t, "", "steps:\n"+block)
	}
	test := block
	if !hasSteps.MatchString(block) {
		test += "\n" + step
	}
	asProject, asTest := unknownKeys(t, block, step), unknownKeys(t, "", test)
	refusesFirst := func(err error) bool {
		return err != nil && strings.Contains(err.Error(), `unknown key "`+top.Content[0].Value+`"`)
	}
	switch {
	case asProject == nil || asTest == nil || refusesFirst(asProject) && refusesFirst(asTest):
		return nil
	case refusesFirst(asProject):
		return asTest
	}
	return errors.Join(asProject, asTest)
}

func unknownKeys(t *testing.T, projectFile, testFile string) error {
	dir := t.TempDir()
	must(t, errors.Join(os.WriteFile(filepath.Join(dir, spec.ProjectFile), []byte(projectFile), 0o644), os.WriteFile(filepath.Join(dir, "a.trial.yaml"), []byte(testFile), 0o644)))
	_, err := spec.Load([]string{dir}, "")
	if err == nil {
		return nil
	}
	faults := slices.DeleteFunc(strings.Split(err.Error(), "\n"), func(fault string) bool { return !strings.Contains(fault, "unknown key") })
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.ReplaceAll(strings.Join(faults, "\n"), dir, ""))
}
