package feed

import (
	"fmt"
	"math"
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

// ParseTime reads a date, a date and a time, or a count since 1970. The size
// of a count tells its unit: seconds, milliseconds, microseconds or nanoseconds.
func ParseTime(text string, order table.DateOrder) (Time, error) {
	if count, ok := parseCount(text); ok {
		return count, nil
	}
	t, err := table.ParseSpelled(text, order)
	if err != nil {
		return 0, err
	}
	if year := t.Year(); year < 1678 || year > 2261 {
		return 0, fmt.Errorf("%q is outside the years 1678 to 2261", text)
	}
	return Time(t.UnixNano()), nil
}

// mayBeDayNumber reports whether the count of seconds is how a spreadsheet numbers a day from 2000 to 2050.
func (t Time) mayBeDayNumber() bool {
	return Time(36526*time.Second) <= t && t < Time(55154*time.Second)
}

// Like writes the time as another is written: as a count in the same unit, or else in RFC 3339.
func (t Time) Like(other string) string {
	count, err := strconv.ParseFloat(other, 64)
	if err != nil || t < 0 {
		return time.Unix(0, int64(t)).UTC().Format(time.RFC3339Nano)
	}
	unit := unitOf(int64(count))
	whole, rest := strconv.FormatInt(int64(t)/unit, 10), int64(t)%unit
	if rest == 0 {
		return whole
	}
	return whole + "." + strings.TrimRight(strconv.FormatInt(unit+rest, 10)[1:], "0")
}

func unitOf(count int64) int64 {
	unit := int64(time.Second)
	for limit := int64(9e9); unit > 1 && (count >= limit || count <= -limit); limit *= 1000 {
		unit /= 1000
	}
	return unit
}

func parseCount(text string) (Time, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if (strings.IndexByte(text, 'e') >= 0 || strings.IndexByte(text, 'E') >= 0) && table.IsNumber(text) {
		value, _ := strconv.ParseFloat(text, 64)
		whole, fraction, _ = strings.Cut(strconv.FormatFloat(value, 'f', -1, 64), ".")
	}
	count, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return 0, false
	}
	unit := unitOf(count)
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
