package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// Respell returns the rows of a golden file with plain numbers and times, or nil if they are plain already.
// It goes by the types of the result alone: in any other column, 1,5 may be the very text that is wanted.
func Respell(golden *table.Records, result table.Table) table.Source {
	head := golden.Head()
	types, typed := make([]table.Type, len(head.Columns)), []int{}
	for _, column := range result.Columns {
		isTyped := !column.Array && (column.Type == table.Integer || column.Type == table.Decimal || column.Type == table.Time)
		if found := record.Find(head.Names(), column.Name); isTyped && len(found) == 1 {
			types[found[0]], typed = column.Type, append(typed, found[0])
		}
	}
	if golden.Format == record.JSONL || len(typed) == 0 {
		return nil
	}
	habits := habitsOf(table.Pick(golden, typed), false)
	if habits == (Habits{}) {
		return nil
	}
	set := Set{Decimal: habits.Decimal, Dates: habits.Dates}
	fill := func(to, from []table.Cell) error {
		copy(to, from)
		for _, i := range typed {
			to[i] = set.respell(types[i], from[i])
		}
		return nil
	}
	return table.View{Of: golden, Header: head, Start: func() func(to, from []table.Cell) error { return fill }}
}

func (s *Set) respell(t table.Type, cell table.Cell) table.Cell {
	text := strings.TrimSpace(cell.Text)
	if text == "" {
		return table.Cell{}
	}
	if t != table.Time {
		if plain, ok := s.readNumber(text); ok {
			cell.Text = plain
		}
	} else if plain, _, err := s.readTime(text); err == nil {
		cell.Text = plain
	}
	return cell
}

// Doubt names a way of saving a golden file that may be the cause of a difference, or returns "".
func Doubt(golden *table.Records, diff table.Diff) string {
	const mostRows = 20
	if golden.Format == record.JSONL {
		return ""
	}
	quotesAll, found := habitsOf(golden, true).QuotesAll, diff.Got.Rows[:min(len(diff.Got.Rows), mostRows)]
	missing := slices.DeleteFunc(slices.Clone(diff.Lines), func(line table.Line) bool { return line.Got != table.None })
	for _, line := range missing[:min(len(missing), mostRows)] {
		row := diff.Want.Rows[line.Want]
		if len(row) > 1 && !slices.ContainsFunc(row, func(c table.Cell) bool { return c.Kind != table.Null }) {
			return "A line of only separators is a row of NULLs. If it is an empty row of a spreadsheet, remove it."
		}
		for i, column := range diff.Got.Columns {
			// A result that is spelled in the same way differs for another reason.
			alike := func(other []table.Cell) bool { return doubtOf(column, other[i], false) != "" }
			if doubt := doubtOf(column, row[i], quotesAll); doubt != "" && !slices.ContainsFunc(found, alike) {
				return fmt.Sprintf("In the column %s, %.40q %s.", column.Name, row[i].Text, doubt)
			}
		}
	}
	return ""
}

func doubtOf(column table.Column, cell table.Cell, quotesAll bool) string {
	text := strings.TrimSpace(cell.Text)
	_, isISO := table.ParseTime(text)
	_, err := table.ParseSpelled(text, "")
	ambiguous := errors.Is(err, table.ErrAmbiguous)
	switch isText := column.Type == table.Text || column.Type == table.Mixed; {
	case cell.Kind == table.Null:
	case column.Type == table.Time && ambiguous:
		return "may have the day or the month first; save dates as 2024-05-17"
	case column.Type == table.Time && table.IsNumber(text):
		return "is a number, not a time; in a spreadsheet, give the column a date format"
	case isText && !isISO && (err == nil || ambiguous):
		return "is compared as text; save dates as the result spells them"
	case strings.Contains(text, ",") && (groupedPattern[Comma].MatchString(text) || groupedPattern[Point].MatchString(text)):
		return "is not read as a number; save numbers as 1234.5"
	case isText && quotesAll && text == "":
		return "is not NULL; save the file without quotes around every cell"
	case isText && text != cell.Text:
		return "has spaces around it, which are part of the text"
	}
	return ""
}
