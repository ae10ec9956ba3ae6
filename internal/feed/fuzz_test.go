package feed

import (
	"bytes"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/record"
)

// What can be read of a capture is read the same once it has been written again.
func FuzzCapture(f *testing.F) {
	f.Add(`{"seatrial_capture":1,"topic":"a"}` + "\n" + `{"time":1,"key":"k","headers":[["a",{"base64":"/w=="}]],"json":{"a":["}"]}}` + "\n" + `{"end":true}`)
	f.Add(`{ "value" : null, "time": -5 }` + "\r\n" + `{"time":2,"value":"\u00e9\n"}` + "\n" + `{"time":3,"va`)
	rewrite := func(text string) (written []byte, err error) {
		r := &reader{Reader: record.NewReader(strings.NewReader(text), "a.jsonl", record.JSONL), topic: Topic{Format: record.JSONL, Capture: true}}
		for r.next() {
			written = AppendCaptured(written, &r.message)
		}
		return written, r.err
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := rewrite(text)
		property.Placed(t, err)
		if twice, err := rewrite(string(once)); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s: %v", once, twice, err)
		}
	})
}
