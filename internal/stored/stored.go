// Package stored refuses what a later version of Seatrial has written.
//
// Each format that outlives a run has a number, which its own package keeps.
// A reader checks that number before all else, since the rest of a later file
// may look damaged or, worse, look fine. docs/formats.md lists the formats.
package stored

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// Later is something in a format that this version does not know.
type Later struct {
	Name         string
	Found, Known int
}

func (l *Later) Error() string {
	return fmt.Sprintf("a later version of Seatrial wrote %s, in format %d; this one reads up to format %d, so upgrade it", l.Name, l.Found, l.Known)
}

// Check returns a [*Later] if the format that was found is past the one that is known.
func Check(name string, found, known int) error {
	if found > known {
		return &Later{name, found, known}
	}
	return nil
}

// CheckJSON checks the "format" of an object.
func CheckJSON(name string, text []byte, known int) error {
	return Check(name, int(gjson.GetBytes(text, "format").Int()), known)
}
