package feed

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

func TestMembersAreThoseThatGJSONFinds(t *testing.T) {
	var value func(t *rapid.T, depth int) json.RawMessage
	value = func(t *rapid.T, depth int) (text json.RawMessage) {
		inner := rapid.Custom(func(t *rapid.T) json.RawMessage { return value(t, depth-1) })
		tricky := rapid.StringOf(rapid.RuneFrom([]rune(`a"\\{}[],: `)))
		switch kind := rapid.IntRange(0, 1+2*min(depth, 1)).Draw(t, "kind"); kind {
		case 0:
			text = json.RawMessage(rapid.SampledFrom([]string{"-1.5e3", "12", "null", "true"}).Draw(t, "scalar"))
		case 1:
			text, _ = json.Marshal(tricky.Draw(t, "text"))
		case 2:
			text, _ = json.Marshal(rapid.SliceOfN(inner, 0, 3).Draw(t, "list"))
		default:
			text, _ = json.MarshalIndent(rapid.MapOfN(tricky, inner, 0, 4).Draw(t, "object"), "", rapid.SampledFrom([]string{"", " "}).Draw(t, "indent"))
		}
		return text
	}
	property.Check(t, func(t *rapid.T) {
		text := string(value(t, 3))
		m := members{text: text}
		if document := gjson.Parse(text); document.IsObject() {
			for name, want := range document.ForEach {
				if !m.next() || `"`+m.name+`"` != name.Raw || m.value != want.Raw {
					t.Fatalf("in %s, want %s: %s, got %+v", text, name.Raw, want.Raw, m)
				}
			}
		}
		if m.next() {
			t.Fatalf("in %s, got also %+v", text, m)
		}
	})
}
