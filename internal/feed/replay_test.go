package feed

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/record"
)

type fataler interface{ Fatal(...any) }

func check(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func readAll(t fataler, topics []Topic) (messages []Message) {
	s, err := OpenStream(topics)
	check(t, err)
	defer s.Close()
	for s.Next() {
		messages = append(messages, s.Message().Clone())
	}
	check(t, s.Err())
	return messages
}

func anyBytes() *rapid.Generator[[]byte] {
	return rapid.OneOf(
		rapid.SampledFrom([][]byte{nil, {}, []byte("null"), []byte(`{"a": 1.10}`), []byte(" {}"), []byte("{\n}"), []byte("[\"\xff\"]"), []byte(`{"base64":"AA=="}`), []byte(`{"a":1},"x":{}`)}),
		rapid.SliceOf(rapid.Byte()),
		rapid.Map(rapid.String(), func(text string) []byte { return append([]byte{}, text...) }),
	)
}

func TestCaptureKeepsEveryByteUpToACut(t *testing.T) {
	root := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		check(t, err)
		w, err := CreateCapture(dir)
		check(t, err)
		var want []Message
		for i := range rapid.IntRange(1, 8).Draw(t, "messages") {
			m := Message{Time: Time(i), Topic: rapid.SampledFrom([]string{"a/b", "a_b", "../a", ".off"}).Draw(t, "topic"), Key: anyBytes().Draw(t, "key"), Value: anyBytes().Draw(t, "value")}
			for range rapid.IntRange(0, 2).Draw(t, "headers") {
				m.Headers = append(m.Headers, Header{string(anyBytes().Draw(t, "name")), anyBytes().Draw(t, "header")})
			}
			check(t, w.Write(&m))
			want = append(want, m)
		}
		check(t, w.Close(0))
		topics, err := OpenCapture(dir, Topic{})
		check(t, err)
		if got := readAll(t, topics); !reflect.DeepEqual(got, want) || Notices(topics) != nil {
			t.Fatalf("wrote %+v, read %+v, with the notices %q", want, got, Notices(topics))
		}

		cut := topics[0]
		text, err := os.ReadFile(cut.Path)
		check(t, err)
		kept := rapid.IntRange(0, len(text)-2).Draw(t, "kept")
		check(t, os.WriteFile(cut.Path, text[:kept], 0o600))
		whole := max(bytes.Count(text[:kept+1], []byte("\n"))-1, 0)
		want = slices.DeleteFunc(want, func(m Message) bool {
			if m.Topic == cut.Name {
				whole--
			}
			return m.Topic == cut.Name && whole < 0
		})
		if topics, err = OpenCapture(dir, Topic{}); err != nil && kept < bytes.IndexByte(text, '\n') {
			t.Fatal("a file that was cut off in its header hides the others: ", err)
		}
		if got := readAll(t, topics); len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) || len(Notices(topics)) != 1 {
			t.Fatalf("want %+v, read %+v, with the notices %q", want, got, Notices(topics))
		}
	})
}

func writeTopic(t fataler, dir, name string, times []int) Topic {
	var text []byte
	for i, at := range times {
		text = fmt.Appendf(text, `{"at":%d,"n":%d}`+"\n", 1_700_000_000_000+at, i)
	}
	path := filepath.Join(dir, name)
	check(t, os.WriteFile(path, text, 0o600))
	return Topic{Name: name, Path: path, Format: record.JSONL, Time: "at"}
}

func TestMergeIsAStableSortOfTimesThatNeverStepBack(t *testing.T) {
	dir := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		var topics []Topic
		var want []Message
		for i := range rapid.IntRange(1, 4).Draw(t, "topics") {
			times := rapid.SliceOfN(rapid.IntRange(0, 9), 1, 8).Draw(t, "times")
			topics = append(topics, writeTopic(t, dir, fmt.Sprint(i), times))
			for n, at := range times {
				value := fmt.Appendf(nil, `{"at":%d,"n":%d}`, 1_700_000_000_000+at, n)
				want = append(want, Message{Time: Time(1_700_000_000_000+slices.Max(times[:n+1])) * 1e6, Topic: fmt.Sprint(i), Value: value})
			}
		}
		slices.SortStableFunc(want, func(a, b Message) int { return cmp.Compare(a.Time, b.Time) })
		if got := readAll(t, topics); !reflect.DeepEqual(got, want) {
			t.Fatalf("want %+v, got %+v", want, got)
		}
	})
}

// stallingSink takes its time over one message.
type stallingSink struct {
	stall, held time.Duration
	blames      bool // the receiver
	dues, sent  []time.Time
	lags        []time.Duration
}

func (s *stallingSink) Send(_ *Message, due time.Time) error {
	if s.dues, s.sent = append(s.dues, due), append(s.sent, time.Now()); len(s.dues) == 2 {
		if time.Sleep(s.stall); s.blames {
			s.held = time.Hour
		}
	}
	return nil
}

func (s *stallingSink) Flush() error               { return nil }
func (s *stallingSink) Finish() (time.Time, error) { return time.Now(), nil }
func (s *stallingSink) Held() time.Duration        { return s.held }
func (s *stallingSink) Began(time.Time, Survey)    {}

func (s *stallingSink) Sending(_ *Message, _ time.Time, lag time.Duration) error {
	s.lags = append(s.lags, lag)
	return nil
}

func TestAStallMovesNoDeadlineAndIsBlamedOnItsCause(t *testing.T) {
	times := []int{0, 30, 60, 90, 300}
	topic := writeTopic(t, t.TempDir(), "a", times)
	for _, blames := range []bool{false, true} {
		s, err := OpenStream([]Topic{topic})
		check(t, err)
		sink := &stallingSink{stall: 50 * time.Millisecond, blames: blames}
		_, err = Replay{Speed: 3, Watcher: sink}.Play(t.Context(), s, Survey{First: 1_700_000_000e9, Last: 1_700_000_000e9 + 300e6}, sink)
		s.Close()
		check(t, err)
		for i, at := range times {
			if offset := sink.dues[i].Sub(sink.dues[0]); offset != time.Duration(at/3)*time.Millisecond || sink.sent[i].Before(sink.dues[i]) {
				t.Errorf("message %d was due at %s, and went %s after that", i, offset, sink.sent[i].Sub(sink.dues[i]))
			}
		}
		if lag := sink.lags[2]; blames && lag != 0 || !blames && lag < 40*time.Millisecond {
			t.Errorf("with the receiver to blame (%t), our own lag was %s", blames, lag)
		}
	}
}
