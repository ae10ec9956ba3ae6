package step

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

func (t *Trial) publish(ctx context.Context, p *spec.Publish) bool {
	err := t.send(ctx, p)
	if err != nil {
		t.cutShort("publishing", cmp.Or(context.Cause(ctx), err), "")
	}
	return err == nil
}

func (t *Trial) send(ctx context.Context, p *spec.Publish) error {
	m := feed.Message{Topic: p.Topic.Expand(t.Env.Resolve)}
	if p.Key != nil {
		m.Key = append([]byte{}, p.Key.Expand(t.Env.Resolve)...)
	}
	for _, header := range p.Headers {
		m.Headers = append(m.Headers, feed.Header{Name: header.Name, Value: append([]byte{}, header.Value.Expand(t.Env.Resolve)...)})
	}
	publisher, err := t.Env.Broker(p.On).Publisher(ctx)
	if err != nil {
		return err
	}
	defer publisher.Close()
	for _, payload := range p.Values {
		if m.Value, err = t.payload(payload); err != nil {
			return err
		}
		t.logf("publish %s %.1000s\n", m.Topic, m.Value)
		if err := publisher.Publish(&m); err != nil {
			return err
		}
	}
	return publisher.Sync()
}

func (t *Trial) payload(p spec.Payload) ([]byte, error) {
	if p.JSON != nil {
		return []byte(p.JSON.Expand(t.Env.Resolve)), nil
	} else if p.Body == nil {
		return nil, nil
	}
	body, _, err := t.openInput(*p.Body)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func (t *Trial) messages(ctx context.Context, read *spec.Messages) bool {
	topic := read.Topic.Expand(t.Env.Resolve)
	messages, err := t.journal(read.On).Read(ctx, topic)
	var got table.Table
	if err = cmp.Or(t.Env.Service(read.On).Bus.Kind.CheckPattern(topic), err); err == nil && read.Table != nil {
		got, err = tableOf(ctx, messages, t.namedColumns(read.Table), t.scratch())
	}
	if err != nil {
		t.cutShort("reading "+topic, cmp.Or(context.Cause(ctx), err), "")
		return false
	}
	t.logf("%s has carried %s\n", topic, diag.Count(len(messages), "message"))
	if read.Table != nil {
		t.checkTable(ctx, read.Table, got, record.JSONL)
	}
	if len(messages) == 0 && t.step.Save != nil {
		t.fail(t.step.Save[0].Pos, "cannot save "+t.step.Save[0].Name, topic+" has carried no message", "")
		return false
	}
	return len(messages) == 0 || t.save(result{text: messages[len(messages)-1].Value})
}

// namedColumns returns the columns that a check names.
func (t *Trial) namedColumns(check *spec.TableCheck) []string {
	names := slices.Concat(check.Options.Columns, check.Options.Key, check.Options.OrderedBy, check.Rows(t.Env.Resolve).Names())
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// tableOf makes a row of each message: the keys of a JSON object, or else one
// column of its value. The other parts of a message are columns if they are named.
func tableOf(ctx context.Context, messages []feed.Message, named []string, scratch string) (_ table.Table, err error) {
	var parts []feed.Field
	for _, name := range named {
		if strings.HasPrefix(name, "$") {
			parts = append(parts, feed.NewField(name))
		}
	}
	content := &table.Buffer{Dir: scratch}
	defer content.Close()
	var line []byte
	for i := 0; i < len(messages) && err == nil; i++ {
		line = append(bytes.TrimSuffix(messages[i].AppendFields(append(line[:0], '{'), parts), []byte(",")), "}\n"...)
		_, err = content.Write(line)
	}
	if err = cmp.Or(err, content.Flush()); err != nil {
		return table.Table{}, err
	}
	records, err := table.File{Path: "messages", Content: content, Format: record.JSONL}.Records()
	if err != nil {
		return table.Table{}, err
	}
	return table.Collect(ctx, records)
}
