package table

import (
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"strings"
)

// appendKey appends bytes that are the same for equal cells of the column,
// and for no others. A cell that cannot be read as the column's type equals
// only the same text.
func (c Column) appendKey(key []byte, cell Cell) []byte {
	if cell.Kind == Null {
		return append(key, '0')
	}
	value, ok := append(key, '='), false //nolint:gocritic // key is needed again if the cell is not of the type
	if c.Array {
		value, ok = c.Type.appendArray(value, cell)
	} else {
		value, ok = c.Type.appendValue(value, cell)
	}
	if ok {
		return value
	}
	return append(append(key, '?'), cell.Text...)
}

var clockPattern = regexp.MustCompile(`^(\d?\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?$`)

func (t Type) appendValue(key []byte, cell Cell) ([]byte, bool) {
	text := cell.Text
	switch t {
	case Integer, Decimal:
		return appendNumber(key, text)
	case Bool:
		switch strings.ToLower(text) {
		case "true", "t", "yes", "on", "1":
			return append(key, 't'), true
		case "false", "f", "no", "off", "0":
			return append(key, 'f'), true
		}
		return key, false
	case Time:
		m, ok := instant(text)
		return append(binary.LittleEndian.AppendUint64(key, uint64(m.seconds)), m.fraction...), ok
	case Masked:
		text = text[:MaskSize]
	case Clock:
		m := clockPattern.FindStringSubmatch(text)
		if m == nil {
			return key, false
		}
		text = twoDigits(m[1]) + m[2] + twoDigits(m[3]) + strings.TrimRight(m[4], "0")
	case Padded:
		text = strings.TrimRight(text, " ")
	case Caseless:
		text = strings.ToLower(text)
	case Bytes:
		if digits, ok := strings.CutPrefix(text, `\x`); ok {
			decoded, err := hex.AppendDecode(key, []byte(digits))
			return decoded, err == nil
		}
	case JSON, Mixed:
		return appendJSON(key, cell, t), true
	case Text, Untyped:
	}
	return append(key, text...), true
}

func twoDigits(digits string) string { return ("00" + digits)[len(digits):] }
