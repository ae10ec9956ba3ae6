package spec

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/secret"
)

// The stress and faults blocks are for the commands of those names.
var testKeys = append([]string{"name", "tags", "skip", "steps", "stress", "faults"}, scopeKeys...)

// tests reads a file of one test, or of a group.
func (d *decoder) tests(project *Project, root node) []*Test {
	d.scope = project.scope
	m, driver := d.driven(d.pairs(root), pair{})
	known := d.allow(m, append([]string{"tests"}, testKeys...)...)
	chosen := d.oneOf(m, !known, "a test file", "steps", "tests")
	if !chosen.key.given() {
		return nil
	}
	base := Test{Project: project, File: root.file, Name: baseName(root.file.Path)}
	if chosen.key.Value == "steps" {
		return []*Test{d.test(base, m)}
	}
	root.file.Group, base.stress = true, m.pair("stress")
	groupScope := d.extend(d.scope, m)
	base.faults = m.get("faults")
	d.scope = groupScope
	d.labels(&base, m)
	unmet := d.unmet
	items := d.list(chosen.value)
	if d.isEmptyList(chosen.value) {
		d.fail(chosen.key.pos(), "this group has no tests")
	}
	var tests []*Test
	lines := map[string]int{}
	for i, item := range items {
		d.scope, d.unmet, d.saved = groupScope, slices.Clip(unmet), nil
		m, _ := d.driven(d.pairs(item), driver)
		if !d.oneOf(m, !d.allow(m, testKeys...), "a test", "steps").key.given() {
			continue
		}
		inherited := base
		inherited.Name += " " + strconv.Itoa(i+1)
		test := d.test(inherited, m)
		if line, taken := lines[test.Name]; taken {
			d.fail(test.Pos, "the test on line %d is also named %q", line, test.Name)
		}
		lines[test.Name], tests = test.Pos.Line, append(tests, test)
	}
	return tests
}

func baseName(path string) string {
	name := filepath.Base(path)
	return strings.TrimSuffix(strings.TrimSuffix(name, filepath.Ext(name)), ".trial")
}

func (d *decoder) test(test Test, m mapping) *Test {
	test.Pos = m.pos()
	d.ration(test.File, test.Project.File)
	d.scope = d.extend(d.scope, m)
	d.labels(&test, m)
	d.system(&test)
	test.faults = cmp.Or(m.get("faults"), test.faults)
	test.Search = d.faultSearch(d.faultSearch(FaultSearch{}, test.Project.faults), test.faults)
	steps := m.pair("steps")
	if test.Steps = d.steps(steps.value); d.isEmptyList(steps.value) {
		d.fail(steps.key.pos(), "this test has no steps")
	}
	for _, step := range slices.Concat(test.Setup.Steps, test.Steps) {
		// Unless the test has a limit of its own, a step gets the time that it asks for.
		if asked := max(step.Timeout, step.Within+step.Holds); !d.scope.timeout.given() {
			test.Timeout += asked
		} else if asked > test.Timeout {
			d.fail(step.Pos, "this step may take longer than the test's timeout of %s; give the test a longer one", test.Timeout)
		}
	}
	test.OwnTimeout = d.scope.timeout.given()
	d.stress(&test, cmp.Or(m.pair("stress"), test.stress))
	test.Unmet = slices.Concat(test.Unmet, d.unmet)
	test.Secrets, test.FilesOf, test.Needs = secret.NewSet(d.drawn.secrets), d.drawn.services, d.drawn.sets
	return &test
}

// system reads all that a test has but its steps.
func (d *decoder) system(test *Test) {
	// A profile has the last word, even on what a test defines.
	if d.scope != test.Project.scope {
		d.scope = d.extend(d.scope, test.Project.profile)
	}
	r := d.resolve()
	test.scope = d.scope
	test.Services, test.Data, test.Setup, test.Unmet, d.saved = r.services, r.data, r.setup, r.unmet, r.saved
	d.drawn = drawn{secrets: slices.Clip(r.drawn.secrets), sets: slices.Clip(r.drawn.sets)}
	test.Secrets, test.Needs = secret.NewSet(d.drawn.secrets), d.drawn.sets
	test.Timeout, test.MaxOutput = cmp.Or(d.duration(d.scope.timeout), DefaultTimeout), d.size(d.scope.maxOutput, DefaultMaxOutput)
}

// labels reads what names a test, and what selects it.
func (d *decoder) labels(test *Test, m mapping) {
	// A name is also that of a folder, and part of the command that reruns the test.
	before := len(d.drawn.secrets)
	name := d.name(m.get("name"))
	test.Name = cmp.Or(strings.TrimSpace(secret.NewSet(d.drawn.secrets[before:]).Hide(name)), test.Name)
	test.Tags = slices.Clip(test.Tags)
	for _, item := range d.oneOrMore(m.get("tags")) {
		tag := d.name(item)
		if strings.ContainsAny(tag, ", ") || strings.HasPrefix(tag, "!") {
			d.want(item, "a tag of one word")
		}
		test.Tags = append(test.Tags, tag)
	}
	switch skip := d.follow(m.get("skip")); {
	case !skip.given():
	case slices.Contains([]string{"false", "no", "off"}, strings.ToLower(skip.Value)):
		test.Skip = ""
	case skip.isNull() || slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(skip.Value)):
		d.fail(skip.pos(), "skip takes the reason, as in skip: waits for the new parser")
	default:
		test.Skip = d.name(skip)
	}
}

// MissingGoldens reports each golden file of the test that is not there.
func (t *Test) MissingGoldens() (faults []error) {
	for _, check := range t.Goldens() {
		if _, err := os.Stat(check.Golden); errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, check.Pos.Errorf("%w (seatrial test --update creates it)", missing(check.Golden, err)))
		}
	}
	return faults
}

// Goldens returns the place and the path of each golden file that the test's steps read.
func (t *Test) Goldens() (checks []TextCheck) {
	for _, step := range t.Steps {
		checks = append(checks, step.goldens()...)
	}
	return checks
}

// Inputs returns the files that the test's data, services and steps declare.
func (t *Test) Inputs() (paths []string) {
	for _, data := range t.Data {
		for _, topic := range data.Topics {
			paths = append(paths, topic.Path)
		}
	}
	for _, s := range t.Services {
		for _, step := range s.Init {
			paths = append(append(paths, step.File), step.Inputs...)
		}
		switch {
		case s.Program != nil:
			paths = append(paths, s.Program.Inputs...)
		case s.Kind == Stub:
			paths = append(paths, s.StandIn.files...)
		case s.Kind == Recorded:
			path, _ := t.RecordingOf(s)
			paths = append(paths, path)
		}
	}
	for _, step := range t.Steps {
		switch {
		case step.Run != nil:
			paths = append(paths, step.Run.Stdin.File)
		case step.Stub != nil:
			paths = append(paths, step.Stub.Rule.files()...)
		case step.Model != nil:
			paths = append(paths, step.Model.Files...)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// ID tells the test from all others in its project.
func (t *Test) ID() (file, name string) {
	rel, _ := filepath.Rel(t.Project.Dir, t.File.Path)
	return filepath.ToSlash(rel), t.Name
}

// missing explains why a path cannot be used, with the nearest one that can.
func missing(path string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return errors.New(diag.Rel(path) + ": " + withoutPath(err).Error())
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	message := diag.Rel(path) + " does not exist"
	if nearest, near := diag.Nearest(filepath.Base(path), names); near {
		message += "; did you mean " + strconv.Quote(nearest) + "?"
	}
	return errors.New(message)
}
