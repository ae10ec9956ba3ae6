package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Redacted stands in the place of a secret.
const Redacted = "REDACTED"

var (
	endings = []string{"token", "secret", "password", "passwd", "passphrase", "authorization", "signature", "credential", "credentials", "assertion",
		"apikey", "accesskey", "privatekey", "secretkey", "authkey", "subscriptionkey", "sessionid", "jwt"}
	names = []string{"auth", "xauth", "pwd", "pass", "sig", "cookie", "setcookie"}

	// These tokens only say where a listing has got to, or tell a repeat from a new request.
	harmless = []string{"page", "pagination", "next", "continuation", "cursor", "idempotency"}
)

// IsName reports whether a header, parameter or key of this name holds a secret.
func IsName(name string) bool {
	name = strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == '.' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	return slices.Contains(names, name) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }) &&
			!slices.ContainsFunc(harmless, func(word string) bool { return strings.Contains(name, word) })
}

// In each, the first group is the name, if there is one, and the second is the value.
var places = []*regexp.Regexp{
	regexp.MustCompile(`(?i)\b(authorization|cookie|x-[\w-]+|[a-z]+-(?:token|key))['"]?: *\[?['"]?((?:(?:basic|bearer|token) +)?[^\s'"\],;]+(?:; *[^\s'"\],;]+)*)`),
	regexp.MustCompile(`(?:^|[?&;\s"'(,]|\\u0026)-*([\w.-]+)=["']?([^\s&"'<>\\;,)]+)`),
	regexp.MustCompile(`"([\w.-]+)"\s*:\s*"((?:[^"\\\n]|\\.)+)"`),
	regexp.MustCompile(`\\"([\w.-]+)\\"\s*:\s*\\"([^"\\\n]+)\\"`),
	regexp.MustCompile(`'([\w.-]+)'\s*:\s*'([^'\n]+)'`),
	regexp.MustCompile(`<(?:\w+:)?(\w+)(?: [^<>]*)?>([^<>\s][^<>]*)</`),
	regexp.MustCompile(`()\bBearer +([\w.~+/=-]{12,})`),
	regexp.MustCompile(`()://[^\s/:@]*:([^\s/@]+)@`),
	regexp.MustCompile(`()\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)`),
}

// Most lines have none of these, and looking for them is far quicker than the patterns.
var hints = []string{"token", "secret", "pass", "pwd", "auth", "sig", "cred", "assert", "key", "session", "jwt", "cookie", "bearer", "@", "eyj"}

// Scrub replaces what looks like a secret in free text.
func Scrub(text string) string { return Replace(text, func(string) string { return Redacted }) }

// Replace is like [Scrub], with a function that is given each secret.
func Replace(text string, replace func(string) string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if lower := strings.ToLower(line); slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			for _, place := range places {
				line = replaceIn(line, place, replace)
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

func replaceIn(line string, place *regexp.Regexp, replace func(string) string) string {
	var out strings.Builder
	done := 0
	for _, m := range place.FindAllStringSubmatchIndex(line, -1) {
		if name, value := line[m[2]:m[3]], line[m[4]:m[5]]; (name == "" || IsName(name)) && !IsHidden(value) {
			out.WriteString(line[done:m[4]] + replace(value))
			done = m[5]
		}
	}
	return out.String() + line[done:]
}

var hiddenPattern = regexp.MustCompile(`^(?:[A-Za-z]+ +)?(?:~env\.[\w.]+~|\$\{[\w. -]+\}?|\$\w+|` + Redacted + `)$`)

// IsHidden reports whether a value is only a marker or a reference, after any scheme such as Bearer.
func IsHidden(value string) bool { return hiddenPattern.MatchString(value) }
