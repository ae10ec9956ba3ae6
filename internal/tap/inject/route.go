package inject

import (
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/tap"
)

// route is a pattern of calls. The zero one fits all.
type route struct {
	pattern  *regexp.Regexp
	hasQuery bool
}

var wildcard = regexp.MustCompile(`\\\*|\\\{\w+\\\}`)

func newRoute(text string) route {
	if text == "" {
		return route{}
	}
	pattern := regexp.QuoteMeta(strings.Join(strings.Fields(strings.ToValidUTF8(text, "*")), " "))
	// In a path, a * is a part of one segment, unless it is doubled or comes last.
	inPath := strings.ReplaceAll(wildcard.ReplaceAllString(strings.ReplaceAll(pattern, `\*\*`, "\x00"), `[^/]*`), "\x00", ".*")
	if strings.HasSuffix(text, "/*") {
		inPath += ".*"
	}
	if !pathPattern.MatchString(text) {
		inPath = "(?i)" + wildcard.ReplaceAllString(pattern, ".*")
	}
	return route{regexp.MustCompile(`(?s)^(?:\S+ )?(?:` + inPath + ")$"), strings.Contains(text, "?")}
}

var pathPattern = regexp.MustCompile(`^(?:[A-Z]+ +)?/[^*]`)

func (r route) fits(call *tap.Call) bool {
	if r.pattern == nil {
		return true
	}
	text := strings.Join(strings.Fields(call.Route()), " ")
	if call.Protocol == tap.HTTP && !r.hasQuery {
		text, _, _ = strings.Cut(text, "?")
	}
	return r.pattern.MatchString(text) || r.pattern.MatchString(strings.TrimSuffix(text, ";"))
}

var (
	// A word with many digits, or a long one that is not all in one case, is most likely new in each run.
	wordPattern    = regexp.MustCompile(`[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}|[A-Za-z0-9]+(?:\.\d+)?`)
	literalPattern = regexp.MustCompile(`(?s)'(?:[^']|'')*'|/\*.*?\*/`)
	numberPattern  = regexp.MustCompile(`\d+`)
)

// RouteOf returns a pattern that fits the call, and the same call in another run.
func RouteOf(call *tap.Call) string {
	const longest = 200
	if call.Protocol == tap.TCP {
		return ""
	}
	text := call.Route()
	if call.Protocol == tap.Postgres {
		text = literalPattern.ReplaceAllString(text, "*")
	} else if method, _, inbox := strings.Cut(text, " _INBOX."); inbox {
		return method + " _INBOX.*"
	}
	text = wordPattern.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), func(word string) string {
		digits := len(strings.Join(numberPattern.FindAllString(word, -1), ""))
		if digits >= 6 || len(word) >= 8 && digits >= 2 && call.Protocol != tap.Postgres {
			return "*"
		}
		return word
	})
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "**"
	}
	return text
}

// ShapeOf is like [RouteOf], but the same for calls that differ only in their numbers or their query.
func ShapeOf(call *tap.Call) string {
	route := RouteOf(call)
	if call.Protocol == tap.HTTP {
		route, _, _ = strings.Cut(route, "?")
	}
	return numberPattern.ReplaceAllString(route, "*")
}
