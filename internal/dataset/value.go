package dataset

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/table"
)

// Type is the type of a column, as users name it.
type Type string

// The types.
const (
	Integer   Type = "integer"
	Decimal   Type = "decimal"
	Text      Type = "text"
	Boolean   Type = "boolean"
	Date      Type = "date"
	Timestamp Type = "timestamp"
	JSON      Type = "json"
)

// Types lists the types by name.
var Types = []string{string(Integer), string(Decimal), string(Text), string(Boolean), string(Date), string(Timestamp), string(JSON)}

// The marks before a number's fraction. The other one then groups its digits.
const (
	Comma = "comma"
	Point = "point"
)

func (t Type) compared() table.Type {
	switch t {
	case Integer:
		return table.Integer
	case Decimal:
		return table.Decimal
	case Boolean:
		return table.Bool
	case Date, Timestamp:
		return table.Time
	case JSON:
		return table.JSON
	case Text:
	}
	return table.Text
}

// missing reports whether trimmed text stands for NULL in a column that is not text, where NA is no country.
func missing(text string) bool {
	switch text {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", `\N`, "-":
		return true
	}
	return false
}

func (s *Set) isNull(cell table.Cell) bool {
	return cell.Kind == table.Null || s.Nulls != nil && slices.Contains(s.Nulls, cell.Text)
}

var errType = errors.New("wrong type")

// read returns a cell in the one spelling that a database takes for the type.
func (s *Set) read(t Type, cell table.Cell) (table.Cell, error) {
	text := strings.TrimSpace(cell.Text)
	switch {
	case s.isNull(cell) || t != Text && t != JSON && missing(text) || s.spaced && cell.Text == " ":
		return table.Cell{}, nil
	case t == Text && s.spaced && cell.Kind == table.Bare:
		return table.Cell{Text: text, Kind: table.String}, nil
	case t == Text:
		return table.Cell{Text: cell.Text, Kind: table.String}, nil
	case t == JSON:
		return readJSON(cell)
	case t == Boolean:
		return readBoolean(text)
	case t == Date || t == Timestamp:
		spelled, isDate, err := s.readTime(text)
		if err == nil && t == Date && !isDate {
			err = errType
		}
		return table.Cell{Text: spelled, Kind: table.String}, err
	}
	number, ok := s.readNumber(text)
	if whole, fraction, has := strings.Cut(number, "."); t == Integer && has && strings.Trim(fraction, "0") == "" {
		number = whole
	}
	if !ok || t == Integer && !isInteger(number) {
		return cell, errType
	}
	return table.Cell{Text: number, Kind: table.Number}, nil
}

func readJSON(cell table.Cell) (table.Cell, error) {
	if cell.Kind == table.String {
		cell.Text = table.QuoteJSON(cell.Text)
	}
	if cell.Kind = table.Document; !(table.Column{}).IsLiteral(cell) && cell.Text != "null" {
		return cell, errType
	}
	return cell, nil
}

func readBoolean(text string) (table.Cell, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return table.Cell{Text: "true", Kind: table.Document}, nil
	case "false", "f", "no", "n", "0":
		return table.Cell{Text: "false", Kind: table.Document}, nil
	}
	return table.Cell{}, errType
}

// isInteger reports whether a number is whole, and fits 64 bits.
func isInteger(number string) bool {
	for i := range len(number) {
		if number[i]-'0' > 9 && (i > 0 || number[i] != '-') {
			return false
		}
	}
	if len(number) < 19 {
		return true
	}
	_, err := strconv.ParseInt(number, 10, 64)
	return err == nil
}

var (
	loosePattern   = regexp.MustCompile(`^(?:\+|(-))?0*(\d*)(?:\.(\d*))?([eE][-+]?\d{1,4})?$`)
	groupedPattern = map[string]*regexp.Regexp{
		Point: regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+(\.\d+)?$`),
		Comma: regexp.MustCompile(`^[-+]?([1-9]\d{0,2}([.' \x{a0}\x{202f}]\d{3})+|\d+)(,\d+([eE][-+]?\d+)?)?$`),
	}
	ungroup = map[string]*strings.Replacer{
		Point: strings.NewReplacer(",", "", "'", "", " ", "", "\u00a0", "", "\u202f", ""),
		Comma: strings.NewReplacer(",", ".", ".", "", "'", "", " ", "", "\u00a0", "", "\u202f", ""),
	}
)

// readNumber returns a number as JSON writes it.
func (s *Set) readNumber(text string) (string, bool) {
	if after, ok := strings.CutPrefix(text, "−"); ok {
		text = "-" + after
	}
	if s.Decimal != Comma && table.IsNumber(text) {
		return text, true
	} else if !mayBeNumber(text) {
		return "", false
	}
	if s.Decimal != "" && groupedPattern[s.Decimal].MatchString(text) {
		text = ungroup[s.Decimal].Replace(text)
	} else if s.Decimal == Comma {
		return "", false
	}
	m := loosePattern.FindStringSubmatch(text)
	if m == nil || !strings.ContainsAny(strings.TrimSuffix(text, m[4]), "0123456789") {
		return "", false
	}
	if m[2] == "" {
		m[2] = "0"
	}
	return m[1] + m[2] + strings.TrimSuffix("."+m[3], ".") + m[4], true
}

func mayBeNumber(text string) bool {
	return text != "" && strings.IndexByte("0123456789+-.", text[0]) >= 0 && strings.IndexByte("0123456789.", text[len(text)-1]) >= 0
}

// readTime returns a time in ISO 8601 and, if it has a zone, in UTC, so that text sorts as time does.
func (s *Set) readTime(text string) (_ string, isDate bool, _ error) {
	if table.IsPlainTime(text) {
		return text, len(text) == len(time.DateOnly), nil
	}
	t, err := table.ParseSpelled(text, s.Dates)
	if errors.Is(err, table.ErrAmbiguous) {
		return "", false, err
	} else if err != nil {
		return "", false, errType
	}
	if !strings.Contains(text, ":") {
		return t.Format(time.DateOnly), true, nil
	}
	return t.UTC().Format(time.RFC3339Nano), false, nil
}

// Settle returns the type of some values that a user wrote, and marks each as being of it.
func Settle(values []table.Cell) Type {
	all := func(is func(text string) bool) bool {
		return !slices.ContainsFunc(values, func(c table.Cell) bool { return c.Kind != table.Null && (c.Kind == table.Quoted || !is(c.Text)) })
	}
	t, kind := Text, table.String
	switch {
	case all(func(text string) bool { return table.IsNumber(text) && isInteger(text) }):
		t, kind = Integer, table.Number
	case all(table.IsNumber):
		t, kind = Decimal, table.Number
	case all(func(text string) bool { return text == "true" || text == "false" }):
		t, kind = Boolean, table.Document
	case all(func(text string) bool { return table.IsPlainTime(text) && len(text) == len(time.DateOnly) }):
		t = Date
	case all(table.IsPlainTime):
		t = Timestamp
	}
	for i := range values {
		if values[i].Kind != table.Null {
			values[i].Kind = kind
		}
	}
	return t
}
