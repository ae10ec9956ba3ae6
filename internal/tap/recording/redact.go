package recording

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/tap/message"
)

// A secret that is found in one place is taken out of all others, unless it is shorter than this.
const shortestLearned = 8

// literalMark keeps the type of a JSON number that held the value of a variable.
const literalMark = "~json~"

// redactor takes the secrets out of messages.
type redactor struct {
	Rules
	learned []string

	// For a whole recording, which may have a new signature in each request:
	known    map[string]bool
	replacer *strings.Replacer
}

func (r *redactor) note(value string) {
	if r.known != nil && !r.known[value] {
		r.known[value], r.learned = true, append(r.learned, value)
	} else if r.known == nil && !slices.Contains(r.learned, value) {
		r.learned = append(r.learned, value)
	}
}

func (r *redactor) withoutLearned(text string) string {
	if r.replacer != nil {
		return r.replacer.Replace(text)
	}
	for _, value := range r.learned {
		text = strings.ReplaceAll(text, value, secret.Redacted)
	}
	return text
}

func (r *Rules) isSecret(f message.Field) bool {
	named := secret.IsName(f.Name) || f.Path == "query.key" || f.Path == "query.code" && len(f.Value) >= 16
	return f.Value != "" && (r.Secrets.Has(f.Path) || named && (!f.Literal || len(f.Value) >= shortestLearned) && !r.Reveal.Has(f.Path))
}

var (
	cookiePattern = regexp.MustCompile(`(?:^|;)[^=;]*=([^;]+)`)
	schemePattern = regexp.MustCompile(`^(?:[A-Za-z][\w-]* +)?(.+)$`)
)

// replace gives each secret in a field to a function, and puts what that returns in its place.
func (r *Rules) replace(f message.Field, with func(string) string) string {
	if !r.isSecret(f) {
		if r.Reveal.Has(f.Path) || f.Literal {
			return f.Value
		}
		return secret.Replace(f.Value, with)
	}
	places := [][]int{{0, 0, 0, len(f.Value)}}
	switch f.Path {
	case "header.cookie":
		places = cookiePattern.FindAllStringSubmatchIndex(f.Value, -1)
	case "header.set-cookie":
		places = cookiePattern.FindAllStringSubmatchIndex(strings.SplitN(f.Value, ";", 2)[0], 1)
	case "header.authorization", "header.proxy-authorization":
		places = schemePattern.FindAllStringSubmatchIndex(f.Value, 1)
	}
	text := f.Value
	for _, m := range slices.Backward(places) {
		if value := text[m[2]:m[3]]; !secret.IsHidden(value) {
			text = text[:m[2]] + with(value) + text[m[3]:]
		}
	}
	return text
}

// Patterns that suit data would break a program's source.
func isCode(m message.Message) bool {
	mediaType := message.MediaType(m.Header)
	return strings.HasSuffix(mediaType, "javascript") || mediaType == "text/css"
}

// learn notes the secrets of a message, to take them out wherever else they are.
func (r *redactor) learn(m message.Message) {
	m.Rewrite(func(f message.Field) message.Field {
		if hidden := f; f.Path != "body" || !isCode(m) {
			hidden.Value = r.Env.Hide(f.Value)
			r.replace(hidden, func(value string) string {
				if len(value) >= shortestLearned {
					r.note(value)
				}
				return value
			})
		}
		return f
	})
}

func (r *redactor) field(f message.Field, code bool) message.Field {
	before := f.Value
	if f.Value = r.Env.Hide(f.Value); f.Path != "body" || !code {
		f.Value = r.replace(f, func(string) string { return secret.Redacted })
	}
	if !r.Reveal.Has(f.Path) {
		f.Value = r.withoutLearned(f.Value)
	}
	switch {
	case !f.Literal || f.Value == before:
	case strings.Contains(f.Value, secret.Redacted) || !strings.HasPrefix(f.Path, "$"):
		f.Value = "0"
	default:
		f.Value, f.Literal = literalMark+f.Value, false
	}
	return f
}

func (r *redactor) message(m message.Message) message.Message {
	code := isCode(m)
	m = m.Rewrite(func(f message.Field) message.Field { return r.field(f, code) })
	// A value may span fields, or be a key.
	if m.URL = r.Env.Hide(m.URL); message.IsText(m.Body) {
		m.Body = r.Env.Hide(m.Body)
	}
	return m
}

// restore gives a response the values that the variables have now.
func (r *Rules) restore(m message.Message) message.Message {
	if r.Env == nil {
		return m
	}
	m = m.Rewrite(func(f message.Field) message.Field {
		if text, literal := strings.CutPrefix(f.Value, literalMark); literal {
			f.Value, f.Literal = text, true
		}
		f.Value = r.Env.Restore(f.Value)
		return f
	})
	if message.IsText(m.Body) {
		m.Body = r.Env.Restore(m.Body)
	}
	return m
}

// Learn returns the secrets that are known by their place in some exchange, from the longest.
func (r Rules) Learn(sections ...*Section) []string {
	redactor := &redactor{Rules: r, known: map[string]bool{}}
	for _, s := range sections {
		for _, e := range s.Exchanges {
			redactor.learn(e.Request)
			redactor.learn(e.Response)
		}
	}
	slices.SortStableFunc(redactor.learned, func(a, b string) int { return len(b) - len(a) })
	return redactor.learned
}

// Redact takes the secrets out of sections that belong together.
func (r Rules) Redact(sections ...*Section) {
	var pairs []string
	for _, value := range r.Learn(sections...) {
		pairs = append(pairs, value, secret.Redacted)
	}
	redactor := &redactor{Rules: r, replacer: strings.NewReplacer(pairs...)}
	for _, s := range sections {
		s.Exchanges = slices.Clone(s.Exchanges)
		for i, e := range s.Exchanges {
			s.Exchanges[i] = e.withResponse(redactor.message)
			s.Exchanges[i].Request = redactor.message(e.Request)
		}
	}
}
