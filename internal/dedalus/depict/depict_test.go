package depict

import (
	"encoding/xml"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/dedalus/eval"
	"github.com/seatrial/seatrial/internal/property"
)

const markup = `</text><script>"&amp;\`

type picture struct {
	Texts []string `xml:"text"`
	Boxes []struct {
		X     int `xml:"x,attr"`
		Y     int `xml:"y,attr"`
		Width int `xml:"width,attr"`
	} `xml:"rect"`
}

func TestLineageKeepsItsTextAndItsBoxesApart(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		graph := eval.Graph{Title: markup, Vertices: make([]eval.Vertex, rapid.IntRange(1, 12).Draw(t, "size"))}
		want := []string{markup}
		for v := range graph.Vertices {
			label := markup[:rapid.IntRange(1, len(markup)).Draw(t, "label")]
			graph.Vertices[v] = eval.Vertex{Label: label, Reasons: rapid.SliceOfN(rapid.IntRange(0, len(graph.Vertices)-1), 0, 3).Draw(t, "reasons")}
			want = append(want, label)
		}
		var got picture
		if err := xml.Unmarshal([]byte(LineageSVG(graph)), &got); err != nil || !slices.Equal(got.Texts, want) {
			t.Fatalf("want %q, got %q, %v", want, got.Texts, err)
		}
		boxes := got.Boxes[1:] // after the background
		for i, a := range boxes {
			for _, b := range boxes[:i] {
				if a.X < 0 || a.Y == b.Y && a.X < b.X+b.Width && b.X < a.X+a.Width {
					t.Fatalf("%v is off the page or overlaps %v", a, b)
				}
			}
		}
	})
}

func TestMessagesKeepTheirText(t *testing.T) {
	message := eval.Message{From: "<a>", To: "b", Tick: 1, Tuple: eval.Tuple{Relation: "m", Cells: []string{markup}}, Lost: true}
	svg := MessagesSVG(dedalus.Bounds{Nodes: []string{"<a>", "b"}}, dedalus.Run{Messages: []eval.Message{message}})
	var got picture
	if err := xml.Unmarshal([]byte(svg), &got); err != nil || !slices.Equal(got.Texts, []string{"<a>", "b", "tick 1", "m(" + markup + ") is lost"}) {
		t.Fatalf("got %q, %v", got.Texts, err)
	}
}
