package shard

import (
	"math"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/event"
)

// Durations is how long tests took in an earlier run. They are whole
// microseconds, since sums of floats differ between processors.
type Durations map[name]int64

// ReadDurations reads them from a JSON report.
func ReadDurations(path string) (Durations, error) {
	run, err := readReport(path)
	if err != nil {
		return nil, err
	}
	const longest = 1e6 // seconds; it keeps sums from overflowing
	known := Durations{}
	for _, result := range run.Tests {
		if result.NotRun || result.Verdict != event.Passed && result.Verdict != event.Failed {
			continue
		}
		// The report's paths start from a working folder that is not known, so any ending may match.
		for file, more := result.File, true; more; _, file, more = strings.Cut(file, "/") {
			key := name{file, result.Name}
			known[key] = max(known[key], 1, int64(math.Round(min(max(result.Seconds, 0), longest)*1e6)))
		}
	}
	return known, nil
}

// weigh gives a new test the median of the others.
func (d Durations) weigh(names []name) []int64 {
	weights := make([]int64, len(names))
	var found []int64
	for i, n := range names {
		for file, more := n.file, true; more && weights[i] == 0; _, file, more = strings.Cut(file, "/") {
			weights[i] = d[name{file, n.test}]
		}
		if weights[i] > 0 {
			found = append(found, weights[i])
		}
	}
	usual := int64(1)
	if slices.Sort(found); found != nil {
		usual = found[len(found)/2]
	}
	// The time of a test leaves out the rewind that follows it.
	const overhead = 1000
	for i, weight := range weights {
		if weight == 0 {
			weight = usual
		}
		weights[i] = weight + overhead
	}
	return weights
}
