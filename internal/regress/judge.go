package regress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/step"
)

// verdict is what the runs of a test show.
type verdict struct {
	problems    []event.Problem
	masked      []string
	differences int // rows, lines and other things
}

// finding is what the runs show of one thing that the test gave.
type finding struct {
	changes []change
	masked  []string
}

type change struct {
	verb, note, detail string
	count              int
}

// ignored is patterns for the names of things, columns and JSON keys.
type ignored []string

func (patterns ignored) has(names ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(pattern, name)
			return matched || pattern == name
		})
	})
}

// shortNames returns what a pattern may call a note: for "table db.orders", db.orders or orders.
func shortNames(name string) []string {
	kind, rest, _ := strings.Cut(name, " ")
	if _, table, ok := strings.Cut(rest, "."); kind == tablePrefix && ok {
		return []string{rest, table}
	} else if kind == filePrefix {
		return []string{rest, path.Base(rest)}
	}
	return []string{kind}
}

func (d *diff) judge(ctx context.Context, t *trial) (v verdict) {
	runs := append([]*runner.Observation{t.today}, t.bases...)
	if d.judgeStops(t, &v); v.problems != nil && v.problems[0].Shared {
		return v
	}
	stopped := slices.ContainsFunc(runs, func(o *runner.Observation) bool { return o.Stop != nil })
	for _, note := range allNotes(runs) {
		notes := make([]*step.Note, len(runs))
		for i, o := range runs {
			notes[i] = o.Find(note.Step, note.Name)
		}
		if stopped && slices.Contains(notes, nil) || d.ignore.has(shortNames(note.Name)...) {
			continue
		}
		found, err := d.compare(ctx, runs, notes)
		where := note.Name
		if note.Step != atTheEnd {
			where = fmt.Sprintf("%s of step %d", note.Name, note.Step+1)
		}
		for _, masked := range found.masked {
			v.masked = append(v.masked, where+": "+masked)
		}
		for _, c := range found.changes {
			v.problems, v.differences = append(v.problems, t.problem(note, event.Problem{Title: note.Name + " " + c.verb, Note: c.note, Detail: c.detail})), v.differences+max(c.count, 1)
		}
		if unsteady, ok := errors.AsType[unsteadyError](err); ok {
			detail := fmt.Sprintf("On %s itself, %s.\nTo leave it out, add --ignore %s", d.name, unsteady, shortNames(note.Name)[0])
			v.problems = append(v.problems, t.problem(note, event.Problem{Title: note.Name + " cannot be compared", Detail: detail, Aborts: true}))
		} else if err != nil {
			v.problems = append(v.problems, t.problem(note, event.Problem{Title: note.Name + " cannot be compared", Detail: err.Error(), Aborts: true}))
		}
	}
	return v
}

// judgeStops reports a test that did not reach its end. That is a difference if it did on the other side.
func (d *diff) judgeStops(t *trial, v *verdict) {
	stops := slices.IndexFunc(t.bases, func(o *runner.Observation) bool { return o.Stop != nil })
	steady := !slices.ContainsFunc(t.bases, func(o *runner.Observation) bool { return o.Stop == nil })
	problems, prefix, differs := t.today.Stop, "in the working tree only, ", true
	switch {
	case stops < 0 && problems == nil:
		return
	case stops < 0:
	case !steady:
		problems, prefix, differs = t.bases[stops].Stop, "on "+d.name+", but not every time, ", false
	case problems == nil:
		problems, prefix = t.bases[stops].Stop, "on "+d.name+" only, "
	case problems[0].Shared:
		prefix, differs = "", false
	default:
		prefix, differs = "on both sides, ", false
	}
	for _, p := range problems {
		if p.Title, p.Aborts = prefix+p.Title, p.Aborts || !differs; !p.Aborts {
			v.differences++
		}
		if p.Shared && t.today.Stop == nil {
			p.Detail = strings.TrimSpace(p.Detail + "\n\nThe checkout of " + d.name + " has only what git tracks. Its own build must make the rest, such as node_modules or a virtualenv.")
		}
		v.problems = append(v.problems, p)
	}
}

// allNotes lists each thing that some run gave, in the order of the steps.
func allNotes(runs []*runner.Observation) (all []*step.Note) {
	type identity struct {
		step int
		name string
	}
	seen := map[identity]bool{}
	for _, o := range runs {
		for _, note := range o.All {
			if id := (identity{note.Step, note.Name}); !seen[id] {
				all, seen[id] = append(all, note), true
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *step.Note) int { return cmp.Compare(uint(a.Step), uint(b.Step)) })
	return all
}

// problem places a problem at the step that gave a note, or else at the test.
func (t *trial) problem(note *step.Note, p event.Problem) event.Problem {
	if t.test == nil {
		return p
	}
	if p.Pos = t.test.Pos; note.Step != atTheEnd && note.Step < len(t.test.Steps) {
		s := t.test.Steps[note.Step]
		p.Pos, p.Step, p.Source = s.Pos, s.Name, []event.Line{{Number: s.Pos.Line, Text: s.File.Line(s.Pos.Line)}}
	}
	return p
}
