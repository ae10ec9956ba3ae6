package feed

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/table"
)

// Time is nanoseconds since 1970.
type Time int64

// The ends of a window that has none.
const (
	Earliest Time = math.MinInt64
	Latest   Time = math.MaxInt64
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// The orders. Without one, only dates that can be read in one way are.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
)

// ParseTime reads a date, a date and a time, or a count since 1970. The size
// of a count tells its unit: seconds, milliseconds, microseconds or nanoseconds.
func ParseTime(text string, order DateOrder) (Time, error) {
	if count, ok := parseCount(text); ok {
		return count, nil
	}
	t, ok := table.ParseTime(text)
	if !ok {
		var err error
		if t, err = parseSpelled(text, order); err != nil {
			return 0, err
		}
	}
	if year := t.Year(); year < 1678 || year > 2261 {
		return 0, fmt.Errorf("%q is outside the years 1678 to 2261", text)
	}
	return Time(t.UnixNano()), nil
}

func parseCount(text string) (Time, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if strings.ContainsAny(text, "eE") && table.IsNumber(text) {
		value, _ := strconv.ParseFloat(text, 64)
		whole, fraction, _ = strings.Cut(strconv.FormatFloat(value, 'f', -1, 64), ".")
	}
	count, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return 0, false
	}
	unit := int64(time.Second)
	for limit := int64(9e9); unit > 1 && (count >= limit || count <= -limit); limit *= 1000 {
		unit /= 1000
	}
	count *= unit
	if whole[0] == '-' {
		unit = -unit
	}
	for _, digit := range []byte(fraction) {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		unit /= 10
		count += int64(digit-'0') * unit
	}
	return Time(count), true
}

var (
	clockPattern = regexp.MustCompile(`(?i)[ T,]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
	dateFillers  = strings.NewReplacer("/", " ", ".", " ", "-", " ", ",", " ")
	dateLayouts  = []string{
		"2006 1 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006",
		"Mon 2 Jan 2006", "Monday January 2 2006", "Monday 2 January 2006", "2 Jan 06",
	}
)

// parseSpelled reads a time as spreadsheets and people write them.
func parseSpelled(text string, order DateOrder) (time.Time, error) {
	date, clock := text, ""
	if m := clockPattern.FindStringSubmatch(text); m != nil {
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
			return time.Time{}, fmt.Errorf("%q may have the day or the month first; give the data dates: %s or dates: %s", text, DayFirst, MonthFirst)
		}
		iso = day.Format(time.DateOnly)
	}
	t, ok := table.ParseTime(iso + clock)
	if !ok {
		return t, fmt.Errorf("%q is not a time; write one like 2024-05-17T09:30:00Z, or a count since 1970", text)
	}
	return t, nil
}
