package command

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	logHead = 64 << 10
	logTail = 512 << 10
)

// Log keeps the start and the end of what is written to it. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	text    []byte
	dropped int64

	searches []*Search
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.search(p)
	for part := range slices.Chunk(p, logTail) {
		l.text = append(l.text, part...)
		if excess := len(l.text) - logHead - logTail; excess > logTail {
			l.text, l.dropped = append(l.text[:logHead], l.text[logHead+excess:]...), l.dropped+int64(excess)
		}
	}
	return len(p), nil
}

// Reset forgets everything.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text, l.dropped, l.searches = nil, 0, nil
}

// Bytes returns what was kept, with a note in place of the rest.
func (l *Log) Bytes() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped == 0 {
		return bytes.Clone(l.text)
	}
	return fmt.Appendf(nil, "%s\n[%d bytes left out]\n%s", l.text[:logHead], l.dropped, l.text[logHead:])
}

// Last returns the last few lines, for a message.
func (l *Log) Last() string { return LastLines(l.Bytes(), 20) }

// LastLines returns the end of text, with long lines cut short.
func LastLines(text []byte, count int) string {
	const widest = 300
	text = bytes.TrimRight(text, "\r\n")
	var lines []string
	for len(text) > 0 && len(lines) < count {
		start := bytes.LastIndexByte(text, '\n')
		line := bytes.TrimRight(text[start+1:], "\r")
		if len(line) > widest {
			line = append(line[:widest:widest], "…"...)
		}
		lines, text = append([]string{string(line)}, lines...), text[:max(start, 0)]
	}
	if len(text) > 0 {
		lines = append([]string{"…"}, lines...)
	}
	return strings.Join(lines, "\n")
}
