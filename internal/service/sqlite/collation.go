package sqlite

import (
	"bytes"
	"time"

	"github.com/seatrial/seatrial/internal/table"
)

// ByTime is a collation that every session has. Under it, one instant is equal in any ISO 8601
// spelling, and 10:00:00Z comes before 10:00:00.5Z, which is not so of them as text.
const ByTime = "by_time"

func compareTimes(a, b []byte) int {
	var x, y [40]byte
	return bytes.Compare(appendTimeKey(x[:0], a), appendTimeKey(y[:0], b))
}

// appendTimeKey spells a time so that it sorts as text, and leaves any other text as it is.
func appendTimeKey(key, text []byte) []byte {
	if len(text) >= len(time.DateTime) && table.IsPlainTime(table.Borrow(text)) {
		key = append(key, bytes.TrimSuffix(text, []byte("Z"))...)
		if key[len(time.DateOnly)] = ' '; len(key) > len(time.DateTime) {
			key = bytes.TrimSuffix(bytes.TrimRight(key, "0"), []byte("."))
		}
		return key
	} else if t, ok := table.ParseTime(table.Borrow(text)); ok {
		return t.UTC().AppendFormat(key, time.DateTime+".999999999")
	}
	return append(key, text...)
}
