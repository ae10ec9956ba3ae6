package lang

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/seatrial/seatrial/internal/property"
)

func FuzzLoad(f *testing.F) {
	f.Add(`node("a", "b")@1; log(N, P)@next :- log(N, P); log(M, P)@async :- log(N, P), node(N, M), notin crash(N, N, _);` + invariant)
	f.Add(`include "p.ded"; /* a */ n("a", 1)@1; n(A, C + 1)@next :- n(A, C), C * 2 <= -3; most(A, max<C>) :- n(A, C); // b` + invariant)
	path := filepath.Join(f.TempDir(), "p.ded")
	f.Fuzz(func(t *testing.T, source string) {
		if err := os.WriteFile(path, []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		property.Placed(t, err)
	})
}
