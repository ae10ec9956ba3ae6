package depict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/event"
)

// row is one line of a message diagram: a message, or a crash.
type row struct {
	tick     int
	from, to int // places among the nodes
	label    string
	crash    bool
	lost     bool
}

// rows returns the first rows of a run's diagram, and how many are left out.
func rows(bounds dedalus.Bounds, run dedalus.Run, most int) (shown []row, more int) {
	var all []row
	for _, f := range run.Faults {
		if node := slices.Index(bounds.Nodes, f.From); f.IsCrash() {
			all = append(all, row{tick: f.Tick, from: node, to: node, label: f.From + " crashes", crash: true})
		}
	}
	crashes := len(all)
	for _, m := range run.Messages {
		r := row{tick: m.Tick, from: slices.Index(bounds.Nodes, m.From), to: slices.Index(bounds.Nodes, m.To), label: m.Tuple.String(), lost: m.Lost}
		if r.lost {
			r.label += " is lost"
		}
		all = append(all, r)
	}
	slices.SortFunc(all[crashes:], func(a, b row) int {
		return cmp.Or(a.tick-b.tick, a.from-b.from, a.to-b.to, cmp.Compare(a.label, b.label))
	})
	slices.SortStableFunc(all, func(a, b row) int { return a.tick - b.tick })
	all = slices.Compact(all)
	return all[:min(len(all), most)], max(len(all)-most, 0)
}

// MessagesText draws a run's messages, with a column for each node and time running down.
func MessagesText(bounds dedalus.Bounds, run dedalus.Run) string {
	const most = 100
	shown, more := rows(bounds, run, most)
	if len(shown) == 0 {
		return ""
	}
	header, width := "tick  ", 0
	var columns []int
	for _, node := range bounds.Nodes {
		pad := max(5-uniseg.StringWidth(node), 2)
		columns, header, width = append(columns, width), header+node+strings.Repeat(" ", pad), width+uniseg.StringWidth(node)+pad
	}
	var out strings.Builder
	out.WriteString(strings.TrimRight(header, " ") + "\n")
	lanes := []byte(strings.Repeat(" ", columns[len(columns)-1]+1))
	for _, column := range columns {
		lanes[column] = '|'
	}
	for i, r := range shown {
		tick := ""
		if i == 0 || r.tick != shown[i-1].tick {
			tick = fmt.Sprint(r.tick)
		}
		fmt.Fprintf(&out, "%4s  %s   %s\n", tick, r.arrow(slices.Clone(lanes), columns[r.from], columns[r.to]), r.label)
		if r.crash {
			lanes[columns[r.from]] = ':'
		}
	}
	if more > 0 {
		fmt.Fprintf(&out, "      and %d more\n", more)
	}
	return out.String()
}

func (r row) arrow(line []byte, from, to int) []byte {
	for i := min(from, to); i < max(from, to); i++ {
		line[i] = '-'
	}
	switch line[from] = 'o'; {
	case r.crash:
		line[from] = 'X'
	case r.lost:
		line[to] = 'x'
	case to > from:
		line[to] = '>'
	case to < from:
		line[to] = '<'
	}
	return line
}

// Messages is the diagram of a result's first run, in both forms.
func Messages(result dedalus.Result) event.Picture {
	return event.Picture{Title: "Messages", SVG: MessagesSVG(result.Bounds, result.Runs[0]), Text: MessagesText(result.Bounds, result.Runs[0])}
}

// MessagesSVG draws the same diagram as a picture.
func MessagesSVG(bounds dedalus.Bounds, run dedalus.Run) string {
	const most, top, left, step = 2000, 70, 90, 22
	shown, more := rows(bounds, run, most)
	gap := 80
	for _, node := range bounds.Nodes {
		gap = max(gap, textWidth(node)+20)
	}
	x := func(node int) int { return left + gap/2 + node*gap }
	labels, bottom := left+len(bounds.Nodes)*gap, top+step*len(shown)
	var c canvas
	if len(run.Violated) > 0 {
		c.text(margin, 22, "start", red, run.Violated[0].String()+" is not in post")
	}
	for node, name := range bounds.Nodes {
		c.text(x(node), top-18, "middle", ink, name)
		c.line(x(node), top-10, x(node), bottom, grey, "")
	}
	for i, r := range shown {
		y, colour := top+i*step+step/2, ink
		if i == 0 || r.tick != shown[i-1].tick {
			c.line(margin, y-step/2, labels, y-step/2, grey, dashed)
			c.text(margin, y, "start", ink, fmt.Sprint("tick ", r.tick))
		}
		switch {
		case r.crash || r.lost:
			colour = red
			c.line(x(r.from), y, x(r.to), y, red, dashed)
			c.line(x(r.to)-5, y-5, x(r.to)+5, y+5, red, bold)
			c.line(x(r.to)-5, y+5, x(r.to)+5, y-5, red, bold)
		case r.from == r.to:
			c.path(fmt.Sprintf("M%d %dc25 0 25 10 0 10", x(r.from), y-5), ink, arrowhead)
		default:
			c.line(x(r.from), y, x(r.to), y, ink, arrowhead)
		}
		c.text(labels+10, y, "start", colour, r.label)
	}
	if more > 0 {
		c.text(margin, bottom+step, "start", ink, fmt.Sprintf("and %d more", more))
	}
	return c.document("Messages")
}
