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

// moment is a time with every digit of its fraction, where [time.Time] would keep nine.
type moment struct {
	seconds  int64
	fraction string // with no zero at its end
	zoned    bool
}

// number writes the moment as a decimal number of seconds.
func (m moment) number() string {
	return strconv.FormatInt(m.seconds+epochShift, 10) + "." + m.fraction
}

func instant(text string) (moment, bool) {
	if m, ok := parsePlainTime(text); ok {
		return m, true
	}
	t, err := ParseSpelled(strings.TrimSpace(text), "")
	fraction := ""
	if _, clock, ok := strings.Cut(text, ":"); ok && strings.ContainsAny(clock, ".,") {
		fraction, _ = cutDigits(clock[strings.IndexAny(clock, ".,")+1:])
	}
	return moment{seconds: t.Unix(), fraction: strings.TrimRight(fraction, "0")}, err == nil
}

// IsPlainTime reports whether text is a date, or a time to the second or finer that is UTC or has no zone, in ISO 8601.
func IsPlainTime(text string) bool {
	m, ok := parsePlainTime(text)
	return ok && (!m.zoned || text[len(text)-1] == 'Z')
}

// parsePlainTime reads the spellings that programs and databases print, at a tenth of the cost of [ParseTime].
func parsePlainTime(text string) (m moment, ok bool) {
	if len(text) != len(time.DateOnly) && len(text) < len(time.DateTime) || text[4] != '-' || text[7] != '-' {
		return m, false
	}
	ok = true
	pair := func(at, least, most int) int {
		tens, ones := text[at]-'0', text[at+1]-'0'
		value := int(tens)*10 + int(ones)
		ok = ok && tens <= 9 && ones <= 9 && least <= value && value <= most
		return value
	}
	year, month, day := pair(0, 0, 99)*100+pair(2, 0, 99), time.Month(pair(5, 1, 12)), pair(8, 1, 31)
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if m.seconds, ok = date.Unix(), ok && (day <= 28 || date.Day() == day); len(text) == len(time.DateOnly) {
		return m, ok
	}
	m.seconds += int64(pair(11, 0, 23)*3600 + pair(14, 0, 59)*60 + pair(17, 0, 59))
	ok = ok && (text[10] == 'T' || text[10] == ' ') && text[13] == ':' && text[16] == ':'
	if text = text[len(time.DateTime):]; len(text) > 1 && text[0] == '.' {
		m.fraction, text = cutDigits(text[1:])
		m.fraction, ok = strings.TrimRight(m.fraction, "0"), ok && m.fraction != ""
	}
	if m.zoned = text != ""; text == "" || text == "Z" {
		return m, ok
	} else if len(text) != len("+00") && (len(text) != len("+00:00") || text[3] != ':') || text[0] != '+' && text[0] != '-' {
		return m, false
	}
	offset := pair(1, 0, 23) * 3600
	if len(text) > len("+00") {
		offset += pair(4, 0, 59) * 60
	}
	if text[0] == '+' {
		offset = -offset
	}
	m.seconds += int64(offset)
	return m, ok
}
