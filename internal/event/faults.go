package event

import (
	"fmt"
	"slices"
	"strings"
)

// Search is what `faults` made of one test.
type Search struct {
	Experiments int `json:"experiments"` // distinct sets of faults tried
	Runs        int `json:"runs"`        // with the clean runs and the confirming ones

	Kinds      []string `json:"kinds"`
	MaxFaults  int      `json:"max_faults"`
	Exhaustive bool     `json:"exhaustive,omitempty"`
	Complete   bool     `json:"complete"` // it went as far as its bounds

	Graph     []CallEdge `json:"graph"`
	Unreached []string   `json:"unreached,omitempty"` // services that no fault could touch
	Findings  []Finding  `json:"findings"`

	SameAs string `json:"same_as,omitempty"` // the test of its class that was searched in its place

	// Of a feed's requests, one of each class was searched.
	Requests int `json:"requests,omitempty"`
	Classes  int `json:"classes,omitempty"`
}

// CallEdge is a caller and the service that it called.
type CallEdge struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Fallback bool   `json:"fallback,omitempty"` // it was called only under faults
}

// Finding is a smallest set of faults that breaks a test.
type Finding struct {
	Faults    []Fault `json:"faults"`
	Accepted  bool    `json:"accepted,omitempty"`
	Invariant bool    `json:"invariant,omitempty"` // it breaks a step that is always judged
	Request   string  `json:"request,omitempty"`   // of a feed, if it was tried alone
	Recurred  int     `json:"recurred"`            // in how many of five runs

	Problem Problem `json:"problem"` // how the test failed
	Paste   string  `json:"paste"`   // the lines that repeat it in a step
}

// Where names the calls that are broken.
func (f Finding) Where() string {
	var places []string
	for _, fault := range f.Faults {
		place := fault.To
		if fault.Route != "" {
			place = fmt.Sprintf("%q at %s", fault.Route, place)
		}
		if fault.Calls != nil {
			place = fmt.Sprintf("call %d to %s", fault.Calls[0], place)
		}
		if fault.From != "" {
			place += " from " + fault.From
		}
		places = append(places, place)
	}
	return strings.Join(places, " and ")
}

// How names the kind of the faults or, if they differ, that of each.
func (f Finding) How() string {
	var kinds []string
	for _, fault := range f.Faults {
		kinds = append(kinds, fault.Kind)
	}
	if len(slices.Compact(slices.Clone(kinds))) == 1 {
		return kinds[0]
	}
	return strings.Join(kinds, "+")
}

// Like reports whether two findings differ only in their kind, and break the same check.
func (f Finding) Like(other Finding) bool {
	return f.Where() == other.Where() && f.Problem.Pos == other.Problem.Pos && f.Request == other.Request
}

// Weakness is the findings that are alike. The first stands for all.
type Weakness struct {
	Finding
	Hows []string
}

// Weaknesses groups the findings, with the accepted ones last.
func (s *Search) Weaknesses() []Weakness {
	groups := map[bool][]Weakness{}
	for _, f := range s.Findings {
		if i := slices.IndexFunc(groups[f.Accepted], func(w Weakness) bool { return f.Like(w.Finding) }); i >= 0 {
			groups[f.Accepted][i].Hows = append(groups[f.Accepted][i].Hows, f.How())
		} else {
			groups[f.Accepted] = append(groups[f.Accepted], Weakness{f, []string{f.How()}})
		}
	}
	return append(groups[false], groups[true]...)
}

// Fault is one of a finding. With only To and Kind, it breaks every call to the service.
type Fault struct {
	To    string `json:"to"`
	Kind  string `json:"kind"`
	From  string `json:"from,omitempty"`
	Route string `json:"route,omitempty"`
	Calls []int  `json:"calls,omitempty"`
}

// Breaks reports whether the fault is on an edge.
func (f Fault) Breaks(edge CallEdge) bool {
	return f.To == edge.To && (f.From == "" || f.From == edge.From)
}
