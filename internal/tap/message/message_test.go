package message

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

var samples = []struct{ contentType, body, fields string }{
	{"text/plain", ` {"a": [1.0, "old", {}], "b.c": null} `, `$.a[0]: 1.0, $.a[1]: "old", $.a[2]: {}, $["b.c"]: null`},
	{"application/x-www-form-urlencoded", "b=%6fld&a=x+y&b", `form.a: "x y", form.b: "old", form.b: ""`},
	{"multipart/form-data; boundary=X", "--X\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.json\"\r\n\r\n{\"k\":\"old\"}\r\n--X--\r\n", `form.f.filename: "a.json", form.f.k: "old"`},
	{"application/grpc", "\x00\x00\x00\x00\x0b\x08\x07\x12\x07\x08\x01\x12\x03old", `message[0].1: 7, message[0].2.1: 1, message[0].2.2: "old"`},
	{"application/gzip", Compress("gzip", `["old"]`), `$[0]: "old"`},
	{"image/png", "old", `body: "old"`},
}

func bodyFields(m Message) string {
	var lines []string
	for _, f := range m.Fields() {
		if !strings.HasPrefix(f.Path, "header.") {
			lines = append(lines, f.String())
		}
	}
	return strings.Join(lines, ", ")
}

func TestEachKindOfBodyIsRewrittenInPlace(t *testing.T) {
	for _, sample := range samples {
		m := Message{Header: http.Header{"Content-Type": {sample.contentType}}, Body: sample.body}
		if got := bodyFields(m); got != sample.fields {
			t.Errorf("want %s, got %s", sample.fields, got)
		}
		changed := m.Rewrite(func(f Field) Field {
			if f.Value == "old" {
				f.Value = `"a&new=one`
			}
			return f
		})
		if want := strings.Replace(sample.fields, `"old"`, `"\"a&new=one"`, 1); bodyFields(changed) != want {
			t.Errorf("want %s, got %s", want, bodyFields(changed))
		}
	}
}

func TestARewriteThatChangesNothingKeepsEveryByte(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		sample := rapid.SampledFrom(samples).Draw(t, "sample")
		body := []byte(sample.body)
		at := rapid.IntRange(0, len(body)-1).Draw(t, "at")
		body = slices.Replace(body, at, at+rapid.IntRange(0, 1).Draw(t, "cut"), rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(t, "damage")...)
		m := Message{URL: "/" + string(body), Header: http.Header{"Content-Type": {sample.contentType}}, Body: string(body)}
		if got := m.Rewrite(func(f Field) Field { return f }); got.Body != m.Body || got.URL != m.URL {
			t.Fatalf("%q became %q and %q", m.Body, got.Body, got.URL)
		}
	})
}
