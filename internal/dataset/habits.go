package dataset

import (
	"cmp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/table"
)

// Habits are the ways of the program that saved a file, as far as its first rows leave no doubt of them.
type Habits struct {
	Decimal   string
	Dates     table.DateOrder
	Spaced    bool // a space follows each separator
	QuotesAll bool // so "" is a missing value too
}

// habitsOf takes 1,5 for a number unless it may be a list.
func habitsOf(rows table.Source, lists bool) (h Habits) {
	sample, _, _ := table.First(rows, 1000) // the next pass meets the same error
	var onlyComma, onlyPoint, grouped, onlyDayFirst, onlyMonthFirst, unquoted, numbers bool
	for _, row := range sample.Rows {
		for _, cell := range row {
			text := strings.TrimSpace(cell.Text)
			if unquoted = unquoted || cell.Kind != table.Quoted; !mayBeNumber(text) && !strings.Contains(text, ":") || table.IsPlainTime(text) {
				continue
			}
			plain := table.IsNumber(text) || strings.Trim(text, "+-0123456789") == "" // a code such as 007 has no mark
			comma, point := groupedPattern[Comma].MatchString(text), plain || groupedPattern[Point].MatchString(text)
			onlyComma, onlyPoint, grouped, numbers = onlyComma || comma && !point, onlyPoint || point && !comma, grouped || point && !comma && !plain, numbers || plain
			if !comma && !point {
				_, notDay := table.ParseSpelled(text, table.DayFirst)
				_, notMonth := table.ParseSpelled(text, table.MonthFirst)
				onlyDayFirst, onlyMonthFirst = onlyDayFirst || notDay == nil && notMonth != nil, onlyMonthFirst || notMonth == nil && notDay != nil
			}
		}
	}
	if onlyComma && !onlyPoint && !lists {
		h.Decimal = Comma
	} else if grouped && !onlyComma {
		h.Decimal = Point
	}
	if onlyDayFirst && !onlyMonthFirst {
		h.Dates = table.DayFirst
	} else if onlyMonthFirst && !onlyDayFirst {
		h.Dates = table.MonthFirst
	}
	names := sample.Names()
	h.Spaced = len(names) > 1 && !slices.ContainsFunc(names[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	h.QuotesAll = numbers && !unquoted
	return h
}

// adopt takes on the habits of which the user has said nothing.
func (s *Set) adopt(h Habits) {
	s.Decimal, s.Dates, s.spaced = cmp.Or(s.Decimal, h.Decimal), cmp.Or(s.Dates, h.Dates), h.Spaced
	if h.QuotesAll && !slices.Contains(s.Nulls, "") {
		s.Nulls = append(slices.Clip(s.Nulls), "")
	}
}
