package figure

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnyGraphIsLaidOutWithoutOverlaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"a", "b", "a-long-name", "数据库", "e", "f", "g"})
		edges := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *Edge { return &Edge{From: name.Draw(t, "from"), To: name.Draw(t, "to")} }), 1, 20).Draw(t, "edges")
		g, boxes := LayOut(nil, edges), map[string]image.Rectangle{}
		for _, n := range g.Nodes {
			box := image.Rect(n.X, n.Y, n.X+n.Width, n.Y+n.Height)
			for other, taken := range boxes {
				if box.Overlaps(taken) || !box.In(image.Rect(0, 0, g.Width, g.Height)) {
					t.Fatalf("%s is at %v, and %s at %v", n.Name, box, other, taken)
				}
			}
			boxes[n.Name] = box
		}
		for _, e := range edges {
			var start, end image.Point
			words := strings.Fields(e.Path)
			_, _ = fmt.Sscanf(e.Path, "M%d %d", &start.X, &start.Y)
			_, _ = fmt.Sscan(strings.Join(words[len(words)-2:], " "), &end.X, &end.Y)
			if !start.In(boxes[e.From].Inset(-1)) || e.From != e.To && !end.In(boxes[e.To].Inset(-1)) {
				t.Fatalf("%s does not lead from %v to %v", e.Path, boxes[e.From], boxes[e.To])
			}
		}
	})
}
