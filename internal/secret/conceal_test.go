package secret

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestConcealHidesOtherSpellings(t *testing.T) {
	const value, key = `Zq"x'<é`, "-----BEGIN-----\nAbCd0123\nEfGh4567\n"
	set := NewSet([]Value{{"A", value}, {"KEY", key}, {"LINE", "t0ken\n"}, {"URL", "postgres://ada:hunter2@db/app"}, {"LONG", "0a1b2c3d4e5f6g7h8i9j"}})
	for text, want := range map[string]string{
		fmt.Sprintf("%q %+[1]q", value):   `"~env.A~" "~env.A~"`,
		html.EscapeString(value):          "~env.A~",
		hex.EncodeToString([]byte(value)): "~env.A~",
		`"Zq""x'<é" 'Zq"x''<é'`:           `"~env.A~" '~env.A~'`,
		"+ AbCd0123\n+ EfGh4567":          "+ ~env.KEY.part~\n+ ~env.KEY.part~",
		"[t0ken]":                         "[~env.LINE~]",
		"ada with hunter2 in postgres":    "ada with ~env.URL.part~ in postgres",
		`a 0a1b2\u2026 and …"7h8i9j"`:     `a ~env.LONG.part~\u2026 and …"~env.LONG.part~"`,
		"0a1b2 is a word of its own…":     "0a1b2 is a word of its own…",
	} {
		if got := set.Conceal(text); got != want || set.Conceal(got) != got {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		if got := set.Conceal(base64.StdEncoding.EncodeToString([]byte(user + "0a1b2c3d4e5f6g7h8i9j"))); !strings.Contains(got, "~env.LONG.") {
			t.Errorf("after %q, base64 became %s", user, got)
		}
	}
}

func TestConcealHidesWhatACutLeaves(t *testing.T) {
	letters := []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")
	rapid.Check(t, func(t *rapid.T) {
		value := string(rapid.Permutation(letters).Draw(t, "letters")[:rapid.IntRange(Shortest, len(letters)).Draw(t, "length")])
		kept, set := rapid.IntRange(Shortest, len(value)).Draw(t, "kept"), NewSet([]Value{{"x", value}})
		if got := set.Conceal("got " + value[:kept] + "… and …" + value[len(value)-kept:]); strings.ContainsAny(got, string(letters)) {
			t.Fatal(got)
		}
	})
}
