package cluster

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/property"
)

// Pods write in any order, as those that overlap do, and may end at any point.
func TestFirstResultCountsOnceAndNoFailureIsHidden(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		j, first, anyFailed := newJournal(0), map[int]event.Verdict{}, false
		var given []entry
		for range rapid.IntRange(0, 12).Draw(t, "pages") {
			p := page{Pod: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "pod")}
			for range rapid.IntRange(0, 3).Draw(t, "entries") {
				var e entry
				e.Index, e.Verdict = rapid.IntRange(0, 4).Draw(t, "test"), rapid.SampledFrom([]event.Verdict{event.Passed, event.Failed}).Draw(t, "verdict")
				e.Early = e.Verdict == event.Failed && rapid.Bool().Draw(t, "early")
				if p.Entries, anyFailed = append(p.Entries, e), anyFailed || e.Verdict == event.Failed; first[e.Index] == "" {
					first[e.Index] = e.Verdict
				}
			}
			given = append(given, j.add(p)...)
		}
		shown := j.errors != nil
		for _, e := range append(given, j.settle()...) {
			if first[e.Index] != e.Verdict {
				t.Fatalf("test %d is given again, or is %s though it first was %q", e.Index, e.Verdict, first[e.Index])
			}
			delete(first, e.Index)
			shown = shown || e.Verdict == event.Failed
		}
		if len(first) > 0 || shown != anyFailed {
			t.Fatalf("never given: %v; a test failed: %v; the run says so: %v", first, anyFailed, shown)
		}
	})
}

func TestAnyProjectAndBranchGiveAValidName(t *testing.T) {
	// Of a label, less "-9999-abcde" for a pod's index and its own suffix.
	valid := regexp.MustCompile(`^[a-z][a-z0-9-]{0,50}[a-z0-9]$`)
	word := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-zA-Z0-9/_.-]{0,80}`))
	property.Check(t, func(t *rapid.T) {
		if name := newName(word.Draw(t, "project"), word.Draw(t, "branch")); !valid.MatchString(name) || !namePattern.MatchString(name) {
			t.Fatal(name)
		}
	})
}
