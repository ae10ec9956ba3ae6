package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
)

// Console prints a run as it goes: on a terminal, failures above a line of
// progress; anywhere else, a line for each test.
type Console struct {
	out     *os.File
	errs    io.Writer
	live    bool
	palette palette
	start   time.Time
	done    chan struct{}

	mu             sync.Mutex
	buffer         *bufio.Writer
	drawn          bool // the line of progress is on the screen
	phase          string
	progress       progress
	total          int
	counts         event.Counts
	running        []*event.Test
	unsealed       string
	shared         map[string]bool // the causes that have been shown
	notRun         map[string]int  // by reason
	kept, external []string
	pruned, whole  int
	searched       *event.Search // the latest
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// HasColour reports whether text for the file should be coloured.
func HasColour(file *os.File) bool { return isTerminal(file) && os.Getenv("NO_COLOR") == "" }

// NewConsole prints a run to out, and the faults that keep it from running to errs.
func NewConsole(out *os.File, errs io.Writer) *Console {
	c := &Console{
		out: out, errs: errs, live: isTerminal(out), palette: palette(HasColour(out)), start: time.Now(), done: make(chan struct{}),
		buffer: bufio.NewWriter(out), phase: "reading", shared: map[string]bool{}, notRun: map[string]int{},
	}
	go c.refresh()
	return c
}

func (c *Console) refresh() {
	ticker := time.NewTicker(80 * time.Millisecond)
	defer ticker.Stop()
	for range ticker.C {
		c.mu.Lock()
		select {
		case <-c.done:
			c.mu.Unlock()
			return
		default:
		}
		if c.live {
			c.draw()
		}
		_ = c.buffer.Flush()
		c.mu.Unlock()
	}
}

func (c *Console) draw() {
	line := fmt.Sprintf("%.1fs  %s", time.Since(c.start).Seconds(), c.phase)
	if len(c.running) > 0 || c.counts.Total() > 0 {
		line = fmt.Sprintf("%.1fs  %d/%d  %s", time.Since(c.start).Seconds(), c.counts.Total(), c.total, c.counts)
	}
	if len(c.running) > 0 {
		line += "  " + strings.TrimSpace(c.progress.text+"  "+nameOf(*c.running[0]))
	}
	// A line that wraps could not be erased.
	width, _, _ := term.GetSize(int(c.out.Fd()))
	runes := []rune(strings.ReplaceAll(line, "\t", " "))
	for runes = runes[:min(len(runes), 500)]; width > 0 && uniseg.StringWidth(string(runes)) >= width; {
		runes = runes[:len(runes)-1]
	}
	c.print(string(runes))
	c.drawn = true
}

func (c *Console) print(text string) {
	if c.drawn {
		text, c.drawn = "\r\x1b[K"+text, false
	}
	_, _ = c.buffer.WriteString(text)
}

// Emit is an [event.Sink].
func (c *Console) Emit(e event.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case e.Phase != "":
		c.phase = e.Phase
	case e.Note != "":
		c.print(Printable(e.Note) + "\n")
	case e.RunStarted != nil:
		c.phase, c.total, c.unsealed = "starting services", e.RunStarted.Tests, e.RunStarted.Unsealed
	case e.TestStarted != nil:
		if !slices.Contains(c.running, e.TestStarted) {
			c.running = append(c.running, e.TestStarted)
		}
	case e.Progress != nil:
		c.advance(e.Progress)
	case e.TestFinished != nil:
		c.progress.text = ""
		c.print(stressTable(e.TestFinished))
		c.running = slices.DeleteFunc(c.running, func(t *event.Test) bool { return t.Index == e.TestFinished.Index })
		c.counts.Add(e.TestFinished.Verdict)
		c.result(e.TestFinished)
	case e.RunFinished != nil:
		close(c.done)
		c.summary(e.RunFinished)
	}
}

func (c *Console) result(r *event.Result) {
	name := oneLine(r.File) + ": " + nameOf(r.Test)
	c.kept, c.external = union(c.kept, r.Kept), union(c.external, r.External)
	if r.LeftOut != nil {
		c.pruned++
	} else if r.Whole {
		c.whole++
	}
	defer func() {
		for _, masked := range r.Masked {
			c.print("     " + c.palette.paint(faint, "masked") + " " + oneLine(masked) + "\n")
		}
	}()
	switch {
	case r.NotRun:
		c.notRun[r.Reason]++
	case r.Verdict == event.Skipped:
		c.print(fmt.Sprintf("%s %s (%s)\n", c.palette.paint(yellow, "skip"), name, oneLine(r.Reason)))
	case r.Verdict != event.Passed:
		if first := r.Problems[0]; first.Shared {
			if c.shared[heading(first)] {
				return
			}
			c.shared[heading(first)] = true
		}
		c.print("\n" + c.palette.failure(r) + "\n")
	case !c.live || r.Trace != nil || r.Masked != nil || r.Search != nil:
		c.print("ok   " + name + " (" + duration(r.Seconds) + ")\n")
	}
	if r.Trace != nil {
		c.print(traceText(r.Trace))
	}
	if r.Search != nil && !r.NotRun {
		if c.print(searchText(r.Search)); r.Search.Experiments > 0 {
			c.searched = r.Search
		}
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(a, b...))))
}

func (c *Console) summary(s *event.Summary) {
	c.print("")
	_ = c.buffer.Flush()
	_, _ = io.WriteString(c.errs, Errors(s.Errors, bool(c.palette)))
	if s.Total() == 0 {
		return
	}
	for _, path := range s.Updated {
		c.print("updated " + oneLine(path) + "\n")
	}
	for _, recorded := range s.Recorded {
		c.print(recordedText(recorded))
	}
	if s.Pruning != nil && s.Pruning.Groups != nil {
		c.print(pruningText(s.Pruning))
	}
	if c.pruned > 0 {
		c.print("pruned: " + diag.Count(c.pruned, "test") + " ran without some services\n")
	}
	if c.whole > 0 {
		c.print("pruned: " + diag.Count(c.whole, "test") + " did not pass without some services, and ran again whole\n")
	}
	if c.searched != nil {
		c.print(assumptions(c.searched))
	}
	for _, notice := range s.Notices {
		c.print(c.palette.paint(yellow, "note") + ": " + oneLine(notice) + "\n")
	}
	for reason, n := range c.notRun {
		c.print(fmt.Sprintf("%s not run to the end: %s\n", diag.Count(n, "test"), oneLine(reason)))
	}
	if c.unsealed != "" {
		c.print(c.palette.paint(yellow, "unsealed") + ": " + oneLine(c.unsealed) + ", so the tests could reach the network and the machine\n")
	}
	if c.kept != nil {
		c.print(c.palette.paint(yellow, "kept") + " from test to test: " + oneLine(strings.Join(c.kept, ", ")) + "\n")
	}
	if c.external != nil {
		c.print(c.palette.paint(yellow, "not hermetic") + ": tests used the external " + oneLine(strings.Join(c.external, ", ")) + "\n")
	}
	if s.Skipped == s.Total() {
		c.print("every test was skipped, so nothing was checked\n")
	}
	colour := map[int]string{event.ExitPassed: green, event.ExitFailed: red, event.ExitUndecided: yellow}[s.Exit]
	c.print(c.palette.paint(faint, "took "+duration(s.Seconds)) + "\n" + c.palette.paint(colour, s.String()) + "\n")
	_ = c.buffer.Flush()
}
