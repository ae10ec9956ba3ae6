package regress

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/step"
	"github.com/seatrial/seatrial/internal/table"
)

// hearEverything makes the brokers keep every topic, and not just those that steps read.
func hearEverything(subjects []runner.Subject) {
	for _, subject := range subjects {
		for i := 0; subject.Test != nil && i < len(subject.Services); i++ {
			if s := subject.Services[i]; s.IsBroker() {
				s.Bus.Read = []string{s.Bus.Kind.Everything()}
			}
		}
	}
}

// noteMessages waits for the bus to fall silent, as no step may have waited for what a message sets off.
func (d *diff) noteMessages(ctx context.Context, s *env.Service, notes *step.Notes) (err error) {
	const silence, mostWaits = 200 * time.Millisecond, 10
	var messages []feed.Message
	for waits, before := 0, -1; waits <= mostWaits && len(messages) != before; waits++ {
		if waits > 0 {
			before = len(messages)
			time.Sleep(silence)
		}
		if messages, err = s.Journal().Read(ctx, s.Bus.Kind.Everything()); err != nil {
			return err
		}
	}
	rows := d.newNote(notes, trafficPrefix+" on "+s.Name, []string{"topic", "key"}, "topic", "key", "headers", "value")
	for _, m := range messages {
		var headers []string
		for _, h := range m.Headers {
			headers = append(headers, h.Name+": "+string(h.Value))
		}
		if !d.ignore.has(m.Topic) {
			err = errors.Join(err, rows.Append([]table.Cell{textCell([]byte(m.Topic)), textCell(m.Key), textCell([]byte(strings.Join(headers, "\n"))), textCell(m.Value)}))
		}
	}
	return errors.Join(err, rows.Flush())
}

// noteCalls notes what a stub or a recording was asked. Its answers would often be the same whatever that was.
func (d *diff) noteCalls(e *env.Environment, s *env.Service, notes *step.Notes) (err error) {
	calls, whole := e.Board.Journal().Calls(s.Name)
	rows := d.newNote(notes, trafficPrefix+" to "+s.Name, []string{"request"}, "request", "body")
	for _, call := range calls {
		whole, err = whole && !call.Partial, errors.Join(err, rows.Append([]table.Cell{textCell([]byte(call.Route())), textCell(call.Body)}))
	}
	if !whole {
		return errors.New("its calls are more, or larger, than are kept; to leave them out, add --ignore " + s.Name)
	}
	return errors.Join(err, rows.Flush())
}

func (d *diff) newNote(notes *step.Notes, name string, key []string, columns ...string) *table.Spool {
	rows := table.NewSpool(d.Scratch)
	for _, column := range columns {
		rows.Header.Columns = append(rows.Header.Columns, table.Column{Name: column, Type: table.Text})
	}
	notes.Add(step.Note{Step: atTheEnd, Name: name, Rows: rows, Options: table.Options{Key: key}}, rows.Close)
	return rows
}

func textCell(text []byte) table.Cell {
	if text == nil {
		return table.Cell{}
	}
	return table.Cell{Text: feed.Readable(string(text)), Kind: table.String}
}
