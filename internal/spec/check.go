package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/table"
)

// ExitCheck is the code that a command should exit with.
type ExitCheck struct {
	Pos  diag.Pos
	Code int
}

// Match is a way to compare text.
type Match uint8

// The ways to compare text.
const (
	Equals Match = iota
	Contains
	Matches
)

// TextCheck compares some text with Want, or whole with a golden file.
type TextCheck struct {
	Pos    diag.Pos
	Match  Match
	Want   Text
	Golden string
}

// Pattern compiles Want. The value of a reference matches only itself.
func (c TextCheck) Pattern(resolve Resolver) (*regexp.Regexp, error) {
	pattern := "(?m)"
	for i, p := range c.Want {
		if p.data {
			pattern += regexp.QuoteMeta(c.Want[i : i+1].Expand(resolve))
		} else {
			pattern += p.text
		}
	}
	return regexp.Compile(pattern)
}

func (d *decoder) textChecks(p pair) []TextCheck {
	if !p.key.given() {
		return nil
	}
	if !d.follow(p.value).isMap() {
		return []TextCheck{{Pos: p.key.pos(), Want: d.text(p.value)}}
	}
	m := d.object(p.value, "contains", "matches", "golden")
	var checks []TextCheck
	if m.has("golden") {
		checks = append(checks, TextCheck{Pos: m.pair("golden").key.pos(), Golden: d.atHome(m.get("golden"), d.path)})
	}
	for _, item := range d.oneOrMore(m.get("contains")) {
		checks = append(checks, d.partialCheck(item, Contains))
	}
	for _, item := range d.oneOrMore(m.get("matches")) {
		checks = append(checks, d.partialCheck(item, Matches))
	}
	if len(checks) == 0 && len(m.pairs) == 0 || m.has("contains") && len(checks) == 0 || m.has("matches") && len(checks) == 0 {
		d.fail(p.key.pos(), "%s is empty, so it checks nothing", p.key.Value)
	}
	return checks
}

func (d *decoder) partialCheck(n node, match Match) TextCheck {
	problems := len(d.faults) + len(d.unmet)
	check := TextCheck{Pos: n.pos(), Match: match, Want: d.text(n)}
	if check.Want.Expand(Ref.String) == "" && len(d.faults)+len(d.unmet) == problems {
		d.fail(n.pos(), "this is empty, so any text would pass")
	}
	if match == Matches {
		if _, err := check.Pattern(Ref.String); err != nil {
			d.fail(n.pos(), "%s", strings.Replace(err.Error(), "(?m)", "", 1))
		}
	}
	return check
}

// TableCheck compares a result with rows, a golden file or an oracle.
type TableCheck struct {
	Pos     diag.Pos // of the key that says which
	Golden  string
	Oracle  *Oracle
	Options table.Options

	rows  rows
	place place
}

var tableKeys = []string{"rows", "golden", "oracle", "columns", "ordered", "tolerance", "ignore", "key"}

func (d *decoder) tableCheck(expect mapping) *TableCheck { return d.tableCheckOf(expect, nil) }

// tableCheckOf is for the output of a command, if run is set.
func (d *decoder) tableCheckOf(expect mapping, run *Run) *TableCheck {
	if !slices.ContainsFunc(tableKeys, expect.has) {
		return nil
	}
	mistyped := len(d.faults) > 0 && slices.ContainsFunc(expect.pairs, func(p pair) bool { return !slices.Contains(tableKeys, p.key.Value) })
	chosen := d.oneOf(expect, mistyped, "a check of a table", expectationKeys...)
	if !chosen.key.given() {
		return nil
	}
	check := &TableCheck{Pos: chosen.key.pos(), Options: table.Options{
		Columns:   d.names(expect.get("columns")),
		Ignore:    d.names(expect.get("ignore")),
		Key:       d.names(expect.get("key")),
		Tolerance: d.tolerance(expect.get("tolerance")),
	}}
	if expect.has("columns") && len(check.Options.Columns) == 0 {
		d.want(expect.get("columns"), "at least one column")
	}
	if ordered := d.follow(expect.get("ordered")); !ordered.isList() {
		check.Options.Ordered = d.bool(ordered)
	} else if check.Options.OrderedBy = d.names(ordered); check.Options.OrderedBy == nil {
		d.want(ordered, "true, or at least one column")
	}
	switch chosen.key.Value {
	case "golden":
		check.Golden = d.atHome(chosen.value, d.path)
	case "oracle":
		check.Oracle = d.oracle(chosen, run)
	default:
		check.rows, check.place = d.rows(chosen.value), place{chosen.key.file, chosen.key.Line, chosen.key.Column}
	}
	return check
}

func (d *decoder) tolerance(n node) (tolerance table.Tolerance) {
	if !d.follow(n).isMap() {
		return table.Tolerance{Default: d.margin(n)}
	}
	m := d.pairs(n)
	tolerance.Default = d.marginKeys(m)
	for _, p := range m.pairs {
		if key := p.key.Value; key != "absolute" && key != "relative" {
			tolerance.Named = append(tolerance.Named, table.NamedMargin{Column: key, Margin: d.margin(p.value)})
		}
	}
	return tolerance
}

func (d *decoder) margin(n node) table.Margin {
	if d.follow(n).isMap() {
		return d.marginKeys(d.object(n, "absolute", "relative"))
	}
	return d.amount(n)
}

func (d *decoder) marginKeys(m mapping) table.Margin {
	margin, relative := d.amount(m.get("absolute")), d.amount(m.get("relative"))
	if margin.Relative != "" {
		d.want(m.get("absolute"), "a number")
	} else if relative.OfTime {
		d.want(m.get("relative"), "a share, such as 0.01 or 1%")
	}
	margin.Relative = cmp.Or(relative.Relative, relative.Absolute)
	return margin
}

var amountPattern = regexp.MustCompile(`^(\d*\.?\d+)(?:[eE]([-+]?\d{1,2}))? ?(%?)$`)

// amount reads a number, a percentage or a length of time.
func (d *decoder) amount(n node) table.Margin {
	text, ok := d.fixed(n)
	if m := amountPattern.FindStringSubmatch(text); m != nil {
		exponent, _ := strconv.Atoi(m[2])
		if m[3] != "" {
			return table.Margin{Relative: m[1] + "e" + strconv.Itoa(exponent-2)}
		}
		return table.Margin{Absolute: m[1] + "e" + strconv.Itoa(exponent)}
	}
	if length, err := time.ParseDuration(text); err == nil && length >= 0 {
		return table.Margin{Absolute: strconv.FormatInt(int64(length), 10) + "e-9", OfTime: true}
	}
	if ok {
		d.want(n, "a tolerance, such as 0.01, 1e-9, 2% or 5s")
	}
	return table.Margin{}
}
