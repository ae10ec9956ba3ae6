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

// appendNumber appends a number's significant digits and its exponent, so
// that 1.10, 1.1 and 11e-1 agree and no digit is lost to a float.
func appendNumber(key []byte, text string) ([]byte, bool) {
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
	key = append(append(append(key, whole...), fraction...), 'e')
	return strconv.AppendInt(key, int64(exponent), 10), true
}

// IsNumber reports whether text is a number as JSON writes them. 007 and +41
// are not: where no type says otherwise, they are codes.
func IsNumber(text string) bool {
	n, ok := parseNumeral(text)
	return ok && text[0] != '+' && (n.whole == "0" || n.whole != "" && n.whole[0] != '0') &&
		(n.fraction != "" || !strings.Contains(text, "."))
}
