package stress

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// spool holds the results of one output in one run, on disk. Their times are offsets into the feed.
type spool struct {
	source spec.Source
	dir    string
	writer *feed.CaptureWriter
	count  int64
	size   int64 // in memory, roughly
	bare   bool  // its values were CSV, so they have no types
	err    error

	rows    table.Table // of a query, when it last ran
	rowsSum uint64
}

// Where results came from, if an output has several topics.
const topicHeader = ":topic"

func newSpool(scratch string, source spec.Source) (s *spool, err error) {
	s = &spool{source: source}
	if s.dir, err = os.MkdirTemp(scratch, ""); err == nil {
		s.writer, err = feed.CreateCapture(s.dir)
	}
	return s, err
}

func (s *spool) add(m *feed.Message, at feed.Time) {
	if s.source.Columns != nil && string(m.Value) == strings.Join(s.source.Columns, string(s.source.Format.Separator())) {
		return // the header
	}
	decoded, bare := decode(&s.source, m)
	own := feed.Message{Time: at, Topic: "results", Key: decoded.Key, Headers: decoded.Headers, Value: decoded.Value}
	if s.source.Topic != "" && m.Topic != s.source.Topic && m.Topic != s.source.Name {
		own.Headers = append(slices.Clip(own.Headers), feed.Header{Name: topicHeader, Value: []byte(m.Topic)})
	}
	s.count, s.size, s.bare, s.err = s.count+1, s.size+int64(own.Size()+3*len(own.Value)), bare, cmp.Or(s.err, s.writer.Write(&own))
}

// decode returns a message with its fields in JSON, and reports whether they were CSV.
func decode(source *spec.Source, m *feed.Message) (_ *feed.Message, bare bool) {
	own := *m
	if names, _ := m.Row(); names != nil {
		return &feed.Message{Value: m.AppendObject(nil)}, true
	} else if m.Unframed {
		own.Key, own.Value = nil, bytes.TrimRight(m.Value, "\r\n")
	}
	if status, isHTTP := m.Header(feed.Status); isHTTP {
		own.Headers, own.Value = []feed.Header{{Name: feed.Status, Value: status}}, bodyOf(m)
	}
	if source.Format != record.CSV && source.Format != record.TSV {
		return &own, false
	}
	own.Value = feed.AppendRow(nil, source.Columns, record.Split(own.Value, source.Format.Separator()))
	return &own, true
}

// bodyOf leaves a body as it is if it cannot be decompressed.
func bodyOf(response *feed.Message) []byte {
	if name, encoded := response.Header("Content-Encoding"); encoded {
		if body, err := message.Decompress(message.Encoding(http.Header{"Content-Encoding": {string(name)}}), string(response.Value)); err == nil {
			return []byte(body)
		}
	}
	return response.Value
}

var seed = maphash.MakeSeed()

// query reports whether the rows have changed since it last ran.
func (s *spool) query(ctx context.Context, session service.Session) (changed bool, err error) {
	rows, err := session.Query(ctx, s.source.SQL, nil)
	if err != nil {
		return false, err
	}
	var sum uint64
	for line := range bytes.Lines(rows.Encode(record.JSONL)) {
		sum += maphash.Bytes(seed, line)
	}
	changed, s.rows, s.rowsSum, s.count = sum != s.rowsSum, rows, sum, int64(len(rows.Rows))
	return changed, nil
}

// addRows adds those of the last query. They have no time, so no warmup excuses them.
func (s *spool) addRows() {
	s.count = 0
	for line := range bytes.Lines(s.rows.Encode(record.JSONL)) {
		s.add(&feed.Message{Value: bytes.TrimSpace(line)}, feed.Latest)
	}
	s.rows = table.Table{}
}

func (s *spool) close() error { return cmp.Or(s.err, s.writer.Flush()) }

func (s *spool) remove() { _ = os.RemoveAll(s.dir) }

// read calls use for each message in the files, until it returns false.
func read(ctx context.Context, files []feed.Written, use func(*feed.Message) bool) error {
	for _, file := range files {
		stream, err := feed.OpenStream([]feed.Topic{file.Topic})
		if err != nil {
			return err
		}
		for stream.Next() && ctx.Err() == nil && use(stream.Message()) {
			continue
		}
		if stream.Close(); stream.Err() != nil {
			return stream.Err()
		}
	}
	return context.Cause(ctx)
}

// loadCaptured reads a baseline of stored outputs.
func (s *series) loadCaptured(b *baseline) error {
	stored, err := newSpool(s.Scratch, b.Source)
	if err != nil {
		return err
	}
	survey, err := s.Slices.Survey(b.Baseline)
	if err != nil {
		return err
	}
	stream, err := s.Slices.Stream(b.Baseline)
	if err != nil {
		return err
	}
	defer stream.Close()
	// Outputs that were captured with the feed share its clock. Any others start with it.
	origin := s.feed.First
	if survey.First < s.feed.First || survey.First > s.feed.Last {
		origin = survey.First
	}
	for stream.Next() {
		m, at := stream.Message(), feed.Latest
		if b.Baseline.Timed() {
			at = m.Time - origin
		}
		if !b.Baseline.Topics[0].Capture && len(b.Baseline.Topics) == 1 {
			m.Topic = b.Name
		}
		if !m.Unframed || len(bytes.TrimRight(m.Value, "\r\n")) > 0 {
			stored.add(m, at)
		}
	}
	b.runs = []*spool{stored}
	return cmp.Or(stream.Err(), stored.close())
}
