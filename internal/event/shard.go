package event

import "slices"

// Shard says which part of a suite a run was.
type Shard struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`

	// These are missing if the suite could not be read.
	Total int    `json:"total,omitempty"` // the tests of all shards
	Suite string `json:"suite,omitempty"` // a hash of the list of tests
	Split string `json:"split,omitempty"` // a hash of which shard has which
}

// AddShard adds those of a shard's errors and notices that no other shard has had.
func (s *Summary) AddShard(problems []Problem, notices []string) {
	for _, notice := range notices {
		if !slices.Contains(s.Notices, notice) {
			s.Notices = append(s.Notices, notice)
		}
	}
	for _, problem := range problems {
		if !slices.ContainsFunc(s.Errors, func(p Problem) bool { return p.Pos == problem.Pos && p.Title == problem.Title }) {
			s.Errors = append(s.Errors, problem)
		}
	}
}

// Conclude sets the exit code that the counts and the errors call for.
func (s *Summary) Conclude() {
	switch {
	case s.Failed > 0:
		s.Exit = ExitFailed
	case s.Aborted > 0 || s.Passed == 0 || s.Errors != nil:
		s.Exit = ExitUndecided
	default:
		s.Exit = ExitPassed
	}
}
