package table

import (
	"slices"
	"strings"
)

// traits is what holds for every cell of a column, NULLs aside.
type traits struct {
	numbers, integers, instants bool
	kinds                       [Document + 1]bool // some cell is of the kind
}

// Programs print these in a column of numbers. They equal only themselves.
var notNumbers = []string{"NA", "N/A", "NaN", "nan", "Inf", "+Inf", "-Inf", "inf", "-inf", "Infinity", "-Infinity"}

// looksHex reports whether a number such as 0e1234 is more likely an ID: programs print no such exponent.
func looksHex(text string) bool {
	mantissa, exponent, ok := strings.Cut(strings.ToLower(text), "e")
	return ok && !strings.ContainsAny(text, ".+-") && (mantissa == "0" || len(mantissa) > 1 || len(exponent) > 2)
}

func traitsOf(t Table, column int) traits {
	all := traits{numbers: true, integers: true, instants: true}
	for _, row := range t.Rows {
		cell := row[column]
		if cell.Kind == Null {
			continue
		}
		all.kinds[cell.Kind] = true
		if all.numbers && !slices.Contains(notNumbers, cell.Text) {
			all.numbers = IsNumber(cell.Text) && !looksHex(cell.Text)
			all.integers = all.integers && !strings.ContainsAny(cell.Text, ".eE")
		}
		if all.instants {
			_, isTime := ParseTime(cell.Text)
			all.instants = isTime && strings.ContainsAny(cell.Text[len("2006-01-02"):], "Z+-")
		}
	}
	return all
}

// inferType picks the type of a column that has none. It is numbers or
// instants only if both sides agree, so that 007 is never taken for 7.
func inferType(wantTable, gotTable Table, column int) Type {
	want, got := traitsOf(wantTable, column), traitsOf(gotTable, column)
	quotedText := want.kinds[Quoted]
	switch {
	case want.numbers && got.numbers && !quotedText && !want.kinds[String] && !got.kinds[String]:
		if want.integers && got.integers {
			return Integer
		}
		return Decimal
	case want.instants && got.instants && !quotedText:
		return Time
	case got.kinds[Number] || got.kinds[Document] || want.kinds[Number] || want.kinds[Document]:
		return Mixed
	}
	return Text
}
