package recording

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/tap/message"
)

var (
	// These belong to one connection.
	hopHeaders = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings", "Expect"}

	// These say nothing of what is asked for, and are not saved.
	incidentalHeaders = []string{"Host", "Content-Length", "User-Agent", "Accept-Encoding", "Date", "Traceparent", "Tracestate", "Baggage", "B3", "Sentry-Trace",
		"X-Amz-Date", "X-Amzn-Trace-Id", "X-Amz-User-Agent", "X-Cloud-Trace-Context", "X-Goog-Api-Client", "Grpc-Timeout", "Grpc-Accept-Encoding"}
	incidentalPrefixes = []string{"Sec-", "X-B3-", "X-Datadog-", "Amz-Sdk-", "X-Stainless-"}

	// These differ in each request, and are saved only so that a response can echo them.
	idHeaders = []string{"header.x-request-id", "header.request-id", "header.x-correlation-id", "header.idempotency-key"}

	// These change the answer, so a request matches only if it has just those that were recorded.
	strictHeaders = []string{"Range", "If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since", "If-Range"}
)

// savedHeaders returns the headers of a request that count.
func savedHeaders(header http.Header) http.Header {
	saved := http.Header{}
	for name, values := range header {
		anything := (name == "Accept" || name == "Accept-Language") && len(values) == 1 && strings.HasPrefix(values[0], "*")
		if !anything && !slices.Contains(hopHeaders, name) && !slices.Contains(incidentalHeaders, name) &&
			!slices.ContainsFunc(incidentalPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			saved[name] = values
		}
	}
	return saved
}

func (r *Rules) isMasked(path string) bool {
	return r.Mask.Has(path) || slices.Contains(idHeaders, path)
}

// The port of a service, as in a callback's URL, is another with a tap before it or with no seal.
const loopback = "127.0.0.1:"

var loopbackPort = regexp.MustCompile(regexp.QuoteMeta(loopback) + `\d+`)

// view is what counts in a request. Each part is in the order of its paths.
type view struct {
	method  string
	content []message.Field // of the URL and the body
	headers []message.Field
	masked  []message.Field
}

// view takes the secrets that earlier requests had, and adds this one's.
func (r *redactor) view(request message.Message) view {
	r.learn(request)
	v := view{method: request.Method}
	for _, f := range r.message(request).Fields() {
		switch {
		case r.isMasked(f.Path):
			v.masked = append(v.masked, f)
			continue
		case r.isSecret(f):
			f.Value, f.Literal = secret.Redacted, false
		case f.Path == "header.content-type":
			f.Value = message.MediaType(request.Header)
		case strings.Contains(f.Value, loopback):
			v.masked = append(v.masked, f)
			f.Value = loopbackPort.ReplaceAllString(f.Value, loopback+"PORT")
		}
		if strings.HasPrefix(f.Path, "header.") {
			v.headers = append(v.headers, f)
		} else {
			v.content = append(v.content, f)
		}
	}
	// How many cookies and tokens there are is a secret too.
	v.headers = slices.Compact(v.headers)
	return v
}

type key [sha256.Size]byte

func digest(method string, fields []message.Field) key {
	text := []byte(method)
	for _, f := range fields {
		text = fmt.Appendf(text, " %d:%s %t %d:%s", len(f.Path), f.Path, f.Literal, len(f.Value), f.Value)
	}
	return sha256.Sum256(text)
}

func (v view) key() key { return digest(v.method, v.content) }

// headerDifferences leaves out a header that only the request has, unless it is strict.
func headerDifferences(recorded, got []message.Field) []message.Difference {
	return slices.DeleteFunc(message.Differences(recorded, got), func(d message.Difference) bool {
		return d.Want == nil && !slices.Contains(strictHeaders, http.CanonicalHeaderKey(d.Got.Name)) &&
			!slices.ContainsFunc(recorded, func(f message.Field) bool { return f.Path == d.Path })
	})
}

// differences lists where a request is not the recorded one, but for its method.
func (v view) differences(got view) []message.Difference {
	return append(message.Differences(v.content, got.content), headerDifferences(v.headers, got.headers)...)
}

// hasHeaders is a quick way to be sure that the headers match, which they may also do if it reports false.
func hasHeaders(recorded []message.Field, got http.Header) bool {
	strict := 0
	for _, f := range recorded {
		name := http.CanonicalHeaderKey(f.Name)
		if values := got[name]; len(values) != 1 || values[0] == "" || values[0] != f.Value && f.Value != secret.Redacted {
			return false
		} else if slices.Contains(strictHeaders, name) {
			strict++
		}
	}
	for name := range got {
		if (strings.HasPrefix(name, "If-") || name == "Range") && slices.Contains(strictHeaders, name) {
			strict--
		}
	}
	return strict == 0
}

// echoes maps the masked values of recorded requests to those of the requests that matched them.
type echoes map[string]string

// A shorter value is echoed only where it is a whole field, and only in its own response.
const shortestEcho = 6

func (e echoes) add(recorded, got []message.Field) {
	for _, d := range message.Differences(recorded, got) {
		if d.Want != nil && d.Got != nil && d.Want.Value != "" && !secret.IsHidden(d.Want.Value) {
			e[d.Want.Value] = d.Got.Value
		}
	}
}

func (e echoes) apply(m message.Message) message.Message {
	var pairs []string
	for _, old := range slices.SortedFunc(maps.Keys(e), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		if len(old) >= shortestEcho {
			pairs = append(pairs, old, e[old])
		}
	}
	replacer := strings.NewReplacer(pairs...)
	return m.Rewrite(func(f message.Field) message.Field {
		if whole, ok := e[f.Value]; ok && f.Path != "trailer.grpc-status" && f.Path != "header.content-length" {
			f.Value = whole
		} else if !f.Literal {
			f.Value = replacer.Replace(f.Value)
		}
		return f
	})
}
