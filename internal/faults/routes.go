package faults

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/faults/lineage"
)

var routePart = regexp.MustCompile(`[^ /:?&=]+|.`)

// learnRoutes compares two clean runs, and reports whether some route has a word that is new in each,
// such as an id with no digits. A fault on the route as one run had it would never fire in another.
func (s *subject) learnRoutes(a, b *run) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, others := len(s.varying), b.sitesNotIn(a)
	for _, site := range a.sitesNotIn(b) {
		for i, other := range others {
			if route := generalize(site.Route, other.Route); route != "" && site.To == other.To && site.From == other.From {
				site.Route = route
				s.varying, others = append(s.varying, site), slices.Delete(others, i, i+1)
				break
			}
		}
	}
	return len(s.varying) > known
}

func (r *run) sitesNotIn(other *run) (sites []lineage.Site) {
	for _, c := range r.Calls {
		if !slices.ContainsFunc(other.Calls, func(o lineage.Calls) bool { return o.Site == c.Site }) {
			sites = append(sites, c.Site)
		}
	}
	return sites
}

// steady returns the name that a route on an edge has in every run.
func (s *subject) steady(edge lineage.Site, route string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, site := range s.varying {
		if site.To == edge.To && site.From == edge.From && generalize(site.Route, route) == site.Route {
			return site.Route
		}
	}
	return route
}

// generalize puts a * for each word in which two routes differ. It returns "" if they differ in shape or in their first word.
func generalize(a, b string) string {
	parts, others := routePart.FindAllString(a, -1), routePart.FindAllString(b, -1)
	if len(parts) != len(others) {
		return ""
	}
	for i, part := range parts {
		if part == others[i] {
			continue
		} else if i == 0 || strings.ContainsAny(part+others[i], " /:?&=") {
			return ""
		}
		parts[i] = "*"
	}
	return strings.Join(parts, "")
}
