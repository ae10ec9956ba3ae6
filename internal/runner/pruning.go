package runner

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/prune"
	"github.com/seatrial/seatrial/internal/spec"
)

// pruning is what a run knows, and learns, of the services that tests can do without.
type pruning struct {
	learned  map[*spec.Project]*prune.Learned
	hashes   map[string]string // of programs, by path
	observed []prune.Observation
}

func (p *pruning) learnedOf(test *spec.Test) *prune.Learned {
	if p.learned == nil {
		p.learned, p.hashes = map[*spec.Project]*prune.Learned{}, map[string]string{}
	}
	if p.learned[test.Project] == nil {
		p.learned[test.Project] = prune.Load(test.Project.Dir)
	}
	return p.learned[test.Project]
}

// leftOut returns the services that a test is to run without.
func (r *run) leftOut(test *spec.Test) []string {
	if r.Whole || r.Mode != nil || r.Learn || r.Record != "" || r.Update {
		return nil
	}
	entry := r.learnedOf(test).Of(test)
	// Environments with a fixed port and no seal take turns, so a whole one might never get its own.
	takesTurns := r.launcher.Unsealed != "" && slices.ContainsFunc(test.Services, func(s *spec.Service) bool { return s.FixedPort })
	if entry.LeftOut == nil || takesTurns || entry.Version != r.prunedVersion(test, entry.LeftOut) ||
		slices.ContainsFunc(test.Named(), func(name string) bool { return slices.Contains(entry.LeftOut, name) }) {
		return nil
	}
	return entry.LeftOut
}

// prunedVersion changes with a program that is left out, as it might now do something unasked.
func (r *run) prunedVersion(test *spec.Test, leftOut []string) string {
	p := r.projects[test.Project]
	var parts []string
	for _, s := range test.Services {
		if parts = append(parts, s.Identity()); s.Program == nil || !slices.Contains(leftOut, s.Name) {
			continue
		}
		for _, path := range append(command.Files(s.Program.Command, p.bin+string(filepath.ListSeparator)+os.Getenv("PATH"), p.bin), s.Program.Inputs...) {
			if r.hashes[path] == "" && path != "" {
				r.hashes[path], _ = p.store.HashTree(path)
			}
			parts = append(parts, r.hashes[path])
		}
	}
	return cache.Key(parts...)
}

func (r *run) study(test *spec.Test, e *env.Environment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observed = append(r.observed, prune.Observation{Test: test, Edges: e.Edges(), Traffic: e.Board.Journal().Traffic(), Boot: e.Timeline})
}

// unlearn makes a test run whole from now on.
func (r *run) unlearn(j job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.learnedOf(j.Test).Set(j.Test, prune.Entry{})
}

// savePruning writes what the run has learned, or has found to be wrong.
func (r *run) savePruning(tests []*spec.Test) error {
	if r.Learn {
		slices.SortStableFunc(r.observed, func(a, b prune.Observation) int {
			return cmp.Or(cmp.Compare(a.Test.Pos.File, b.Test.Pos.File), a.Test.Pos.Line-b.Test.Pos.Line)
		})
		suite := prune.Study(r.observed)
		for _, test := range tests {
			r.learnedOf(test).Set(test, prune.Entry{})
		}
		for _, o := range r.observed {
			leftOut := o.LeftOut(suite)
			r.learnedOf(o.Test).Set(o.Test, prune.Entry{LeftOut: leftOut, Version: r.prunedVersion(o.Test, leftOut)})
		}
		r.summary.Pruning = suite.Savings(r.observed)
	}
	var errs []error
	for _, learned := range r.learned {
		if errs = append(errs, learned.Save()); learned.Later != nil && !r.Learn {
			r.summary.Notices = append(r.summary.Notices, "no service was left out: "+learned.Later.Error())
		}
	}
	return errors.Join(errs...)
}
