package step

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/spec"
)

func (t *Trial) checkText(what string, checks []spec.TextCheck, got []byte) {
	for _, check := range checks {
		switch want := check.Want.Expand(t.Env.Resolve); {
		case check.Golden != "":
			t.checkGoldenText(what, check, got)
		case check.Match == spec.Contains:
			if !bytes.Contains(got, []byte(want)) {
				t.fail(check.Pos, what+" does not contain "+quote(want), "", show(got))
			}
		case check.Match == spec.Matches:
			if pattern, err := check.Pattern(t.Env.Resolve); err != nil {
				t.abort(check.Pos, err)
			} else if !pattern.Match(got) {
				t.fail(check.Pos, what+" does not match "+quote(want), "", show(got))
			}
		default:
			// A line that is written in YAML has no end of its own.
			if want != "" && !strings.HasSuffix(want, "\n") && bytes.HasSuffix(got, []byte("\n")) {
				want += "\n"
			}
			if want != string(got) {
				t.fail(check.Pos, what+" differs", "", textDiff(want, string(got)))
			}
		}
	}
}

func (t *Trial) checkGoldenText(what string, check spec.TextCheck, got []byte) {
	switch want, err := os.ReadFile(check.Golden); {
	case err == nil && bytes.Equal(want, got):
		t.Changes.Matched = append(t.Changes.Matched, check.Golden)
	case t.Update && (err == nil || errors.Is(err, fs.ErrNotExist)):
		t.rewriteGolden(check.Pos, check.Golden, got)
	case err != nil:
		t.abort(check.Pos, err)
	default:
		t.fail(check.Pos, what+" differs from "+diag.Rel(check.Golden), "", textDiff(string(want), string(got)))
	}
}

func quote(text string) string { return strconv.Quote(shorten(text, 0, 60)) }

// shorten returns about size bytes of text, from start on.
func shorten(text string, start, size int) string {
	if start > 0 {
		text = "…" + strings.ToValidUTF8(text[min(start, len(text)):min(start+size+1, len(text))], "")
	}
	return diag.Shorten(text, size)
}

func show(got []byte) string {
	if len(got) == 0 {
		return "It is empty."
	}
	return command.LastLines(got, 20)
}

// textDiff shows the first lines that differ, at a cost that does not grow with the rest.
func textDiff(want, got string) string {
	const context, window, shown, wide = 2, 200, 40, 200
	same := 0
	for same < len(want) && same < len(got) && want[same] == got[same] {
		same++
	}
	start := strings.LastIndexByte(want[:same], '\n') + 1
	line, skipped := strings.Count(want[:start], "\n")+1, max(same-start-wide/2, 0)
	for i := 0; i < context && start > 0; i++ {
		start = strings.LastIndexByte(want[:start-1], '\n') + 1
	}
	// Quotes show the differences that a terminal would not.
	lines := func(text string) string {
		var out strings.Builder
		for line := range strings.Lines(text) {
			if out.WriteString(strconv.Quote(shorten(line, skipped, wide)) + "\n"); out.Len() > window*wide {
				break
			}
		}
		return out.String()
	}
	var out []string
	for text := range strings.Lines(udiff.Unified("", "", lines(want[start:]), lines(got[start:]))) {
		switch {
		case strings.HasPrefix(text, "---"), strings.HasPrefix(text, "+++"), strings.HasPrefix(text, "@@") && out == nil:
		case strings.HasPrefix(text, "@@") || len(out) == shown:
			out = append(out, "  …\n")
		case len(out) < shown:
			out = append(out, text[:1]+" "+text[1:])
		}
	}
	return strings.Join(out[:min(len(out), shown+1)], "") + fmt.Sprintf("\n- wanted, + got; they first differ on line %d", line)
}
