package shard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/stored"
)

// errUnfinished marks what a shard leaves if it is killed.
var errUnfinished = errors.New("its run did not finish")

func readReport(path string) (*report.Run, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if err := stored.CheckJSON(path, text, event.Format); err != nil {
		return nil, err
	}
	run, decoder := &report.Run{}, json.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(run); {
	case err == io.EOF || err == io.ErrUnexpectedEOF:
		return nil, fmt.Errorf("%s is empty or cut short: %w", path, errUnfinished)
	case err != nil || run.Format < 1 || run.Tests == nil || decoder.More() || slices.ContainsFunc(run.Tests, isMalformed):
		return nil, fmt.Errorf("%s is not a report that seatrial test --json wrote", path)
	}
	return run, nil
}

func isMalformed(r *event.Result) bool {
	if r == nil {
		return true
	}
	explained := r.NotRun || len(r.Problems) > 0
	return r.Verdict != event.Passed && r.Verdict != event.Skipped && (r.Verdict != event.Failed && r.Verdict != event.Aborted || !explained)
}

// Reports is the reports of a suite's shards.
type Reports struct {
	byIndex map[int]shardReport
	first   shardReport // the one that the others must agree with
	faults  []error     // which keep them from being a whole suite
}

type shardReport struct {
	*report.Run
	path string
}

// Read reads the shards' reports. One that is missing is no error here, but keeps the merged run from passing.
func Read(paths []string) (*Reports, error) {
	r := &Reports{byIndex: map[int]shardReport{}}
	for _, path := range paths {
		run, err := readReport(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnfinished) {
			r.faults = append(r.faults, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if run.Shard == nil {
			run.Shard = &event.Shard{Index: 1, Count: 1, Total: len(run.Tests)}
		} else if s := run.Shard; s.Index < 1 || s.Index > s.Count || s.Count > Most {
			return nil, fmt.Errorf("%s is damaged: there is no shard %d/%d", path, s.Index, s.Count)
		}
		if err := r.add(shardReport{run, path}); err != nil {
			r.faults = append(r.faults, err)
		}
	}
	return r, nil
}

func (r *Reports) add(next shardReport) error {
	if r.first.Run == nil || r.first.Shard.Suite == "" && r.first.Shard.Count == next.Shard.Count {
		r.first = next
	}
	s, first := next.Shard, r.first.Shard
	switch other, repeated := r.byIndex[s.Index]; {
	case s.Count != first.Count:
		return fmt.Errorf("%s is one of %s, but %s is one of %d", next.path, diag.Count(s.Count, "shard"), r.first.path, first.Count)
	case repeated:
		return fmt.Errorf("shard %d/%d is repeated: it is in %s and in %s", s.Index, s.Count, other.path, next.path)
	case s.Suite == "": // its own errors say why
	case s.Suite != first.Suite:
		return fmt.Errorf("%s is from another list of tests than %s (%d and %d tests); give every shard the same commit, paths and flags",
			next.path, r.first.path, s.Total, first.Total)
	case s.Split != first.Split:
		return fmt.Errorf("%s was split in another way than %s; give every shard the same --durations", next.path, r.first.path)
	}
	r.byIndex[s.Index] = next
	return nil
}

// Merge emits the shards as one run, and returns its exit code.
func (r *Reports) Merge(sink event.Sink) int {
	var summary event.Summary
	var results []*event.Result
	var missing []string
	var boots [][]event.ServiceBoot
	start, worst := event.Event{RunStarted: &event.Start{Format: event.Format}}, event.ExitPassed
	for i := 1; r.first.Run != nil && i <= r.first.Shard.Count; i++ {
		run, given := r.byIndex[i]
		if !given {
			missing = append(missing, strconv.Itoa(i))
			continue
		}
		if start.Time.IsZero() || run.Started.Before(start.Time) {
			start.Time = run.Started
		}
		start.RunStarted.Tests, start.RunStarted.Unsealed = r.first.Shard.Total, cmp.Or(start.RunStarted.Unsealed, run.Unsealed)
		start.RunStarted.Command, boots = run.Command, append(boots, run.Boots...)
		results, worst = append(results, run.Tests...), cmp.Or(worst, run.Exit)
		summary.Seconds, summary.Updated = max(summary.Seconds, run.Seconds), append(summary.Updated, run.Updated...)
		summary.AddShard(run.Errors, run.Notices)
	}
	slices.SortStableFunc(results, func(a, b *event.Result) int { return a.Index - b.Index })
	faults := r.faults
	if missing != nil {
		faults = append(faults, fmt.Errorf("of %s, missing: %s", diag.Count(r.first.Shard.Count, "shard"), strings.Join(missing, ", ")))
	} else if faults == nil && !isWhole(results, start.RunStarted.Tests) {
		faults = append(faults, fmt.Errorf("the shards do not hold each of the suite's %s once", diag.Count(start.RunStarted.Tests, "test")))
	}

	sink(start)
	for _, boot := range boots {
		sink(event.Event{Time: start.Time, Booted: boot})
	}
	for _, result := range results {
		summary.Add(result.Verdict)
		sink(event.Event{Time: start.Time, TestFinished: result})
	}
	if summary.Conclude(); faults != nil {
		summary.Errors, summary.Exit = append(summary.Errors, event.Quoted(errors.Join(faults...))...), event.ExitUndecided
	}
	summary.Exit = cmp.Or(summary.Exit, worst)
	sink(event.Event{Time: start.Time, RunFinished: &summary})
	return summary.Exit
}

func isWhole(sorted []*event.Result, total int) bool {
	for i, result := range sorted {
		if result.Index != i {
			return false
		}
	}
	return len(sorted) == total
}
