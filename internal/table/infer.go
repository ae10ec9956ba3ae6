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

// LooksHex reports whether a number such as 0e1234 is more likely an ID: programs print no such exponent.
func LooksHex(text string) bool {
	mantissa, exponent, ok := strings.Cut(strings.ToLower(text), "e")
	return ok && !strings.ContainsAny(text, ".+-") && (mantissa == "0" || len(mantissa) > 1 || len(exponent) > 2)
}

// traitsOf has nothing to find out of a column that has a type.
func traitsOf(t Table, columns []Column) []traits {
	all := make([]traits, len(columns))
	for i, column := range columns {
		if column.Type != Untyped {
			continue
		}
		all[i] = traits{numbers: true, integers: true, instants: true}
		for _, row := range t.Rows {
			all[i].add(row[i])
		}
	}
	return all
}

func (t *traits) addNumber(kind Kind, whole bool) {
	t.kinds[kind], t.integers, t.instants = true, t.integers && whole, false
}

func (t *traits) add(cell Cell) {
	if t.kinds[cell.Kind] = true; cell.Kind != Null && (t.numbers || t.instants) {
		t.addText(cell)
	}
}

func (t *traits) addText(cell Cell) {
	if t.numbers && !slices.Contains(notNumbers, cell.Text) {
		t.numbers = IsNumber(cell.Text) && !LooksHex(cell.Text)
		t.integers = t.integers && !strings.ContainsAny(cell.Text, ".eE")
	}
	if t.instants {
		if m, ok := parsePlainTime(cell.Text); ok {
			t.instants = m.zoned
		} else {
			_, isTime := ParseTime(cell.Text)
			t.instants = isTime && strings.ContainsAny(cell.Text[len("2006-01-02"):], "Z+-")
		}
	}
}

// inferType picks the type of a column that has none. An oracle's column tells
// it. Otherwise it is numbers or instants only if both sides agree, so that 007 is never taken for 7.
func inferType(told Column, want, got traits) (_ Type, array bool) {
	quotedText := want.kinds[Quoted]
	switch {
	case got.kinds[String] && !told.Array && (told.Type == Integer || told.Type == Decimal || told.Type == Bool):
		return Mixed, false // in JSON, "7" is not 7
	case told.Array || told.Type != Untyped && told.Type != Mixed && told.Type != Text:
		return told.Type, told.Array
	case want.numbers && got.numbers && !quotedText && !want.kinds[String] && !got.kinds[String]:
		if want.integers && got.integers {
			return Integer, false
		}
		return Decimal, false
	case want.instants && got.instants && !quotedText:
		return Time, false
	case got.kinds[Number] || got.kinds[Document] || want.kinds[Number] || want.kinds[Document]:
		return Mixed, false
	}
	return Text, false
}
