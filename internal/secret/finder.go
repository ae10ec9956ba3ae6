package secret

import "bytes"

// Among megabytes of other bytes, a shorter value turns up by chance.
const shortestFound = 6

// A Finder looks for the values of a set in all that is written to it.
type Finder struct {
	Found string // the name of one

	values []Value
	window []byte
}

// Finder returns one that has found nothing yet.
func (s *Set) Finder() *Finder { return &Finder{values: s.List()} }

func (f *Finder) Write(p []byte) (int, error) {
	longest := 0
	f.window = append(f.window, p...)
	for _, value := range f.values {
		if longest = max(longest, len(value.Text)); len(value.Text) >= shortestFound && bytes.Contains(f.window, []byte(value.Text)) {
			f.Found = value.Name
		}
	}
	f.window = append(f.window[:0], f.window[max(len(f.window)-longest, 0):]...)
	return len(p), nil
}
