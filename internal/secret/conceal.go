package secret

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	shortestLine = 8  // of a value that has several
	shortestRun  = 16 // that gives a value away, wherever in it that is from
)

// A concealer finds what is left of values that have been quoted, split into lines or cut short.
type concealer struct {
	forms []Value
	runs  map[string]string // the name of the value that has each

	whole, pieces *strings.Replacer
}

// No character of a marker needs escaping in a URL, a header or JSON.
func marker(name string) string { return "~env." + name + "~" }

func part(name string) string { return marker(name + ".part") }

func newConcealer(values []Value) *concealer {
	c := &concealer{runs: map[string]string{}}
	var whole, pieces []Value
	for _, value := range values {
		if value.Name == "" {
			continue
		}
		for _, form := range formsOf(value.Text) {
			c.forms, whole = append(c.forms, Value{value.Name, form}), append(whole, Value{marker(value.Name), form})
			c.noteRuns(value.Name, form)
		}
		// In a longer text, base64 may start at any of three bytes.
		for shift := range 3 {
			c.noteRuns(value.Name, base64.RawStdEncoding.EncodeToString([]byte(value.Text[shift:])))
		}
		for _, piece := range piecesOf(value.Text) {
			pieces = append(pieces, Value{part(value.Name), piece})
		}
	}
	c.whole, c.pieces = replacerOf(whole), replacerOf(pieces)
	return c
}

// replacerOf replaces each text with its name, the longest first.
func replacerOf(replacements []Value) *strings.Replacer {
	slices.SortStableFunc(replacements, func(a, b Value) int { return len(b.Text) - len(a.Text) })
	var pairs []string
	for _, r := range replacements {
		if len(r.Text) >= Shortest {
			pairs = append(pairs, r.Text, r.Name)
		}
	}
	return strings.NewReplacer(pairs...)
}

// formsOf adds the spellings of programs, databases and reports to those of requests.
func formsOf(text string) (forms []string) {
	for _, spelling := range spellings(text) {
		forms = append(forms, spelling.Text)
	}
	text = strings.TrimSpace(text)
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	forms = append(forms, text, unquoted(strconv.Quote(text)), unquoted(strconv.QuoteToASCII(text)), html.EscapeString(text), hex.EncodeToString([]byte(text)),
		strings.ReplaceAll(text, `"`, `""`), strings.ReplaceAll(text, `'`, `''`), strings.ReplaceAll(text, `'`, `'\''`))
	return slices.Compact(slices.Sorted(slices.Values(forms)))
}

// piecesOf returns what may be shown apart from the rest: each line of a key, or the password in a URL.
func piecesOf(text string) (pieces []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine && line != strings.TrimSpace(text) {
			pieces = append(pieces, line)
		}
	}
	if address, err := url.Parse(text); err == nil {
		if password, _ := address.User.Password(); len(password) >= shortestFound && password != address.Scheme {
			pieces = append(pieces, password)
		}
	}
	return pieces
}

func (c *concealer) noteRuns(name, form string) {
	const fewest = 5 // different bytes; padding and rows of zeros are everywhere
	for i := 0; i+shortestRun <= len(form); i++ {
		if run := form[i : i+shortestRun]; len(slices.Compact(slices.Sorted(slices.Values([]byte(run))))) >= fewest {
			c.runs[run] = name
		}
	}
}

func (c *concealer) hideRuns(text string) string {
	var out strings.Builder
	done := 0
	for i := 0; len(c.runs) > 0 && i+shortestRun <= len(text); i++ {
		if name, found := c.runs[text[i:i+shortestRun]]; found {
			if done == 0 || i > done {
				out.WriteString(text[done:i] + part(name))
			}
			done = i + shortestRun
		}
	}
	return out.String() + text[done:]
}

// Where Seatrial cuts text short, it leaves this.
var cutPattern = regexp.MustCompile(`…"?|\\u2026`)

// hideAtCuts hides the start of a value before a cut, and its end after one.
func (c *concealer) hideAtCuts(text string) string {
	cuts, pieces := cutPattern.FindAllString(text, -1), cutPattern.Split(text, -1)
	for i, cut := range cuts {
		for n := shortestRun; n >= Shortest; n-- {
			for _, form := range c.forms {
				if len(form.Text) < n {
					continue
				}
				if rest, found := strings.CutSuffix(pieces[i], form.Text[:n]); found {
					pieces[i] = rest + part(form.Name)
				}
				if rest, found := strings.CutPrefix(pieces[i+1], form.Text[len(form.Text)-n:]); found {
					pieces[i+1] = part(form.Name) + rest
				}
			}
		}
		pieces[i] += cut
	}
	return strings.Join(pieces, "")
}

// Conceal is like [Set.Hide], but also hides other spellings and parts of the values, and so cannot be undone.
func (s *Set) Conceal(text string) string {
	if s == nil {
		return text
	}
	c := s.concealer()
	return c.hideAtCuts(c.pieces.Replace(c.hideRuns(c.whole.Replace(s.Hide(text)))))
}
