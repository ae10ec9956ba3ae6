// Package inspect opens the database of a failed test.
//
// It works on a copy, so the evidence stays as the test left it.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/runs"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/postgres"
	"github.com/seatrial/seatrial/internal/spec"
)

// Target is a kept database.
type Target struct {
	runs.Kept
	Database runs.Database
}

// Query is how a user names a test: by its file, with a pattern for its name if that holds a group, or by its name alone.
type Query struct {
	Path string

	pattern string
	matches func(name string) bool
	whole   bool // any file of the project will do
}

// NewQuery takes test for a name if it is not a path.
func NewQuery(test, pattern string) (Query, error) {
	path, _, err := spec.Locate(test)
	if err != nil && !strings.Contains(test, ".trial.") {
		path, _, err = spec.Locate(".")
		pattern = test
	}
	return Query{path, pattern, runner.Matcher(pattern), pattern == test}, err
}

func (q Query) coversFile(path string) bool {
	return q.whole || path == q.Path || strings.HasPrefix(path, q.Path+string(os.PathSeparator))
}

// Covers reports whether a test of a project may be the one that is meant.
func (q Query) Covers(project string, id runs.ID) bool {
	return q.coversFile(filepath.Join(project, id.File)) && q.matches(id.Name)
}

// Find returns the latest database that a test left.
func Find(test, pattern, database string) (Target, error) {
	query, err := NewQuery(test, pattern)
	if err != nil {
		return Target{}, err
	}
	kept, err := query.kept()
	if err != nil {
		return Target{}, err
	}
	if len(kept) == 0 {
		return Target{}, fmt.Errorf("no database is kept for %s; one is kept when a test with a database fails", test)
	}
	chosen, err := choose(kept, query.pattern)
	if err != nil {
		return Target{}, err
	}
	var names []string
	for _, db := range chosen.Databases {
		if names = append(names, db.Name); db.Name == database || database == "" && len(chosen.Databases) == 1 {
			return Target{chosen, db}, nil
		}
	}
	if database == "" {
		return Target{}, fmt.Errorf("the test has several databases; say which with --on %s", diag.Either(names))
	}
	return Target{}, fmt.Errorf("the test has no database %q; %s", database, diag.Suggest(database, names))
}

// kept lists what is kept of the tests in the query's files.
func (q Query) kept() (all []runs.Kept, _ error) {
	stores, err := runs.Near(q.Path)
	for _, store := range stores {
		kept, err := store.Kept()
		if err != nil {
			return nil, err
		}
		for _, k := range kept {
			k.Test.File = filepath.Join(store.Project, k.Test.File)
			if q.coversFile(k.Test.File) {
				all = append(all, k)
			}
		}
	}
	return all, err
}

// choose returns the one test that the pattern means, in the latest run that has any.
func choose(kept []runs.Kept, pattern string) (runs.Kept, error) {
	matches := runner.Matcher(pattern)
	if slices.ContainsFunc(kept, func(k runs.Kept) bool { return k.Test.Name == pattern }) {
		matches = func(name string) bool { return name == pattern }
	}
	var found []runs.Kept
	var names []string
	for _, k := range kept {
		names = append(names, k.Test.Name)
		isNew := !slices.ContainsFunc(found, func(other runs.Kept) bool { return other.Test == k.Test })
		if matches(k.Test.Name) && isNew && (found == nil || k.Run == found[0].Run) {
			found = append(found, k)
		}
	}
	switch len(found) {
	case 0:
		slices.Sort(names)
		return runs.Kept{}, fmt.Errorf("no database is kept for a test named %q; %s", pattern, diag.Suggest(pattern, slices.Compact(names)))
	case 1:
		return found[0], nil
	}
	message := fmt.Sprintf("%d tests here have a kept database; choose one by its file, or with --run NAME", len(found))
	for _, k := range found[:min(len(found), 20)] {
		message += "\n" + diag.Rel(k.Test.File) + ": " + k.Test.Name
	}
	return runs.Kept{}, errors.New(message)
}

// Open starts a copy of the database, for as long as use runs.
func (t Target) Open(ctx context.Context, use func(service.Database) error) error {
	return t.Kept.Open(t.Database, func(template *service.Template, patch io.Reader) error {
		if template.Kind == spec.Postgres {
			if err := postgres.Relocate(template); err != nil {
				return err
			}
		}
		instance, stop, err := env.Revive(ctx, template, patch)
		if err != nil {
			return err
		}
		defer stop()
		return use(instance)
	})
}
