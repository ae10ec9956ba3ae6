package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/faults/lineage"
	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// finding describes a set of faults, given the runs that it broke.
func (l *lab) finding(faults lineage.Set, broken []*run, violated bool) event.Finding {
	finding := event.Finding{Recurred: len(broken), Invariant: violated, Paste: secret.Clean(l.paste(faults)),
		Accepted: slices.ContainsFunc(l.Test.Search.Accept, func(known []*spec.Fault) bool { return accepts(known, faults, violated) })}
	for _, f := range faults {
		finding.Faults = append(finding.Faults, event.Fault{To: f.To, Kind: string(f.Kind), From: f.From, Route: secret.Clean(f.Route), Calls: specOf(f).Calls})
	}
	if l.request.number > 0 {
		finding.Request = secret.Clean(fmt.Sprintf("%s, one of %d alike", l.request, l.request.alike))
	}
	if len(broken) > 0 {
		problems := broken[0].problems
		if violated {
			problems = []event.Problem{*broken[0].violation}
		}
		finding.Problem = event.Clean(problems)[max(slices.IndexFunc(problems, func(p event.Problem) bool { return !p.Aborts }), 0)]
	}
	return finding
}

// accepts lets the name of a service stand for any of its faults, but never for one that breaks an invariant:
// such a finding must be named in full.
func accepts(known []*spec.Fault, faults lineage.Set, violated bool) bool {
	if violated && len(known) != len(faults) {
		return false
	}
	for _, k := range known {
		if !slices.ContainsFunc(faults, func(f lineage.Fault) bool {
			if k.Kind == "" {
				return k.To == f.To && !violated
			}
			return k.To == f.To && k.Kind == f.Kind && cmp.Or(k.From, f.From) == f.From && cmp.Or(k.Route, f.Route) == f.Route &&
				(k.Calls == nil || slices.Contains(k.Calls, f.Call))
		}) {
			return false
		}
	}
	return len(known) > 0
}

// exposed returns the steps that a search breaks.
func (s *subject) exposed() []*spec.Step {
	return slices.DeleteFunc(slices.Clone(s.Test.Steps), func(step *spec.Step) bool { return step.Always })
}

// paste returns the lines for the first of those steps.
func (s *subject) paste(faults lineage.Set) string {
	var written []string
	for _, f := range faults {
		fault := specOf(f)
		fault.Lasting = len(s.exposed()) > 1
		written = append(written, fault.String())
	}
	text := "faults: [" + strings.Join(written, ", ") + "]"
	if s.Timeout > 0 && slices.ContainsFunc(faults, func(f lineage.Fault) bool { return f.Kind == tap.Hang || f.Kind == tap.Drop }) {
		text += "\ntimeout: " + s.Timeout.String()
	}
	return text
}

func byFaults(a, b event.Finding) int {
	return cmp.Or(len(a.Faults)-len(b.Faults), cmp.Compare(a.Where(), b.Where()), cmp.Compare(a.How(), b.How()))
}

// describe makes one problem of each weakness.
func (s *subject) describe() {
	var problems []event.Problem
	for _, w := range s.result.Weaknesses() {
		if problem := w.Problem; !w.Accepted {
			problem.Title = fmt.Sprintf("with %s broken by %s, %s", w.Where(), diag.Either(w.Hows), problem.Title)
			problem.Detail, problem.Found = s.explain(w.Finding), true
			problems = append(problems, problem)
		}
	}
	s.Result.Problems = append(problems, s.Result.Problems...)
}

func (s *subject) explain(f event.Finding) string {
	first, place := s.exposed()[0].Pos, "the step"
	if s.exposed()[0].Faults != nil {
		place = "the faults of the step"
	}
	parts := []string{strings.TrimRight(f.Problem.Detail, "\n"), f.Request, draw(s.result.Graph, f.Faults),
		fmt.Sprintf("It broke the test in %d of %d runs. To repeat it, add to %s at %s:%d:\n  %s",
			f.Recurred, outOf, place, first.File, first.Line, strings.ReplaceAll(f.Paste, "\n", "\n  "))}
	if entries := s.entries(f); f.Invariant {
		parts[len(parts)-1] += "\nIf it is known, add to faults.accept:\n  - " + strings.Join(entries, "\n  - ")
	} else {
		parts[len(parts)-1] += "\nIf it is known, add " + entries[0] + " to faults.accept."
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// entries returns what would accept a finding, and those that differ from it only in their kind.
func (s *subject) entries(first event.Finding) (entries []string) {
	for _, f := range s.result.Findings {
		if f.Accepted || !f.Like(first) {
			continue
		}
		var names []string
		for _, fault := range f.Faults {
			name := fault.To
			if f.Invariant {
				name = (&spec.Fault{To: fault.To, From: fault.From, Route: fault.Route, Calls: fault.Calls, Kind: tap.FaultKind(fault.Kind)}).String()
			}
			names = append(names, name)
		}
		if entry := "[" + strings.Join(names, ", ") + "]"; !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// doubt describes a set of faults that is neither a finding nor known to be survived.
func (s *subject) doubt(f event.Finding) event.Problem {
	problem, what := f.Problem, "failed"
	if problem.Aborts {
		what = "could not be judged"
	} else if f.Recurred == 0 {
		problem = event.Quoted(s.Test.Pos.Errorf("though it had failed once"))[0]
	}
	problem.Title = fmt.Sprintf("with %s broken by %s, the test %s in %d of %d runs: %s", f.Where(), f.How(), what, f.Recurred, outOf, problem.Title)
	problem.Detail, problem.Aborts = strings.TrimSpace(problem.Detail+"\n\nTo try it again, add to the first step:\n  "+f.Paste), true
	return problem
}
