package property

import (
	"errors"
	"testing"

	"github.com/seatrial/seatrial/internal/diag"
)

// Placed fails the test unless each of the errors that are joined in err names its file and line.
func Placed(t *testing.T, err error) {
	t.Helper()
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			Placed(t, one)
		}
	} else if fault, ok := errors.AsType[*diag.Error](err); err != nil && (!ok || fault.Pos.File == "" || fault.Pos.Line < 1) {
		t.Fatalf("this error has no place: %v", err)
	}
}
