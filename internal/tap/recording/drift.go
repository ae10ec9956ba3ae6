package recording

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/tap/message"
)

// Revision is how a new recording differs from the old one.
type Revision struct {
	Changed bool     // the file needs saving
	Drift   []string // a line for each difference
	Varying []string // paths in requests, to mask
}

// Revise puts a test's new sections, once redacted, in the place of its old ones. If the
// upstream has not drifted, the old exchanges stay, and only a date before renewBefore changes.
func (f *File) Revise(test string, fresh []*Section, rules Rules, renewBefore time.Time) (r Revision) {
	var old []*Section
	for _, s := range f.Sections {
		if s.Test == test {
			old = append(old, s)
		}
	}
	for _, boot := range []bool{true, false} {
		r.compare(exchangesOf(old, boot), exchangesOf(fresh, boot), rules)
	}
	if r.Changed = r.Drift != nil || r.Varying != nil; old == nil {
		r.Drift = nil
	}
	if !r.Changed {
		for _, s := range old {
			if s.Recorded.Before(renewBefore) {
				s.Recorded, r.Changed = fresh[0].Recorded, true
			}
		}
		return r
	}
	f.Sections = slices.DeleteFunc(f.Sections, func(s *Section) bool { return s.Test == test })
	for _, s := range fresh {
		if len(s.Exchanges) > 0 {
			f.Sections = append(f.Sections, s)
		}
	}
	slices.SortStableFunc(f.Sections, func(a, b *Section) int { return strings.Compare(a.Test, b.Test) })
	return r
}

func exchangesOf(sections []*Section, boot bool) (all []*Exchange) {
	for _, s := range sections {
		if s.Boot == boot {
			all = append(all, s.Exchanges...)
		}
	}
	return all
}

type viewed struct {
	*Exchange
	view
}

func (r *Revision) compare(old, fresh []*Exchange, rules Rules) {
	look := func(e *Exchange) (*viewed, key) {
		v := (&redactor{Rules: rules}).view(e.Request)
		return &viewed{e, v}, digest(v.method, slices.Concat(v.content, v.headers))
	}
	var gone, added []*viewed
	byKey, paired := map[key][]*viewed{}, map[*viewed]bool{}
	for _, e := range old {
		v, k := look(e)
		gone, byKey[k] = append(gone, v), append(byKey[k], v)
	}
	for _, e := range fresh {
		if v, k := look(e); len(byKey[k]) == 0 {
			added = append(added, v)
		} else {
			r.compareResponses(byKey[k][0], v, rules)
			paired[byKey[k][0]], byKey[k] = true, byKey[k][1:]
		}
	}
	gone = slices.DeleteFunc(gone, func(v *viewed) bool { return paired[v] })
	for _, v := range added {
		if i, differences := nearestOf(gone, v); i < 0 {
			r.Drift = append(r.Drift, nameOf(v.Exchange)+": a new request")
		} else {
			r.varies(gone[i], v, differences)
			r.compareResponses(gone[i], v, rules)
			gone = slices.Delete(gone, i, i+1)
		}
	}
	for _, v := range gone {
		r.Drift = append(r.Drift, nameOf(v.Exchange)+": no longer requested")
	}
}

func nameOf(e *Exchange) string { return e.Request.Method + " " + e.Request.Path() }

// nearestOf finds among the next few requests the one that differs from v in the fewest values, and in nothing else.
func nearestOf(others []*viewed, v *viewed) (nearest int, fewest []message.Difference) {
	const considered = 50
	nearest = -1
	for i, other := range others[:min(len(others), considered)] {
		differences := append(message.Differences(other.content, v.content), message.Differences(other.headers, v.headers)...)
		// An id in a path varies; a word does not.
		elsewhere := slices.ContainsFunc(differences, func(d message.Difference) bool {
			return d.Want == nil || d.Got == nil || strings.HasPrefix(d.Path, "path[") && !(strings.ContainsAny(d.Want.Value, digits) && strings.ContainsAny(d.Got.Value, digits)) //nolint:staticcheck // it reads better so
		})
		if other.method == v.method && !elsewhere && (nearest < 0 || len(differences) < len(fewest)) {
			nearest, fewest = i, differences
		}
	}
	return nearest, fewest
}

const digits = "0123456789"

var indexPattern = regexp.MustCompile(`\[\d+\]`)

func (r *Revision) varies(old, fresh *viewed, differences []message.Difference) {
	for _, d := range differences {
		path := d.Path
		if !strings.HasPrefix(path, "path[") {
			path = indexPattern.ReplaceAllString(path, "[*]")
		}
		if !slices.Contains(r.Varying, path) {
			r.Varying = append(r.Varying, path)
		}
		// Its echo is no drift.
		old.masked, fresh.masked = append(old.masked, *d.Want), append(fresh.masked, *d.Got)
	}
	byPath := func(a, b message.Field) int { return strings.Compare(a.Path, b.Path) }
	slices.SortStableFunc(old.masked, byPath)
	slices.SortStableFunc(fresh.masked, byPath)
}

func (r *Revision) compareResponses(old, fresh *viewed, rules Rules) {
	const shown = 8
	name, echoed := nameOf(fresh.Exchange), echoes{}
	if old.Response.Status != fresh.Response.Status {
		r.Drift = append(r.Drift, fmt.Sprintf("%s: status: was %d, now %d", name, old.Response.Status, fresh.Response.Status))
		return
	}
	echoed.add(old.masked, fresh.masked)
	differences := message.Differences(rules.stableFields(echoed.apply(old.Response)), rules.stableFields(fresh.Response))
	for _, d := range differences[:min(len(differences), shown)] {
		r.Drift = append(r.Drift, name+": "+d.Describe("was", "now"))
	}
	if more := len(differences) - shown; more > 0 {
		r.Drift = append(r.Drift, fmt.Sprintf("%s: and %d more", name, more))
	} else if len(differences) == 0 && (old.Open != fresh.Open || old.Compress != fresh.Compress) {
		r.Drift = append(r.Drift, name+": the response is sent in another way")
	}
}

var volatileHeaders = regexp.MustCompile(`^header\.(?:age|expires|via|server-timing|cf-.*|x-amz-(?:cf|id)-.*|x-cache.*|x-served-by|x-timer|x-runtime|.*(?:request|trace|correlation)-?id|.*rate-?limit.*|.*response-time)$`)

// stableFields leaves out of a response what differs each time, whatever the upstream does.
func (r *Rules) stableFields(response message.Message) []message.Field {
	fields := slices.DeleteFunc(response.Fields(), func(f message.Field) bool { return r.Mask.Has(f.Path) || volatileHeaders.MatchString(f.Path) })
	for i, f := range fields {
		if f.Path == "header.set-cookie" {
			fields[i].Value, _, _ = strings.Cut(f.Value, ";")
		}
	}
	return fields
}
