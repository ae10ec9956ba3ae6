package recording

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/property"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// awkward is text that YAML would take for something else.
var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{"a", " ", "\n", "\r\n", "\t", "---", "...", ": ", "#", "'", `"`, "\\", "null", "007", "~", "\xff", "\x00", "é", "\u2028", "\uFEFF", "|", "- ", "<<", "end: true",
		`{"a":[1,{"b":"` + strings.Repeat("c", 80) + `"}]}`}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "pieces"), "")
})

func drawFile(t *rapid.T) *File {
	s := &Section{Recorded: time.Unix(1e9, 0).UTC(), Test: awkward.Draw(t, "test"), Boot: rapid.Bool().Draw(t, "boot")}
	for range rapid.IntRange(1, 3).Draw(t, "exchanges") {
		e := &Exchange{
			Request:  message.Message{Method: "POST", URL: "/" + awkward.Draw(t, "url"), Body: awkward.Draw(t, "request")},
			Response: message.Message{Status: 200, Header: http.Header{"X-A": rapid.SliceOfN(awkward, 1, 2).Draw(t, "header")}, Body: awkward.Draw(t, "response")},
		}
		if at := rapid.IntRange(-9, len(e.Response.Body)).Draw(t, "pause"); at >= 0 {
			e.Pauses = []Pause{{At: at, For: time.Second}}
		}
		s.Exchanges = append(s.Exchanges, e)
	}
	return &File{Path: "r.yaml", Sections: []*Section{s}}
}

func encoded(t rapid.TB, f *File) []byte {
	var text bytes.Buffer
	if err := f.encode(&text); err != nil {
		t.Fatal(err)
	}
	return text.Bytes()
}

func TestAFileReadsBackAsItWas(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		f := drawFile(t)
		text := encoded(t, f)
		if rapid.Bool().Draw(t, "saved on Windows") {
			text = append([]byte("\uFEFF"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		}
		got, err := parse(f.Path, text)
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		for _, e := range got.Sections[0].Exchanges {
			e.Line = 0
		}
		if !reflect.DeepEqual(got, f) {
			t.Fatalf("it has changed:\n%s\n%s", text, encoded(t, got))
		}
	})
}

func TestACutFileNamesItsLine(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		text := encoded(t, drawFile(t))
		text = text[:rapid.IntRange(0, len(text)-len("rue\n")-1).Draw(t, "cut")]
		_, err := parse("r.yaml", text)
		if fault, ok := errors.AsType[*diag.Error](err); !ok || fault.Pos.Line < 1 || fault.Pos.Line > bytes.Count(text, []byte("\n"))+2 {
			t.Fatalf("got %v from\n%s", err, text)
		}
	})
}

func TestALargeFileKeepsItsOrderAndLines(t *testing.T) {
	const exchanges = 20_000
	text := []byte("format: 1\n---\nrecorded: 2024-05-17\n---\n")
	for i := range exchanges {
		text = fmt.Appendf(text, "request: {method: GET, url: /%d}\nresponse: {status: 200, body: %0100d}\n---\n", i, i)
	}
	f, err := parse("r.yaml", append(text, "end: true"...))
	if err != nil || len(f.Sections[0].Exchanges) != exchanges {
		t.Fatal(err)
	}
	for i, e := range f.Sections[0].Exchanges {
		if e.Request.URL != fmt.Sprint("/", i) || e.Line != 5+3*i {
			t.Fatalf("exchange %d is %s, on line %d", i, e.Request.URL, e.Line)
		}
	}
}

func TestRedactingKeepsPausesBetweenLines(t *testing.T) {
	first := `data: {"token": "a-long-secret-value-indeed"}` + "\n\n"
	s := &Section{Exchanges: []*Exchange{{Response: message.Message{Status: 200, Body: first + "data: a-long-secret-value-indeed\n"}, Pauses: []Pause{{At: len(first), For: time.Second}}}}}
	Rules{}.Redact(s)
	if chunks := s.Exchanges[0].chunks(); chunks[0].body != `data: {"token": "REDACTED"}`+"\n\n" || chunks[1].body != "data: REDACTED\n" {
		t.Errorf("got %+v", chunks)
	}
}
