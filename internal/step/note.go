package step

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/table"
)

// The names of what steps give.
const (
	Result  = "result" // a table
	Stdout  = "stdout"
	Stderr  = "stderr"
	Outcome = "outcome" // an exit code, a status or a database's error
	Headers = "headers"
	Body    = "body"
)

// Note is one thing that a step gave: rows, or else text.
type Note struct {
	Step    int // its index in the test
	Name    string
	Rows    table.Source
	Text    *table.Buffer
	Options table.Options // of the step's check

	release func()
}

// Close frees what the note holds.
func (n *Note) Close() {
	if n.release != nil {
		n.release()
	}
}

// Notes is all that the steps of a test gave, for comparing it with another run.
type Notes struct{ All []*Note }

// Find returns nil if the step gave no such thing.
func (ns *Notes) Find(step int, name string) *Note {
	if i := slices.IndexFunc(ns.All, func(n *Note) bool { return n.Step == step && n.Name == name }); i >= 0 {
		return ns.All[i]
	}
	return nil
}

// Add adds a note, and what frees it.
func (ns *Notes) Add(n Note, release func()) {
	n.release, ns.All = release, append(ns.All, &n)
}

// Close frees all the notes.
func (ns *Notes) Close() {
	for _, n := range ns.All {
		n.Close()
	}
}

// onlyNotes reports whether the step's tables need no judging, which they do only to know how long to wait.
func (t *Trial) onlyNotes() bool {
	o := t.step.Oracle()
	return t.Notes != nil && (t.step.Within == 0 || o != nil && o.Base)
}

// keep adds a note, in the place of that of an earlier attempt.
func (t *Trial) keep(n Note) {
	n.Step = slices.Index(t.Test.Steps, t.step)
	if old := t.Notes.Find(n.Step, n.Name); old != nil {
		old.Close()
		*old = n
	} else {
		t.Notes.All = append(t.Notes.All, &n)
	}
}

func (t *Trial) scratch() string { return t.Env.Host().Cache.Temp() }

func (t *Trial) noteText(name, text string) {
	if t.Notes != nil {
		buffer := &table.Buffer{Dir: t.scratch()}
		_, _ = buffer.Write([]byte(text))
		t.noteBuffer(name, buffer)
	}
}

// noteBuffer takes the buffer's content.
func (t *Trial) noteBuffer(name string, buffer *table.Buffer) {
	if err := buffer.Flush(); err != nil {
		t.abort(t.step.Pos, err)
	}
	kept := new(*buffer)
	*buffer = table.Buffer{}
	t.keep(Note{Name: name, Text: kept, release: kept.Close})
}

// noteRows copies the rows, as what they are read from may not outlast the test.
func (t *Trial) noteRows(ctx context.Context, name string, rows table.Source, options table.Options) error {
	if t.Notes == nil {
		return nil
	}
	spool := table.NewSpool(t.scratch())
	spool.Limit = t.Test.MaxOutput
	err := spool.Fill(ctx, rows)
	if err != nil {
		spool.Close()
		return err
	}
	t.keep(Note{Name: name, Rows: spool, Options: options, release: spool.Close})
	return nil
}

func (t *Trial) noteResponse(response *http.Response, body []byte) {
	if t.Notes == nil {
		return
	}
	headers := table.Table{Columns: []table.Column{{Name: "header", Type: table.Text}, {Name: "value", Type: table.Text}}}
	for name, values := range response.Header {
		// The length only follows the body, whose noise it would turn into a difference.
		for i := 0; i < len(values) && name != "Content-Length"; i++ {
			headers.Rows = append(headers.Rows, []table.Cell{{Text: name, Kind: table.String}, {Text: values[i], Kind: table.String}})
		}
	}
	slices.SortStableFunc(headers.Rows, func(a, b []table.Cell) int { return strings.Compare(a[0].Text, b[0].Text) })
	t.noteText(Outcome, "status "+strconv.Itoa(response.StatusCode)+"\n")
	t.keep(Note{Name: Headers, Rows: headers})
	t.noteText(Body, string(body))
}
