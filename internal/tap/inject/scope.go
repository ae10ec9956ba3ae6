package inject

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// So many requests are followed at once, however long a drill runs.
const followed = 10_000

// scope is the requests that a fault is for, and the traces that they have turned out to be part of.
type scope struct {
	headers  [][2]string
	customer string

	traces, older map[string]bool // nil if it is for all
}

func newScope(f *spec.Fault, resolve spec.Resolver) (s scope) {
	if !f.Follows() {
		return s
	}
	for _, header := range f.Headers {
		s.headers = append(s.headers, [2]string{header.Name, header.Value.Expand(resolve)})
	}
	s.customer, s.traces = f.Customer.Expand(resolve), map[string]bool{}
	return s
}

// follow must see every call, as any may be the one that ties a trace to the scope.
func (s *scope) follow(call *tap.Call) bool {
	if s.traces == nil {
		return true
	}
	traces := tracesOf(call)
	if !s.fits(call) && !slices.ContainsFunc(traces, func(id string) bool { return s.traces[id] || s.older[id] }) {
		return false
	} else if len(s.traces) > followed {
		s.older, s.traces = s.traces, map[string]bool{}
	}
	for _, id := range traces {
		s.traces[id] = true
	}
	return true
}

func (s *scope) fits(call *tap.Call) bool {
	for _, header := range s.headers {
		if !slices.Contains(call.Header.Values(header[0]), header[1]) {
			return false
		}
	}
	return s.headers != nil && s.customer == "" || s.customer != "" && slices.Contains(customersOf(call), s.customer)
}

var customerName = regexp.MustCompile(`(?i)^(?:x-)?customer(?:[-_.]?id)?$`)

func customersOf(call *tap.Call) (customers []string) {
	_, query, _ := strings.Cut(call.Target, "?")
	pairs, _ := url.ParseQuery(query + "&" + strings.NewReplacer(",", "&", " ", "").Replace(strings.Join(call.Header["Baggage"], ",")))
	for _, named := range []map[string][]string{call.Header, pairs} {
		for name, values := range named {
			if customerName.MatchString(name) {
				customers = append(customers, values...)
			}
		}
	}
	return customers
}

var (
	traceHeaders = []string{"Traceparent", "X-B3-Traceid", "B3", "Uber-Trace-Id", "X-Amzn-Trace-Id", "X-Cloud-Trace-Context", "X-Datadog-Trace-Id", "X-Request-Id", "X-Correlation-Id", "X-Trace-Id"}

	// Most of those hold the id of a span too, which changes at each step.
	traceID   = regexp.MustCompile(`^(?:[0-9a-f]{2}-([0-9a-f]{32})-.*|.*Root=([^;]+).*|([0-9a-f]{16,32})[-:/].*|(.+))$`)
	commented = regexp.MustCompile(`traceparent='[0-9a-f]{2}-([0-9a-f]{32})`)
)

func tracesOf(call *tap.Call) (ids []string) {
	for _, name := range traceHeaders {
		if m := traceID.FindStringSubmatch(call.Header.Get(name)); m != nil {
			ids = append(ids, strings.Join(m[1:], ""))
		}
	}
	if m := commented.FindStringSubmatch(call.Target); m != nil {
		ids = append(ids, m[1])
	}
	return ids
}
