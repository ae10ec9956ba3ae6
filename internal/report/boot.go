package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/seatrial/seatrial/internal/event"
)

// Boots gathers how environments booted, run by run.
type Boots struct{ all []boot }

type boot struct {
	run      int
	services []event.ServiceBoot
}

// Add takes the events of runs, from the oldest.
func (b *Boots) Add(run int, e event.Event) {
	if len(e.Booted) > 0 {
		b.all = append(b.all, boot{run, e.Booted})
	}
}

func (b boot) names() string {
	names := make([]string, len(b.services))
	for i, s := range b.services {
		names[i] = oneLine(s.Name)
	}
	return strings.Join(names, ", ")
}

func lastReady(services []event.ServiceBoot) event.ServiceBoot {
	return slices.MaxFunc(services, func(a, b event.ServiceBoot) int { return cmp.Compare(a.Ready, b.Ready) })
}

// criticalPath is the last service to be ready, after the one that it waited for longest, and so on.
func (b boot) criticalPath() (path []string) {
	for candidates := b.services; len(candidates) > 0 && len(path) < len(b.services); {
		last := lastReady(candidates)
		path = slices.Insert(path, 0, last.Name)
		candidates = slices.DeleteFunc(slices.Clone(b.services), func(s event.ServiceBoot) bool { return !slices.Contains(last.After, s.Name) })
	}
	return path
}

// String shows the latest boot of each set of services, with those before it.
func (b *Boots) String() string {
	var out strings.Builder
	shown := map[string]bool{}
	for _, latest := range slices.Backward(b.all) {
		if names := latest.names(); !shown[names] {
			shown[names] = true
			latest.write(&out, slices.DeleteFunc(slices.Clone(b.all), func(other boot) bool { return other.names() != names }))
		}
	}
	return out.String()
}

func (b boot) write(out *strings.Builder, history []boot) {
	const width, recent = 40, 10
	total, path := lastReady(b.services).Ready, b.criticalPath()
	fmt.Fprintf(out, "Run %d booted in %s\n\n", b.run, duration(total))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintln(table, "  "+strings.Join(cells, "\t")) }
	row("service", "began", "ready", "took", "")
	for _, s := range b.services {
		mark, from := "-", int(s.Began/total*width)
		if slices.Contains(path, s.Name) {
			mark = "#"
		}
		row(oneLine(s.Name), duration(s.Began), duration(s.Ready), duration(s.Ready-s.Began), strings.Repeat(" ", from)+strings.Repeat(mark, max(int(s.Ready/total*width)-from, 1)))
	}
	_ = table.Flush()
	fmt.Fprintf(out, "\nCritical path (#): %s\n\nTrend:\n", oneLine(strings.Join(path, " -> ")))
	row(append([]string{"run", "all"}, strings.Split(b.names(), ", ")...)...)
	for _, past := range history[max(len(history)-recent, 0):] {
		cells := []string{fmt.Sprint(past.run), duration(lastReady(past.services).Ready)}
		for _, s := range past.services {
			cells = append(cells, duration(s.Ready-s.Began))
		}
		row(cells...)
	}
	_ = table.Flush()
	out.WriteString("\n")
}
