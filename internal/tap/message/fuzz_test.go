package message

import (
	"net/http"
	"testing"
)

// A rewrite that changes nothing keeps every byte, and one that changes everything does not fail.
func FuzzRewrite(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.contentType, sample.body)
	}
	f.Fuzz(func(t *testing.T, contentType, body string) {
		m := Message{URL: "/" + body, Header: http.Header{"Content-Type": {contentType}}, Body: body}
		if got := m.Rewrite(func(f Field) Field { return f }); got.Body != m.Body || got.URL != m.URL {
			t.Fatalf("got %q and %q", got.Body, got.URL)
		}
		changed := m.Rewrite(func(f Field) Field { f.Value += `"1`; return f })
		if isJSON(body) && contentType == "text/plain" && !isJSON(changed.Body) {
			t.Fatalf("this is no longer JSON: %s", changed.Body)
		}
	})
}
