package table

import (
	"strconv"
	"strings"
	"time"
)

// Every instant is counted from long before any date that a database holds,
// so that its fraction of a second is never that of a negative number.
const epochShift = 1e12

var zoneLayouts = []string{"", "Z07", "Z07:00", "Z0700", "Z07:00:00"}

// ParseTime reads an ISO 8601 date, or a date and a time joined by T or a
// space. Without a zone, it is UTC.
func ParseTime(text string) (time.Time, bool) {
	if len(text) <= len(time.DateOnly) {
		t, err := time.Parse(time.DateOnly, text)
		return t, err == nil
	}
	text = strings.ToUpper(text)
	date, clock := text[:len(time.DateOnly)], text[len(time.DateOnly)+1:]
	if joint := text[len(date)]; joint != 'T' && joint != ' ' {
		return time.Time{}, false
	}
	clock = strings.Replace(strings.ReplaceAll(clock, " ", ""), "UTC", "Z", 1)
	layout := "2006-01-02T15:04"
	if len(clock) > 5 && clock[5] == ':' {
		layout += ":05"
	}
	zones := zoneLayouts[:1]
	if strings.ContainsAny(clock, "Z+-") {
		zones = zoneLayouts[1:]
	}
	for _, zone := range zones {
		if t, err := time.Parse(layout+zone, date+"T"+clock); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// instant returns a time as a decimal number of seconds, with every digit of
// its fraction, where [time.Time] would keep nine.
func instant(text string) (string, bool) {
	t, err := ParseSpelled(text, "")
	if err != nil {
		return "", false
	}
	fraction := ""
	if _, clock, ok := strings.Cut(text, ":"); ok && strings.ContainsAny(clock, ".,") {
		fraction, _ = cutDigits(clock[strings.IndexAny(clock, ".,")+1:])
	}
	return strconv.FormatInt(t.Unix()+epochShift, 10) + "." + strings.TrimRight(fraction, "0"), true
}
