package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/checkout"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
)

// revision is a project as it was, checked out and built.
type revision struct {
	spec.Checkout
	*project
	files map[*spec.File]loadedFile // by today's
}

type loadedFile struct {
	tests []*spec.Test
	err   error
}

// at returns a project's revision, which a workspace checks out and builds once. An
// unknown one is [invalid]. One that cannot be read or built has that as its project's err.
func (r *run) at(ctx context.Context, today *project, name string) (*revision, error) {
	if known := today.revisions[name]; known != nil {
		return known, nil
	}
	found, err := checkout.Resolve(ctx, today.Dir, name)
	if err != nil {
		return nil, invalid{err}
	}
	r.emit(nil, event.Event{Phase: "building " + name})
	if today.checkouts[found.Commit] == "" {
		if today.checkouts[found.Commit], err = r.checkOut(ctx, found); err != nil {
			return nil, fmt.Errorf("check out %s: %w", name, err)
		}
	}
	v := &revision{Root: found.Root, Dir: today.checkouts[found.Commit], Name: name, files: map[*spec.File]loadedFile{}}
	definition, unread := v.Checkout.Project(today.Project, r.Profile)
	if v.project, err = r.newProject(definition); err != nil {
		return nil, err
	}
	if v.roots, v.err = nil, unread; v.err == nil && !v.built {
		v.err = v.prepare(ctx)
		v.built = v.err == nil
	}
	if v.err != nil {
		problems := event.Quoted(v.err)
		for i := range problems {
			problems[i].Title = "on " + name + ", " + problems[i].Title
		}
		v.err = event.Problems(problems)
	}
	today.revisions[name] = v
	return v, nil
}

func (r *run) checkOut(ctx context.Context, found checkout.Revision) (string, error) {
	dir, err := r.cache.Scratch()
	if err != nil {
		return "", err
	}
	if err := found.Into(ctx, dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir) // as programs will print it
}

// pin points each service that names a revision at its checkout. from is the checkout that the tests are in, if any.
func (r *run) pin(ctx context.Context, today *project, tests []*spec.Test, from string) error {
	for _, test := range tests {
		for _, s := range test.Services {
			if s.Program == nil || s.Program.Revision == "" {
				continue
			}
			v, err := r.at(ctx, today, s.Program.Revision)
			if bad, unknown := errors.AsType[invalid](err); unknown {
				return invalid{s.Pos.Errorf("%w", bad.error)}
			} else if err != nil {
				return err
			}
			spec.Checkout{Root: cmp.Or(from, v.Root), Dir: v.Checkout.Dir}.Pin(s.Program, v.bin)
			today.err = cmp.Or(today.err, v.err)
		}
	}
	return nil
}

// counterpart reads a test as it runs on a revision. If it cannot, the subject says why.
func (r *run) counterpart(ctx context.Context, test *spec.Test, name string) (Subject, error) {
	today := r.projects[test.Project]
	if today.err != nil {
		return Subject{err: today.err}, nil //nolint:nilerr // the subject carries it
	}
	v, err := r.at(ctx, today, name)
	if err != nil {
		return Subject{}, err
	}
	file, known := v.files[test.File]
	if !known && v.err == nil {
		if file.tests, file.err = v.Tests(v.project.Project, test.File.Path); file.err != nil {
			file.tests, file.err = nil, test.Pos.Errorf("this file does not fit %s\n%w", name, file.err)
		}
		v.files[test.File] = file
	}
	s := Subject{project: v.project, Checkout: v.Checkout}
	if at := slices.IndexFunc(file.tests, func(t *spec.Test) bool { return t.Pos == test.Pos }); at >= 0 {
		s.Test = file.tests[at]
		err = r.pin(ctx, today, file.tests[at:at+1], v.Dir)
	} else {
		s.err = cmp.Or(v.err, file.err, test.Pos.Errorf("this file was changed during the run"))
	}
	s.err = cmp.Or(s.err, today.err)
	return s, err
}
