package secret

import (
	"strings"
	"testing"
)

func TestScrub(t *testing.T) {
	const value = "s3cr3t-Value_0123"
	for _, text := range []string{
		"Authorization: Bearer @", "> cookie: a=b; c=@", "Set-Cookie: sid=@; Path=/", "X-Api-Key: @", "map[Authorization:[Basic @]]", "GET /a?x=1&access_token=@&y=2",
		"client_secret=@", "--password=@", `{"apiKey": "@"}`, `"{\"refresh_token\":\"@\"}"`, "{'password': '@'}", "<a:SessionToken>@</a:SessionToken>",
		"postgres://ada:@@host/db", "sent Bearer @ today", `"https://a/b?x=1\u0026sig=@"`,
	} {
		if got := Scrub(strings.Replace(text, "@", value, 1)); strings.Contains(got, value) || !strings.Contains(got, Redacted) {
			t.Errorf("%s became %s", text, got)
		}
	}
	for _, text := range []string{
		`{"token_type": "bearer", "next_page_token": "abc", "author": "ada", "key": "k"}`, "Idempotency-Key: 123", "the password is wrong", "ada@example.com",
		`headers: {Authorization: "token ${vars.ada}"}`, "curl -d token=$TOKEN", "Authorization: Bearer ~env.TOKEN~", "$.token: want 1, got 2",
	} {
		if got := Scrub(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestASetRestoresTheValueOfToday(t *testing.T) {
	hidden := NewSet([]Value{{"A", "a b/c"}, {"B", "a b/c/d"}, {"C", "1"}}).Hide("1 a b/c/d a+b%2Fc a b/c")
	if got := NewSet([]Value{{"A", "x&yz"}, {"B", "other"}}).Restore(hidden); got != "1 other x%26yz x&yz" {
		t.Errorf("%s became %s", hidden, got)
	}
}
