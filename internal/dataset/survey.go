package dataset

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/table"
)

// tally counts the cells of a column that could be of one type, and remembers the first that could not.
type tally struct {
	fit, unfit int
	line       int
	text       string
}

func (t *tally) add(fits bool, text string, line int) {
	if fits {
		t.fit++
	} else if t.unfit++; t.unfit == 1 {
		t.line, t.text = line, strings.Clone(text)
	}
}

// hopeless spares the cost of reading every name as a date.
func (t *tally) hopeless() bool { return t.unfit > 1000+t.fit }
func (t *tally) all() bool      { return t.fit > 0 && t.unfit == 0 }
func (t *tally) most() bool     { return t.fit >= 2*t.unfit && t.fit > 0 && !t.hopeless() }

// evidence is what the cells of a column say of its type.
type evidence struct {
	numbers, times, truths tally
	decorated              tally // numbers with separators or units, as spreadsheets show them

	fractions, clocks, codes, documents bool
	ambiguous                           error
	ambiguousLine                       int
}

var decoratedPattern = regexp.MustCompile(`^\(?[-+−]?\p{Sc}? ?[-+−]?(\d{1,3}([,.' \x{a0}\x{202f}]\d{3})+|\d+)([.,]\d+)?[ \x{a0}]?[%\p{Sc}]?\)?-?$`)

var totalPattern = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum):?$`)

func (e *evidence) add(s *Set, cell table.Cell, line int) {
	text := strings.TrimSpace(cell.Text)
	if s.isNull(cell) || missing(text) {
		return
	}
	if !e.decorated.hopeless() {
		number, ok := s.readNumber(text)
		ok = ok && cell.Kind != table.String
		if e.numbers.add(ok, text, line); ok && (number != text || !isInteger(number)) {
			e.fractions = e.fractions || !isInteger(number)
			// Reading 007, +41 or thirty digits as a number would lose some of it.
			digits := strings.TrimPrefix(text, "-")
			e.codes = e.codes || cell.Kind != table.Number && (len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9 ||
				!strings.Contains(number, ".") && (text[0] == '+' && len(text) > 8 || table.LooksHex(text) || len(number) > 18 && !isInteger(number)))
		}
		// Addresses and telephone numbers have several dots or spaces too.
		e.decorated.add(ok || cell.Kind != table.String && decoratedPattern.MatchString(text), text, line)
	}
	if !e.times.hopeless() {
		_, isDate, err := "", false, errType
		if len(text) >= len("1/2/2006") && strings.ContainsAny(text, "0123456789") {
			_, isDate, err = s.readTime(text)
		}
		ambiguous := errors.Is(err, table.ErrAmbiguous)
		if e.times.add(err == nil || ambiguous, text, line); ambiguous && e.ambiguous == nil {
			e.ambiguous, e.ambiguousLine = err, line
		}
		e.clocks = e.clocks || !isDate
	}
	isTruth := e.truths.unfit == 0 && cell.Kind != table.String && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false"))
	e.truths.add(isTruth, "", line)
	e.documents = e.documents || cell.Kind == table.Document
}

// conclude gives a column its type. One that is nearly of another is text, with a doubt.
func (e *evidence) conclude(c *Column) {
	doubt := func(line int, format string, args ...any) {
		c.Doubt, c.DoubtLine = fmt.Sprintf(format, args...), line
	}
	const orElse = "; correct it, list it under the data's nulls, or give the data types: {%s: text}"
	odd := &e.numbers
	if e.times.most() {
		odd = &e.times
	}
	switch c.Type = Text; {
	case e.codes && e.decorated.most():
	case e.numbers.all() && e.fractions:
		c.Type = Decimal
	case e.numbers.all():
		c.Type = Integer
	case e.times.all() && e.ambiguous != nil:
		doubt(e.ambiguousLine, "%v", e.ambiguous)
	case e.times.all() && e.clocks:
		c.Type = Timestamp
	case e.times.all():
		c.Type = Date
	case e.truths.all():
		c.Type = Boolean
	case e.documents:
		c.Type = JSON
	case e.decorated.all() && !strings.ContainsAny(e.numbers.text, "$€£¥%()−") && !strings.HasSuffix(e.numbers.text, "-"):
		doubt(e.numbers.line, "%q in the column %s may be a number with separators; give the data decimal: %s or decimal: %s, or types: {%[2]s: text}", e.numbers.text, c.Name, Comma, Point)
	case odd.most() && totalPattern.MatchString(odd.text):
		c.OfTheRow = true
		doubt(odd.line, "this looks like a row of totals, which would be counted with the others; remove it, or give the data types: {%s: text}", c.Name)
	case e.decorated.most():
		doubt(e.numbers.line, "%q is not a plain number, in the column %s of numbers"+orElse, e.numbers.text, c.Name, c.Name)
	case e.times.most():
		doubt(e.times.line, "%q is not a time, in the column %s of times"+orElse, e.times.text, c.Name, c.Name)
	}
}

// survey reads every row, for their number and for the types that the user left out.
func (t *Typed) survey(ctx context.Context) error {
	cursor := t.records.Cursor()
	defer cursor.Close()
	columns := make([]evidence, len(t.Columns))
	for ; ; t.Count++ {
		row, err := cursor.Next()
		if err != nil {
			return err
		} else if row == nil {
			break
		}
		if t.Count%4096 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for i, cell := range row {
			if declared := t.Columns[i].Type; declared == "" {
				columns[i].add(t.shared, cell, cursor.Line())
			} else if _, err := t.shared.read(declared, cell); err != nil {
				return t.Columns[i].misfit(t.shared.place(cursor.Line()), cell, err)
			}
		}
	}
	for i := range t.Columns {
		if t.Columns[i].Type == "" {
			columns[i].conclude(&t.Columns[i])
		}
	}
	return nil
}

func (c Column) misfit(pos diag.Pos, cell table.Cell, err error) error {
	if !errors.Is(err, errType) {
		return pos.Errorf("%w", err)
	}
	return pos.Errorf("%.200q is not of the type %s, which the column %s has", cell.Text, c.Type, c.Name)
}
