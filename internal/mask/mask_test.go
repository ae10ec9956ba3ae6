package mask

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/property"
)

const key = "sixteen characters"

func masker(t interface{ Fatal(...any) }, rules ...string) *Masker {
	m, err := New([]byte(key), rules)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestRules(t *testing.T) {
	m := masker(t)
	stand := strings.NewReplacer("ADA", m.standIn("ada", false), "N42", m.standIn("42", true))
	form := []feed.Header{{Name: "Content-Type", Value: []byte("application/x-www-form-urlencoded")}}
	for _, c := range []struct {
		rule, value, want string
		headers           []feed.Header
	}{
		{rule: "user", value: ` { "User" : "ada", "a":[{"us\u0065r":42},1.10], "user":null} `, want: ` { "User" : "ADA", "a":[{"us\u0065r":N42},1.10], "user":null} `},
		{rule: "user", value: `{"user":{"name":"\u0061da","ids":["42",42]}}`, want: `{"user":{"name":"ADA","ids":["N42",N42]}}`},
		{rule: "user", value: `{"body":"{\"user\":\"ada\"}"}`, want: `{"body":"{\"user\":\"ADA\"}"}`},
		{rule: "$.a[*].id", value: `{"id":42,"a":[{"id":42}]}`, want: `{"id":42,"a":[{"id":N42}]}`},
		{rule: "other=user", value: "user ada", want: "user ada"},
		{rule: "user", value: "n=%31&user=%61da", want: "n=%31&user=ADA", headers: form},
		{rule: `/by (\w+)/`, value: "sent by ada\n", want: "sent by ADA\n"},
		{rule: `/ada|42/`, value: `{"ada":"for \u0061da","n":42}`, want: `{"ADA":"for ADA","n":N42}`},
		{rule: "$value", value: "ada", want: "ADA"},
		{rule: "user", value: `{"user":"ada"`},
		{rule: "user", value: `user ada`},
		{rule: "/ada/", value: "packed", headers: []feed.Header{{Name: "Content-Encoding", Value: []byte("gzip")}}},
	} {
		message := feed.Message{Topic: "t", Value: []byte(c.value), Headers: c.headers}
		err := masker(t, c.rule).Apply(&message)
		if want := stand.Replace(c.want); want == "" && !errors.Is(err, ErrOpaque) || want != "" && (err != nil || string(message.Value) != want) {
			t.Errorf("%s in %s: want %q, got %q and %v", c.rule, c.value, want, message.Value, err)
		}
	}
}

func TestOneValueHasOneStandInEverywhere(t *testing.T) {
	m := masker(t, "account", "nowhere")
	message := feed.Message{Key: []byte("42"), Value: []byte(`{"account":42}`), Headers: []feed.Header{
		{Name: "Owner", Value: []byte("42")}, {Name: feed.Path, Value: []byte("/a?account=42&b=c")},
	}}
	if err := m.Apply(&message); err != nil {
		t.Fatal(err)
	}
	// Stand-ins are stored in captures, so they may never change.
	want := strings.ReplaceAll(`N {"account":N} [{Owner N} {:path /a?account=N&b=c}] [nowhere]`, "N", "2664512663348871")
	if got := fmt.Sprintf("%s %s %s %s", message.Key, message.Value, message.Headers, m.Unused()); got != want {
		t.Errorf("want %s, got %s", want, got)
	}
	if other, _ := New([]byte(key+"!"), nil); other.standIn("42", true) == string(message.Key) {
		t.Error("another key gives the same stand-in")
	}
}

func TestNoSecretIsLeftInAnyDocument(t *testing.T) {
	var document func(t *rapid.T, depth int, within bool) string
	document = func(t *rapid.T, depth int, within bool) string {
		space := rapid.SampledFrom([]string{"", " ", "\n\t"}).Draw(t, "space")
		var items []string
		isObject := rapid.Bool().Draw(t, "object")
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			name, item := "", rapid.SampledFrom([]string{`"kept"`, "1.10", "true", "null", `"\"}"`}).Draw(t, "scalar")
			if isObject {
				name = rapid.SampledFrom([]string{`"id":`, `"other" : `}).Draw(t, "name")
			}
			if hidden := within || name == `"id":`; depth > 0 && rapid.Bool().Draw(t, "nested") {
				item = document(t, depth-1, hidden)
			} else if hidden {
				item = `"secret"`
			}
			items = append(items, space+name+item+space)
		}
		if isObject {
			return space + "{" + strings.Join(items, ",") + "}"
		}
		return space + "[" + strings.Join(items, ",") + "]"
	}
	property.Check(t, func(t *rapid.T) {
		text, m := document(t, 3, false), masker(t, "id")
		message := feed.Message{Value: []byte(text)}
		err := m.Apply(&message)
		if want := strings.ReplaceAll(text, "secret", m.standIn("secret", false)); err != nil || string(message.Value) != want || !json.Valid(message.Value) {
			t.Fatalf("want %s, got %s and %v", want, message.Value, err)
		}
	})
}
