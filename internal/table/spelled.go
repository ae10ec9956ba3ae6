package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// The orders. Without one, only dates that can be read in one way are.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
	Seconds    DateOrder = "seconds" // there are no dates, so a count such as 45429 is no spreadsheet's day
)

// ErrAmbiguous follows a date that can be read in two ways.
var ErrAmbiguous = fmt.Errorf("may have the day or the month first; give the data dates: %s or dates: %s", DayFirst, MonthFirst)

var (
	spelledClock = regexp.MustCompile(`(?i)[ T,]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
	dateFillers  = strings.NewReplacer("/", " ", ".", " ", "-", " ", ",", " ")
	dateLayouts  = []string{
		"2006 1 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006",
		"Mon 2 Jan 2006", "Monday January 2 2006", "Monday 2 January 2006", "2 Jan 06",
	}
)

// ParseSpelled reads a time in ISO 8601, or as spreadsheets and people write them.
func ParseSpelled(text string, order DateOrder) (time.Time, error) {
	if t, ok := ParseTime(text); ok {
		return t, nil
	}
	date, clock := text, ""
	if m := spelledClock.FindStringSubmatch(text); m != nil {
		hour, _ := strconv.Atoi(m[1])
		if half := strings.ToUpper(m[3]); half == "AM" || half == "PM" {
			hour = hour%12 + 12*strings.Count(half, "P")
		}
		date, clock = strings.TrimSuffix(text, m[0]), fmt.Sprintf("T%02d%s%s", hour, m[2], strings.Replace(m[4], "GMT", "Z", 1))
	}
	layouts := dateLayouts[:len(dateLayouts):len(dateLayouts)]
	if order != MonthFirst {
		layouts = append(layouts, "2 1 2006")
	}
	if order != DayFirst {
		layouts = append(layouts, "1 2 2006")
	}
	date, iso := strings.Join(strings.Fields(dateFillers.Replace(date)), " "), ""
	for _, layout := range layouts {
		day, err := time.Parse(layout, date)
		if err != nil {
			continue
		}
		if iso != "" && iso != day.Format(time.DateOnly) {
			return time.Time{}, fmt.Errorf("%q %w", text, ErrAmbiguous)
		}
		iso = day.Format(time.DateOnly)
	}
	t, ok := ParseTime(iso + clock)
	if !ok {
		return t, fmt.Errorf("%q is not a time; write one like 2024-05-17T09:30:00Z, or a count since 1970", text)
	}
	return t, nil
}
