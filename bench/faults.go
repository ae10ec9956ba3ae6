package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/faults/graph"
	"github.com/seatrial/seatrial/internal/report"
)

// searched is the cost of one search.
type searched struct {
	experiments, runs int
	seconds           float64
}

// searchGraph fails unless the findings with each kind are brute force's.
func (b *bench) searchGraph(name string, g graph.Graph, kinds ...string) (searched, error) {
	dir, err := b.project(name, file{"seatrial.yaml", g.Project()}, file{"a.trial.yaml", "steps: [{http: '${s0.url}'}]"})
	if err != nil {
		return searched{}, err
	}
	cmd, start := exec.Command(b.seatrial, "faults", "-j", strconv.Itoa(b.jobs), "--kinds", strings.Join(kinds, ","), "--json", "-"), time.Now()
	cmd.Dir, cmd.Env = dir, append(cmd.Environ(), "SEATRIAL_CACHE="+filepath.Join(dir, ".cache"))
	output, _ := cmd.Output()
	var run report.Run
	if err := json.Unmarshal(output, &run); err != nil || run.Searches == nil || run.Aborted > 0 {
		return searched{}, fmt.Errorf("%s was not searched: %s", name, output)
	}
	cuts := g.Cuts(3)
	for _, kind := range kinds {
		var found []string
		for _, finding := range run.Found {
			if finding.How() == kind {
				found = append(found, strings.ReplaceAll(finding.Where(), " and ", "+"))
			}
		}
		if slices.Sort(found); !slices.Equal(found, cuts) {
			return searched{}, fmt.Errorf("%s, %s: want %q, found %q", name, kind, cuts, found)
		}
	}
	return searched{run.Experiments, run.Tests[0].Search.Runs, time.Since(start).Seconds()}, nil
}

func (b *bench) searchGraphs(kinds ...string) (median, worst searched, _ error) {
	var experiments, runs []int
	var seconds []float64
	for seed := range uint64(20) {
		g := graph.Random(1000+seed, 9)
		s, err := b.searchGraph(fmt.Sprint("graph-", len(kinds), "-", seed), g, kinds...)
		if err != nil {
			return median, worst, err
		}
		experiments, runs, seconds = append(experiments, s.experiments), append(runs, s.runs), append(seconds, s.seconds)
	}
	slices.Sort(experiments)
	slices.Sort(runs)
	slices.Sort(seconds)
	return searched{experiments[10], runs[10], seconds[10]}, searched{experiments[19], runs[19], seconds[19]}, nil
}

func (s searched) String() string {
	return fmt.Sprintf("%d experiments, %d runs, %.1f s", s.experiments, s.runs, s.seconds)
}

func (b *bench) faults() error {
	median, worst, err := b.searchGraphs("error")
	if err != nil {
		return err
	}
	b.report("faults, nine dependencies, one kind", median.String(), "129 sets by brute force", "worst "+worst.String(), "25, 10 s", median.experiments <= 25 && median.seconds < 10)

	// Each of ten services in the middle calls nine stores. It needs the first or else the second, and none of the rest.
	g := graph.Graph{{Name: graph.Entry}}
	for i := range 10 {
		middle := graph.Service{Name: fmt.Sprint("m", i)}
		for j := range 9 {
			middle.Needs = append(middle.Needs, graph.Need{Choices: []string{fmt.Sprint("d", j)}, Tries: 1, Optional: j > 0})
		}
		middle.Needs[0].Choices = []string{"d0", "d1"}
		g[0].Needs, g = append(g[0].Needs, graph.Need{Choices: []string{middle.Name}, Tries: 1, Optional: i > 0}), append(g, middle)
	}
	for j := range 9 {
		g = append(g, graph.Service{Name: fmt.Sprint("d", j)})
	}
	large, err := b.searchGraph("hundred-calls", g, "error")
	b.report("faults, 100 calls, one kind", large.String(), "1,159 sets by brute force", "", "200", large.experiments < 200)
	return err
}

func (b *bench) faultKinds() error {
	median, worst, err := b.searchGraphs("error", "refuse", "reset", "lost-reply")
	b.report("faults, nine dependencies, four kinds", median.String(), "Filibuster's paper: 1,603 runs, 514 s", "worst "+worst.String(), "none", true)
	return err
}
