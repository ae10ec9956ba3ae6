package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/checkout"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/step"
)

// base is the run in which the oracle of a step found its answer.
type base struct {
	*Observation
	name  string
	index int // of the step
}

// base is a [step.Base].
func (p *project) base(s *spec.Step, name string) (*step.Note, error) {
	b := p.bases[s.Oracle()]
	if b.Stop != nil {
		return nil, fmt.Errorf("the test does not get this far with %s:\n%w", b.name, event.Problems(b.Stop))
	}
	if note := b.Find(b.index, name); note != nil {
		return note, nil
	}
	return nil, fmt.Errorf("with %s, the step gives no %s", b.name, name)
}

// chooseBases gives each base that names nothing the value of --base, and checks that every revision is known.
func (r *run) chooseBases(ctx context.Context, tests []*spec.Test) error {
	var faults []error
	known := map[[2]string]bool{}
	for _, test := range toRun(tests) {
		for _, s := range test.Steps {
			o := s.Oracle()
			if o == nil || !o.Base {
				continue
			}
			err := r.chooseBase(s, o)
			if key := [2]string{test.Project.Dir, o.Revision}; err == nil && o.Revision != "" && !known[key] {
				_, err = checkout.Resolve(ctx, test.Project.Dir, o.Revision)
				known[key] = true
			}
			if err != nil {
				faults = append(faults, o.Pos.Errorf("%w", err))
			}
		}
	}
	return spec.JoinFaults(faults)
}

func (r *run) chooseBase(s *spec.Step, o *spec.Oracle) (err error) {
	switch info, _ := os.Stat(r.Base); {
	case o.Revision != "" || o.Binary != "":
	case r.Base == "":
		// HEAD is no default: in a clean checkout, every test would pass.
		return errors.New("name the base with --base, which takes a git revision or the path of a binary, or write {base: REVISION}")
	case info == nil || !info.Mode().IsRegular() || !strings.ContainsRune(r.Base, filepath.Separator):
		o.Revision = r.Base
	case s.Run == nil || s.Run.IsShell():
		return errors.New(spec.NeedsProgram)
	default:
		o.Binary, err = filepath.Abs(r.Base)
	}
	return err
}

// readyOracles loads their data, and runs on each base the tests that ask it, up to the last step that does.
func (r *run) readyOracles(ctx context.Context, tests []*spec.Test) error {
	if err := r.loadOracles(ctx, tests); err != nil {
		return err
	}
	var subjects []Subject
	var askers []*spec.Test
	var asked [][]int // the steps
	for _, test := range toRun(tests) {
		today, revisions := r.projects[test.Project], map[string][]int{}
		for i, s := range test.Steps {
			if o := s.Oracle(); o == nil || !o.Base || today.err != nil {
				continue
			} else if o.Binary == "" {
				revisions[o.Revision] = append(revisions[o.Revision], i)
			} else {
				subjects, askers, asked = append(subjects, Subject{Test: test.WithBinary(i, o.Binary), project: today}), append(askers, test), append(asked, []int{i})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(revisions)) {
			s, err := r.counterpart(ctx, test, name)
			if err != nil {
				return err
			} else if s.err == nil {
				s.Test = new(*s.Test)
				s.Steps = s.Steps[:min(slices.Max(revisions[name])+1, len(s.Steps))]
			}
			subjects, askers, asked = append(subjects, s), append(askers, test), append(asked, revisions[name])
		}
	}
	if subjects == nil {
		return nil
	}
	r.emit(nil, event.Event{Phase: "running the base"})
	seen, err := r.observe(ctx, subjects, nil)
	for i := range seen {
		p := r.projects[askers[i].Project]
		p.observed = append(p.observed, seen[i])
		for _, index := range asked[i] {
			o := askers[i].Steps[index].Oracle()
			p.bases[o] = base{seen[i], o.Revision + o.Binary, index}
		}
	}
	return err
}
