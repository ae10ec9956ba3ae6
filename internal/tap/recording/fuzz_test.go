package recording

import (
	"bytes"
	"testing"

	"github.com/seatrial/seatrial/internal/property"
)

// A file that can be read can be indexed and searched for secrets, and is saved as it was read.
func FuzzParse(f *testing.F) {
	for _, exchange := range []string{
		"request: {method: GET, url: /a?token=b, headers: {Cookie: [a=b, c]}}\nresponse: {status: 200, compress: gzip, json: '{\"a\": 1}', trailers: {A: b}}",
		"request: {method: POST, url: /, base64: AAAAAAIIBw==, duplex: true, headers: {Content-Type: application/grpc}}\n" +
			"response: {open: true, chunks: [{body: \"password=a\\n\"}, {after: 1s, heard: 1, body: b}]}",
	} {
		f.Add([]byte("format: 1\n---\nrecorded: 2024-05-17\ntest: a\nboot: true\n---\n" + exchange + "\n---\nend: true\n"))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := parse("r.yaml", text)
		if property.Placed(t, err); err != nil {
			return
		}
		NewTape(file, Rules{}).Opening()
		Rules{}.Redact(file.Sections...)
		once := encoded(t, file)
		if file, err = parse("r.yaml", once); err != nil {
			t.Fatalf("%v in\n%s", err, once)
		}
		if twice := encoded(t, file); !bytes.Equal(once, twice) {
			t.Fatalf("%s\nbecame\n%s", once, twice)
		}
	})
}
