package feed

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// field is a field that a slice needs, and the place that asks for it.
type field struct {
	name string
	pos  diag.Pos

	column int   // in CSV and TSV
	path   Field // in JSON Lines
	seen   bool
}

// reader yields the records of a topic, and the fields that slices need.
type reader struct {
	*record.Reader
	io.Closer
	topic   Topic
	fields  []field
	keys    []string // of the first JSON record
	isPart  bool     // its lines are not those of the user's file
	checked bool     // an earlier pass has found its lines to be JSON
	timed   bool     // a time has been read
	err     error

	message Message // the current record
	aliases map[string]Field
	columns map[string]int
}

// openReader reads the topic's records from path, which may be a slice of it.
func openReader(topic Topic, path string, fields []field) (*reader, error) {
	file, err := record.Open(path)
	if err != nil {
		return nil, diag.At(path, 1).Errorf("%w", err)
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i], fields[i].path = f.name, NewField(f.name)
	}
	r := &reader{Closer: file, topic: topic, fields: fields, isPart: path != topic.Path, aliases: map[string]Field{}, columns: map[string]int{}}
	r.message = Message{Topic: topic.Name, Unframed: topic.Unframed, from: r}
	if topic.Capture { // which may have thousands of files, so its buffers are small
		r.Reader = record.NewReader(bufio.NewReaderSize(file, 16<<10), path, record.JSONL)
	} else {
		r.Reader = record.NewSavedReader(file, path, topic.Format, names)
	}
	if err := r.locate(); err != nil {
		_ = file.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) locate() error {
	if r.topic.Format == record.JSONL || r.Names == nil || r.Reader.Err() != nil {
		return r.Reader.Err()
	}
	for i, f := range r.fields {
		switch found := record.Find(r.Names, f.name); len(found) {
		case 0:
			return r.unknown(f, r.Names)
		case 1:
			r.fields[i].column, r.fields[i].seen = found[0], true
		default:
			return f.pos.Errorf("%s has %d fields named %q", diag.Rel(r.topic.Path), len(found), f.name)
		}
	}
	return nil
}

func (r *reader) unknown(f field, valid []string) error {
	return f.pos.Errorf("%s has no field %q; %s", diag.Rel(r.topic.Path), f.name, diag.Suggest(f.name, valid))
}

// next moves to the next record that holds something.
func (r *reader) next() bool {
	for r.err == nil && r.Scan() {
		line, ended := bytes.CutSuffix(r.Raw(), []byte("\n"))
		r.message.Value = bytes.TrimSuffix(line, []byte("\r"))
		switch {
		case r.topic.Format != record.JSONL:
			if !r.Empty() {
				return true
			}
		case r.checked && ended || gjson.ValidBytes(line):
			if r.topic.Capture && !r.decodeCaptured() {
				continue
			}
			if r.keys == nil {
				r.keys = keysOf(r.message.Value)
			}
			return true
		case !r.topic.Capture:
			r.err = r.Pos().Errorf("this line is not JSON")
		case ended: // a last line with no end is where the capture was cut off
			r.err = r.Pos().Errorf("this record is damaged: it is not JSON")
		}
	}
	return false
}

// value returns a field of the current record, valid until the next one. A
// field that is null or absent is empty.
func (r *reader) value(index int) string {
	f := &r.fields[index]
	if r.topic.Format != record.JSONL {
		return table.Borrow(bytes.TrimSpace(r.Field(f.column)))
	}
	if !r.topic.Capture && f.path.key == f.name && f.path.path == f.name {
		if text, found := plainMember(table.Borrow(r.message.Value), f.name); found {
			f.seen = true
			return strings.TrimSpace(text)
		}
	}
	value := f.path.find(&r.message)
	f.seen = f.seen || value.Exists()
	return strings.TrimSpace(Text(value))
}

// time returns the time of the current record. If it has none, the reader stops.
func (r *reader) time(index int) Time {
	if r.topic.Capture && r.fields[index].name == TimeField {
		r.fields[index].seen = true
		return r.message.Time
	}
	text := r.value(index)
	t, err := ParseTime(text, r.topic.Dates)
	switch {
	case text == "" && !r.fields[index].seen:
		r.err = r.unknown(r.fields[index], r.keys)
	case text == "":
		r.err = r.Pos().Errorf("this record has no time in %q", r.fields[index].name)
	case err != nil:
		r.err = r.Pos().Errorf("%w", err)
	case !r.timed && r.topic.Format != record.JSONL && r.topic.Dates != table.Seconds && t.mayBeDayNumber():
		r.err = r.Pos().Errorf("%q may be seconds or a spreadsheet's number of a day; give the data dates: %s, or save the column in a date format", text, table.Seconds)
	}
	r.timed = true
	return t
}

// Err returns what stopped the reader before the end.
func (r *reader) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.Reader.Err()
}

// checkKeys reads JSON records until it has seen every field.
func (r *reader) checkKeys() error {
	for r.topic.Format == record.JSONL && slices.ContainsFunc(r.fields, func(f field) bool { return !f.seen }) && r.next() {
		for i := range r.fields {
			r.value(i)
		}
	}
	if r.topic.Format != record.JSONL || len(r.fields) == 0 {
		return nil
	}
	return cmp.Or(r.Err(), r.unseen())
}

// unseen reports a field that no record had.
func (r *reader) unseen() error {
	if i := slices.IndexFunc(r.fields, func(f field) bool { return !f.seen }); i >= 0 && r.keys != nil {
		return r.unknown(r.fields[i], r.keys)
	}
	return nil
}
