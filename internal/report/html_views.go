package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report/figure"
)

// drawing is a graph, with what sets some of its parts apart.
type drawing struct {
	*figure.Graph
	Label string
	Boxes map[string]mark // by name
	Lines map[*figure.Edge]mark
}

type mark struct {
	Class    string
	Findings string // the numbers of those that it is a part of
}

func newDrawing(label string) drawing {
	return drawing{Label: label, Boxes: map[string]mark{}, Lines: map[*figure.Edge]mark{}}
}

type bootView struct {
	Seconds float64
	Bars    []bar
	Path    string
	Graph   drawing
}

type bar struct {
	event.ServiceBoot
	Took        float64
	Left, Width string // in per cent
	Critical    bool
}

func bootViewOf(services []event.ServiceBoot) bootView {
	path := boot{services: services}.criticalPath()
	v := bootView{Seconds: lastReady(services).Ready, Path: strings.Join(path, " → "), Graph: newDrawing("Each service points to those that it needs")}
	percent := func(seconds float64) string { return fmt.Sprintf("%.1f", 100*seconds/max(v.Seconds, 1e-6)) }
	var nodes []*figure.Node
	var edges []*figure.Edge
	for _, s := range services {
		place := slices.Index(path, s.Name)
		v.Bars = append(v.Bars, bar{s, s.Ready - s.Began, percent(s.Began), percent(s.Ready - s.Began), place >= 0})
		if nodes = append(nodes, &figure.Node{Name: s.Name, Note: s.Kind}); place >= 0 {
			v.Graph.Boxes[s.Name] = mark{Class: "critical"}
		}
		for _, other := range s.After {
			if edges = append(edges, &figure.Edge{From: s.Name, To: other}); place > 0 && path[place-1] == other {
				v.Graph.Lines[edges[len(edges)-1]] = mark{Class: "critical"}
			}
		}
	}
	slices.SortStableFunc(v.Bars, func(a, b bar) int { return cmp.Compare(a.Ready, b.Ready) })
	v.Graph.Graph = figure.LayOut(nodes, edges)
	return v
}

type stressView struct {
	*event.Stress
	Timed bool
	Plots []speedPlots
}

// speedPlots is one run over time. All runs have the same scale of latency, so that they can be compared.
type speedPlots struct {
	event.StressRun
	Rate, Wait           figure.Plot
	Sent, Answers, Waits string
}

func stressViewOf(s *event.Stress) stressView {
	v := stressView{Stress: s, Timed: slices.ContainsFunc(s.Runs, func(run event.StressRun) bool { return run.Latency != nil })}
	var slowest float64
	for _, run := range s.Runs {
		for _, i := range run.Intervals {
			slowest = max(slowest, i.Latency)
		}
	}
	for _, run := range s.Runs {
		var starts, sent, results, latencies []float64
		for _, i := range run.Intervals {
			starts, sent, results, latencies = append(starts, i.Start), append(sent, i.Sent), append(results, i.Results), append(latencies, i.Latency)
		}
		fastest := slices.Max(slices.Concat(sent, results, []float64{0}))
		if rate, wait := figure.NewPlot(starts, fastest, run.Seconds), figure.NewPlot(starts, slowest, run.Seconds); starts != nil {
			v.Plots = append(v.Plots, speedPlots{run, rate, wait, rate.Steps(sent), rate.Steps(results), wait.Steps(latencies)})
		}
	}
	return v
}

type searchView struct {
	*event.Search
	Calls drawing
	Weak  []event.Weakness
}

func searchViewOf(s *event.Search) searchView {
	v := searchView{s, newDrawing("Each service points to those that it called; a dashed arrow is a call made only under faults"), s.Weaknesses()}
	markOf := func(touches func(event.Fault) bool) (m mark) {
		for i, finding := range v.Weak {
			if !slices.ContainsFunc(finding.Faults, touches) {
				continue
			}
			if m.Findings = strings.TrimPrefix(m.Findings+","+strconv.Itoa(i+1), ","); !finding.Accepted {
				m.Class = "failed"
			}
			m.Class = cmp.Or(m.Class, "aborted")
		}
		return m
	}
	var edges []*figure.Edge
	for _, call := range s.Graph {
		edge, m := &figure.Edge{From: call.From, To: call.To}, markOf(func(f event.Fault) bool { return f.Breaks(call) })
		if call.Fallback {
			m.Class += " fallback"
		}
		edges, v.Calls.Lines[edge] = append(edges, edge), m
		v.Calls.Boxes[call.To] = markOf(func(f event.Fault) bool { return f.To == call.To })
	}
	v.Calls.Graph = figure.LayOut(nil, edges)
	return v
}

// traceView is a message diagram, with a lane for each service.
type traceView struct {
	*event.Trace
	Lanes  []string
	Arrows []arrow
	More   int
}

type arrow struct {
	event.Call
	Left, Span int // in lanes
	Back       bool
}

func traceViewOf(trace *event.Trace) traceView {
	const shown = 500
	v := traceView{Trace: trace, More: max(len(trace.Calls)-shown, 0)}
	lane := func(name string) int {
		if !slices.Contains(v.Lanes, name) {
			v.Lanes = append(v.Lanes, name)
		}
		return slices.Index(v.Lanes, name)
	}
	for _, call := range trace.Calls[:len(trace.Calls)-v.More] {
		call.From = cmp.Or(call.From, "?")
		from, to := lane(call.From), lane(call.To)
		v.Arrows = append(v.Arrows, arrow{call, min(from, to), max(from-to, to-from), to < from})
	}
	return v
}
