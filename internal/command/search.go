package command

import (
	"bytes"
	"regexp"
	"slices"
	"sync/atomic"
)

// Search looks for a line in a log as it is written, so that it sees even what the log does not keep.
type Search struct {
	text    []byte
	pattern *regexp.Regexp // nil if the text is none
	line    []byte         // the last, which has not ended
	found   atomic.Bool
}

// Search looks from now on for a line that holds the text, or matches it as a regular expression.
func (l *Log) Search(text string) *Search {
	s := &Search{text: []byte(text)}
	s.pattern, _ = regexp.Compile("(?m)" + text)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.searches = append(l.searches, s)
	return s
}

// Found reports whether a line has matched.
func (s *Search) Found() bool { return s.found.Load() }

func (l *Log) search(p []byte) {
	const longestLine = 64 << 10
	l.searches = slices.DeleteFunc(l.searches, func(s *Search) bool {
		s.line = append(s.line, p...)
		s.found.Store(bytes.Contains(s.line, s.text) || s.pattern != nil && s.pattern.Match(s.line))
		s.line = slices.Delete(s.line, 0, max(bytes.LastIndexByte(s.line, '\n')+1, len(s.line)-longestLine))
		return s.Found()
	})
}
