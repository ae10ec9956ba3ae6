// Package property runs the property tests of other packages from a fixed seed.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is [rapid.Check], with the same cases in every run unless -rapid.seed asks for others.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
		_ = flag.Set("rapid.checks", "500")
		_ = flag.Set("rapid.nofailfile", "true")
	}
	rapid.Check(t, holds)
}
