package table

import (
	"strconv"
	"strings"
)

// numeral is the text of a decimal number, in parts.
type numeral struct {
	negative        bool
	whole, fraction string
	exponent        int
}

func parseNumeral(text string) (n numeral, ok bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	n.whole, text = cutDigits(text)
	if text != "" && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if text != "" && (text[0] == 'e' || text[0] == 'E') {
		exponent, err := strconv.ParseInt(text[1:], 10, 32)
		if err != nil {
			return n, false
		}
		n.exponent, text = int(exponent), ""
	}
	return n, text == "" && len(n.whole)+len(n.fraction) > 0
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return text[:i], text[i:]
}

// A number with a larger exponent than this keeps it.
const plainSize = 40

// plainNumber reports whether text is a short JSON number with no exponent, and where its point is or would be.
func plainNumber(text string) (point int, ok bool) {
	start := 0
	if len(text) > 1 && text[0] == '-' {
		start = 1
	}
	point = len(text)
	for i := start; i < len(text); i++ {
		if text[i]-'0' > 9 {
			if text[i] != '.' || point < i {
				return 0, false
			}
			point = i
		}
	}
	return point, point > start && point != len(text)-1 && len(text) <= plainSize && (text[start] != '0' || point == start+1)
}

func appendPlain(key []byte, text string, point int) []byte {
	end := len(text)
	for end > point && (text[end-1] == '0' || end == point+1) {
		end--
	}
	if text = text[:end]; text == "-0" {
		text = "0"
	}
	return append(key, text...)
}

// appendNumber appends a number's shortest spelling, so that 1.10, 1.1 and
// 11e-1 agree and no digit is lost to a float.
func appendNumber(key []byte, text string) ([]byte, bool) {
	if point, ok := plainNumber(text); ok {
		return appendPlain(key, text, point), true
	}
	text = strings.TrimSpace(text)
	n, ok := parseNumeral(text)
	if !ok {
		switch strings.ToLower(strings.TrimPrefix(text, "+")) {
		case "nan", ".nan":
			return append(key, "nan"...), true
		case "inf", ".inf", "infinity":
			return append(key, "inf"...), true
		case "-inf", "-.inf", "-infinity":
			return append(key, "-inf"...), true
		}
		return key, false
	}
	whole, fraction := strings.TrimLeft(n.whole, "0"), strings.TrimRight(n.fraction, "0")
	exponent := n.exponent - len(fraction)
	switch {
	case whole == "" && fraction == "":
		return append(key, '0'), true
	case whole == "":
		fraction = strings.TrimLeft(fraction, "0")
	case fraction == "":
		significant := strings.TrimRight(whole, "0")
		exponent += len(whole) - len(significant)
		whole = significant
	}
	if n.negative {
		key = append(key, '-')
	}
	digits := whole + fraction
	switch point := len(digits) + exponent; {
	case exponent > plainSize || exponent < -plainSize:
		return strconv.AppendInt(append(append(key, digits...), 'e'), int64(exponent), 10), true
	case exponent >= 0:
		return append(append(key, digits...), strings.Repeat("0", exponent)...), true
	case point > 0:
		return append(append(append(key, digits[:point]...), '.'), digits[point:]...), true
	default:
		return append(append(append(key, "0."...), strings.Repeat("0", -point)...), digits...), true
	}
}

// IsNumber reports whether text is a number as JSON writes them. 007 and +41
// are not: where no type says otherwise, they are codes.
func IsNumber(text string) bool {
	if _, ok := plainNumber(text); ok {
		return true
	}
	n, ok := parseNumeral(text)
	return ok && text[0] != '+' && (n.whole == "0" || n.whole != "" && n.whole[0] != '0') &&
		(n.fraction != "" || !strings.Contains(text, "."))
}
