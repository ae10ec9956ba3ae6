package shell

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

func TestValuesArriveAsText(t *testing.T) {
	dir := t.TempDir()
	property.Check(t, func(t *rapid.T) {
		value := "<" + rapid.StringOf(rapid.RuneFrom([]rune("a \n'\"`$\\*;(){}#~é"))).Draw(t, "value") + ">"
		source := rapid.SampledFrom([]string{
			`printf %s @`, `printf %s "@"`, `printf %s '@'`, `printf %s "$(printf %s @)"`, "printf %s \"`printf %s @`\"",
			`f() { printf %s @; }; f other`, `x=@; printf %s "$x"`, `printf %s "${unset:-@}"`, `printf %s ${unset:-@}`,
			"printf %s \"$(cat <<END\n@\nEND\n)\"", `set -- a b; case @ in @) printf %s @;; esac`,
		}).Draw(t, "source")
		pieces := strings.Split(source, "@")
		script, err := Script(pieces)
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("/bin/sh", "-c", script, "sh", value, value, value)
		cmd.Dir = dir
		if got, err := cmd.CombinedOutput(); string(got) != value || err != nil {
			t.Fatalf("%s printed %q: %v", script, got, err)
		}
	})
}

func TestValueThatCouldNotArriveIsRefused(t *testing.T) {
	for _, source := range []string{`echo \@`, `echo "\@"`, "cat <<'END'\n@\nEND"} {
		if script, err := Script(strings.Split(source, "@")); !errors.Is(err, ErrNotExpanded) {
			t.Errorf("%s became %s: %v", source, script, err)
		}
	}
}
