package depict

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	ink  = "#1f2328"
	grey = "#9aa0a6"
	red  = "#c62828"

	dashed    = ` stroke-dasharray="4 3"`
	bold      = ` stroke-width="2"`
	arrowhead = ` marker-end="url(#head)"`

	margin = 16
)

// canvas is an SVG picture that grows to hold what is drawn on it.
type canvas struct {
	body          strings.Builder
	width, height int
}

// textWidth is a little more than a monospace font of 12 pixels needs.
func textWidth(text string) int { return uniseg.StringWidth(text) * 15 / 2 }

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}

func (c *canvas) reach(x, y int) { c.width, c.height = max(c.width, x), max(c.height, y) }

// text writes a line that is centred on y, and either starts at x or has its middle there.
func (c *canvas) text(x, y int, anchor, colour, text string) {
	fmt.Fprintf(&c.body, `<text x="%d" y="%d" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y+4, anchor, colour, escape(text))
	if anchor == "middle" {
		x -= textWidth(text) / 2
	}
	c.reach(x+textWidth(text), y)
}

func (c *canvas) path(data, colour, style string) {
	fmt.Fprintf(&c.body, `<path d="%s" fill="none" stroke="%s"%s/>`+"\n", data, colour, style)
}

func (c *canvas) line(x1, y1, x2, y2 int, colour, style string) {
	c.path(fmt.Sprintf("M%d %dL%d %d", x1, y1, x2, y2), colour, style)
	c.reach(max(x1, x2), max(y1, y2))
}

func (c *canvas) box(x, y, width, height, radius int, fill, style string) {
	fmt.Fprintf(&c.body, `<rect x="%d" y="%d" width="%d" height="%d" rx="%d" fill="%s" stroke="%s"%s/>`+"\n", x, y, width, height, radius, fill, ink, style)
	c.reach(x+width, y+height)
}

func (c *canvas) document(title string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="monospace" font-size="12">
<title>%s</title>
<defs><marker id="head" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto"><path d="M0 0L8 4L0 8z" fill="%s"/></marker></defs>
<rect width="%[1]d" height="%[2]d" fill="white"/>
%[5]s</svg>
`, c.width+margin, c.height+margin, escape(title), ink, c.body.String())
}
