package runner

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/spec"
)

// Selection chooses tests.
type Selection struct {
	Paths  []string
	Tags   []string // a test needs one of them, and none of those that start with !
	Name   string   // part of a name, or a regular expression
	Failed bool

	Profile string

	// Choose, if set, has the last word on which tests run, and in what order.
	Choose func([]*spec.Test) ([]*spec.Test, error) `json:"-"`
}

// Check returns the selected tests, if they have no fault that shows without running anything.
func Check(s Selection) ([]*spec.Test, error) {
	tests, err := s.load(false)
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, test := range tests {
		if test.Stress != nil && test.Skip == "" {
			faults = append(faults, test.Stress.Faults...)
		}
	}
	return tests, cmp.Or(spec.JoinFaults(faults), feed.Check(present(slicesOf(tests))))
}

func (s Selection) load(update bool) ([]*spec.Test, error) {
	tests, err := spec.Load(s.Paths, s.Profile)
	for _, filter := range []func([]*spec.Test) ([]*spec.Test, error){s.byTag, s.byName, s.byFailure} {
		if err == nil {
			tests, err = filter(tests)
		}
	}
	if err == nil && s.Choose != nil {
		tests, err = s.Choose(tests)
	}
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, test := range tests {
		if test.Skip != "" {
			continue
		}
		if faults = append(faults, test.Unmet...); !update {
			faults = append(faults, test.MissingGoldens()...)
		}
	}
	return tests, spec.JoinFaults(faults)
}

func keep(tests []*spec.Test, wanted func(*spec.Test) bool, otherwise string) ([]*spec.Test, error) {
	if tests = slices.DeleteFunc(tests, func(t *spec.Test) bool { return !wanted(t) }); len(tests) == 0 {
		return nil, errors.New(otherwise)
	}
	return tests, nil
}

func (s Selection) byTag(tests []*spec.Test) ([]*spec.Test, error) {
	var known, needed, refused []string
	for _, test := range tests {
		known = append(known, test.Tags...)
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, tag := range s.Tags {
		if name, negated := strings.CutPrefix(tag, "!"); negated {
			refused = append(refused, name)
		} else if needed = append(needed, tag); !slices.Contains(known, tag) {
			return nil, fmt.Errorf("no test has the tag %q; %s", tag, diag.Suggest(tag, known))
		}
	}
	return keep(tests, func(t *spec.Test) bool {
		has := func(tag string) bool { return slices.Contains(t.Tags, tag) }
		return (needed == nil || slices.ContainsFunc(needed, has)) && !slices.ContainsFunc(refused, has)
	}, "--tag leaves no test")
}

// Matcher reports whether a name holds the pattern, as it is written or as a regular expression.
func Matcher(pattern string) func(name string) bool {
	compiled, err := regexp.Compile(pattern)
	return func(name string) bool {
		return strings.Contains(name, pattern) || err == nil && compiled.MatchString(name)
	}
}

func (s Selection) byName(tests []*spec.Test) ([]*spec.Test, error) {
	matches := Matcher(s.Name)
	if slices.ContainsFunc(tests, func(t *spec.Test) bool { return matches(t.Name) }) {
		return keep(tests, func(t *spec.Test) bool { return matches(t.Name) }, "")
	}
	if _, err := regexp.Compile(s.Name); err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	var names []string
	for _, test := range tests {
		names = append(names, test.Name)
	}
	return nil, fmt.Errorf("no test has a name that matches %q; %s", s.Name, diag.Suggest(s.Name, names))
}

func (s Selection) byFailure(tests []*spec.Test) ([]*spec.Test, error) {
	if !s.Failed {
		return tests, nil
	}
	failed := map[*spec.Project]map[runs.ID]bool{}
	for _, test := range tests {
		if project := test.Project; failed[project] == nil {
			var err error
			if failed[project], err = runs.Of(project.Dir).Failed(); err != nil {
				return nil, err
			}
		}
	}
	return keep(tests, func(t *spec.Test) bool { return failed[t.Project][idOf(t)] }, "none of these tests failed when it last ran, so --failed leaves none")
}

func idOf(test *spec.Test) runs.ID {
	file, name := test.ID()
	return runs.ID{File: file, Name: name}
}

func slicesOf(tests []*spec.Test) (all []*feed.Slice) {
	seen := map[*feed.Slice]bool{}
	for _, test := range tests {
		all = append(all, test.Baselines...)
		for _, step := range slices.Concat(test.Setup.Steps, test.Steps) {
			if s := step.Slice(); test.Skip == "" && s != nil && !seen[s] {
				all, seen[s] = append(all, s), true
			}
		}
	}
	return all
}
