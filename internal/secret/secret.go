// Package secret keeps credentials out of what Seatrial writes.
//
// It knows them in two ways. The values of environment variables are known
// outright: a [Set] swaps each for a marker that names it, and can swap it
// back. Others are known by their place, such as an Authorization header or a
// token in a URL, and [Scrub] replaces them for good.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Shortest is the length below which a value is too likely to be a part of something else.
const Shortest = 4

// Value is the value of an environment variable or, with no name, any other secret.
type Value struct{ Name, Text string }

// A Set hides values. A nil one hides none.
type Set struct {
	values        []Value
	hide, restore *strings.Replacer
	concealer     func() *concealer
}

// NewSet returns nil if there is nothing to hide.
func NewSet(values []Value) *Set {
	values = slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return len(v.Text) < Shortest })
	if len(values) == 0 {
		return nil
	}
	// The longest first, as one may hold another.
	slices.SortFunc(values, func(a, b Value) int { return cmp.Or(len(b.Text)-len(a.Text), cmp.Compare(a.Name, b.Name)) })
	s := &Set{values: slices.Compact(values)}
	s.concealer = sync.OnceValue(func() *concealer { return newConcealer(s.values) })
	var hide, restore []string
	for _, value := range s.values {
		for _, spelling := range spellings(value.Text) {
			marker := marker(value.Name + spelling.Name)
			if value.Name == "" {
				hide = append(hide, spelling.Text, Redacted)
			} else {
				hide, restore = append(hide, spelling.Text, marker), append(restore, marker, spelling.Text)
			}
		}
	}
	s.hide, s.restore = strings.NewReplacer(hide...), strings.NewReplacer(restore...)
	return s
}

func spellings(text string) []Value {
	quoted, _ := json.Marshal(text)
	return []Value{
		{"", text},
		{".query", url.QueryEscape(text)},
		{".path", url.PathEscape(text)},
		{".json", string(quoted[1 : len(quoted)-1])},
		{".base64", base64.StdEncoding.EncodeToString([]byte(text))},
	}
}

// Hide replaces each value with its marker.
func (s *Set) Hide(text string) string {
	if s == nil {
		return text
	}
	return s.hide.Replace(text)
}

// Restore replaces each marker with the value that its variable has now.
func (s *Set) Restore(text string) string {
	if s == nil || !strings.Contains(text, "~env.") {
		return text
	}
	return s.restore.Replace(text)
}

// known is every secret that this process has come across.
var known struct {
	sync.Mutex
	set *Set
}

// Note adds values to those that [Clean] hides.
func Note(values ...Value) {
	known.Lock()
	defer known.Unlock()
	if old := known.set.List(); slices.ContainsFunc(values, func(v Value) bool { return !slices.Contains(old, v) }) {
		known.set = NewSet(slices.Concat(old, values))
	}
}

// Known returns the values that have been noted.
func Known() *Set {
	known.Lock()
	defer known.Unlock()
	return known.set
}

// List returns the values that the set hides.
func (s *Set) List() []Value {
	if s == nil {
		return nil
	}
	return s.values
}

// Clean makes text fit for a log or a report.
func Clean(text string) string { return Scrub(Known().Conceal(text)) }
