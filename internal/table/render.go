package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/seatrial/seatrial/internal/diag"
)

const (
	shownPaired   = 5
	shownUnpaired = 15 // on each side
	shownCell     = 200
)

// Summary says in a few words how the tables differ.
func (d Diff) Summary() string {
	order := "any order"
	if d.OrderedBy != nil {
		return "the rows are right, but not their order by " + strings.Join(d.OrderedBy, ", ")
	} else if d.Ordered {
		order = "in order"
	}
	if d.WantRows != d.GotRows {
		return fmt.Sprintf("want %s, got %d (%s)", diag.Count(d.WantRows, "row"), d.GotRows, order)
	}
	return fmt.Sprintf("%d of %s not as wanted (%s)", d.Missing, diag.Count(d.WantRows, "row"), order)
}

// String is the grid, with what its signs mean.
func (d Diff) String() string {
	text := d.Grid() + "\n- wanted but missing, + found but not wanted"
	if d.Abridged() {
		text += fmt.Sprintf("\nIn all, %d missing and %d not wanted; up to %d of each are shown.", d.Missing, d.Extra, shownUnpaired)
	}
	if d.first > 0 {
		text += fmt.Sprintf("\nThey first differ in row %d.", d.first)
	}
	return text
}

// Abridged reports whether the grid leaves out rows that differ.
func (d Diff) Abridged() bool { return max(d.Missing, d.Extra) > shownUnpaired }

// Grid lists some rows that differ, with a few that do not. A changed row follows what it should be, with its cells marked.
func (d Diff) Grid() string {
	columns := d.Got.Columns
	if len(columns) == 0 {
		columns = d.Want.Columns
	}
	grid := [][]string{append([]string{" "}, Table{Columns: columns}.shownNames()...)}
	first := slices.IndexFunc(d.Lines, func(l Line) bool { return !l.Paired() })
	changes, taken := d.changes()
	paired, missing, extra := 0, 0, len(changes)
	for i, line := range d.Lines {
		got, changed := changes[line.Want]
		switch {
		case line.Paired():
			if paired < shownPaired && i >= first-2 {
				paired++
				grid = append(grid, showRow(" ", columns, d.Got.Rows[line.Got]))
			}
		case changed:
			missing++
			grid = append(grid, d.showChange(d.Want.Rows[line.Want], d.Got.Rows[got])...)
		case line.Got == None:
			if missing++; missing <= shownUnpaired {
				grid = append(grid, showRow("-", columns, d.Want.Rows[line.Want]))
			}
		case !taken[line.Got]:
			if extra++; extra <= shownUnpaired {
				row := showRow("+", columns, d.Got.Rows[line.Got])
				if line.Duplicate {
					row = append(row, "(duplicate)")
				}
				grid = append(grid, row)
			}
		}
	}
	return layOut(grid)
}

func shorten(text string) string { return diag.Shorten(text, shownCell) }

func (t Table) shownNames() []string {
	names := t.Names()
	for i, name := range names {
		names[i] = shorten(name)
	}
	return names
}

func showRow(mark string, columns []Column, row []Cell) []string {
	shown := []string{mark}
	for i, cell := range row {
		isText := i >= len(columns) || slices.Contains([]Type{Text, Padded, Untyped}, columns[i].Type) && !columns[i].Array
		text := cell.Text
		if i < len(columns) && columns[i].Type == Masked && cell.Kind != Null {
			text = text[MaskSize:]
		}
		switch text = shorten(text); {
		case cell.Kind == Null:
			text = "NULL"
		case isText || cell.Kind == String || cell.Kind == Quoted && columns[i].Type == Mixed || !readable(text):
			text = strconv.Quote(text)
		}
		shown = append(shown, text)
	}
	return shown
}

// readable reports whether text can be shown without quotes and not be mistaken.
func readable(text string) bool {
	return text != "" && text != "NULL" && text == strings.TrimSpace(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || r == '\uFFFD' })
}

// String lays the whole table out for a terminal.
func (t Table) String() string {
	grid := [][]string{t.Names()}
	for _, row := range t.Rows {
		shown := make([]string, len(row))
		for i, cell := range row {
			switch {
			case cell.Kind == Null:
				shown[i] = "NULL"
			case readable(cell.Text):
				shown[i] = cell.Text
			default:
				shown[i] = strconv.Quote(cell.Text)
			}
		}
		grid = append(grid, shown)
	}
	return layOut(grid)
}

func layOut(grid [][]string) string {
	var widths []int
	for _, row := range grid {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, row := range grid {
		for len(row) > 1 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
		for i, cell := range row {
			text.WriteString(cell)
			if i < len(row)-1 {
				text.WriteString(strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2))
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
