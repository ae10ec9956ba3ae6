package table

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"
)

// changes finds, for the missing rows that are shown, the row that each seems
// to have become: the one with its key or, without a key, the most like it.
func (d Diff) changes() (partners map[int]int, taken map[int]bool) {
	const searched = 20 * keptRows
	partners, taken = map[int]int{}, map[int]bool{}
	var missing, extra []int
	for _, line := range d.Lines {
		if line.Got == None && len(missing) < shownUnpaired {
			missing = append(missing, line.Want)
		} else if line.Want == None && !line.Duplicate && len(extra) < searched {
			extra = append(extra, line.Got)
		}
	}
	for _, want := range missing {
		best, most := None, 0
		for _, got := range extra {
			if likeness := d.likeness(d.Want.Rows[want], d.Got.Rows[got]); likeness > most && !taken[got] {
				best, most = got, likeness
			}
		}
		if best != None {
			partners[want], taken[best] = best, true
		}
	}
	return partners, taken
}

// likeness is 0 for rows that are not to be shown together.
func (d Diff) likeness(want, got []Cell) int {
	same, leading, telling := 0, 0, 0
	for i, column := range d.Got.Columns {
		switch equal := d.sameCell(i, want[i], got[i]); {
		case !equal && slices.Contains(d.key, i):
			return 0
		case equal && column.Type == Masked:
			continue
		case equal && leading == telling:
			same, leading = same+1, leading+1
		case equal:
			same++
		}
		telling++
	}
	// Keys come first in most tables. A row that is the same has only moved.
	if alone := d.Missing == 1 && d.Extra == 1; same == telling || d.key == nil && !alone && leading == 0 && 2*same <= telling {
		return 0
	}
	return 1 + same + leading*len(want)
}

func (d Diff) sameCell(i int, want, got Cell) bool {
	if m := d.margins[i]; m != nil && m.applies(want) && m.applies(got) {
		return m.covers(want, got)
	}
	var a, b [64]byte
	return want == got || bytes.Equal(d.Got.Columns[i].appendKey(a[:0], want), d.Got.Columns[i].appendKey(b[:0], got))
}

// showChange returns both rows, and a line that marks the cells that differ.
func (d Diff) showChange(want, got []Cell) [][]string {
	columns := d.Got.Columns
	before, after, marks := showRow("-", columns, want), showRow("+", columns, got), make([]string, len(want)+1)
	for i := range want {
		if d.sameCell(i, want[i], got[i]) {
			continue
		}
		if norm.NFC.String(before[i+1]) == norm.NFC.String(after[i+1]) {
			before[i+1], after[i+1] = tellApart(columns[i], want[i], got[i])
		}
		marks[i+1] = strings.Repeat("^", max(uniseg.StringWidth(before[i+1]), uniseg.StringWidth(after[i+1])))
	}
	return [][]string{before, after, marks}
}

var kindNames = [...]string{Null: "null", Bare: "unquoted", Quoted: "text", String: "text", Number: "number", Document: "JSON"}

// tellApart shows two cells that would look the same: by their types, or from where their text differs.
func tellApart(column Column, want, got Cell) (string, string) {
	a, b := want.Text, got.Text
	if column.Type == Masked {
		a, b = a[MaskSize:], b[MaskSize:]
	}
	if a == b {
		return shorten(a) + " (" + kindNames[want.Kind] + ")", shorten(b) + " (" + kindNames[got.Kind] + ")"
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	start := max(same-shownCell/10, 0)
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	lead := strings.Repeat("…", min(start, 1))
	return lead + strconv.QuoteToASCII(shorten(a[start:])), lead + strconv.QuoteToASCII(shorten(b[start:]))
}
