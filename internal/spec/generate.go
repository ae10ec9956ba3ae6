package spec

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/dataset"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/generate"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

const maxGenerated = 1_000_000_000

func (d *decoder) generated(data *Data, p pair, outer mapping) {
	d.allow(outer, "generate", "format", "time", "add")
	m := d.object(p.value, "rows", "seed", "columns")
	topic := feed.Topic{Name: data.Name, Format: cmp.Or(d.format(outer.get("format")), record.CSV), Time: d.name(outer.get("time"))}
	set := d.set(data.Name, topic, p.key, mapping{})
	set.Generated = &generate.Table{Name: data.Name, Rows: int(d.units(m.get("rows"), 0, 0)), Seed: d.int(m.get("seed"), 0, math.MaxInt)}
	if rows := set.Generated.Rows; m.has("rows") && (rows < 0 || rows > maxGenerated) {
		d.want(m.get("rows"), "a number of rows from 0 to 1e9")
	}
	for _, column := range d.pairs(m.get("columns")).pairs {
		d.generatedColumn(set, column)
	}
	if !m.has("rows") || set.Types == nil {
		d.fail(p.key.pos(), "generate needs rows, which is their number, and columns")
	}
	d.locate(data, set)
}

var (
	rangeKeys  = []string{"min", "max", "skew", "sorted"}
	columnKeys = map[string][]string{
		generate.Sequence: {"min", "step"}, generate.Integer: rangeKeys, generate.Decimal: append([]string{"places"}, rangeKeys...),
		generate.Date: rangeKeys, generate.Timestamp: rangeKeys, generate.Text: {"min", "max", "skew"},
	}
	columnTypes = map[string]dataset.Type{
		generate.Sequence: dataset.Integer, generate.Integer: dataset.Integer, generate.Decimal: dataset.Decimal,
		generate.Boolean: dataset.Boolean, generate.Date: dataset.Date, generate.Timestamp: dataset.Timestamp,
	}
)

func (d *decoder) generatedColumn(set *dataset.Set, p pair) {
	m := mapping{node: p.value, pairs: []pair{p}}
	switch {
	case d.follow(p.value).isMap():
		m = d.pairs(p.value)
		kinds := []string{"type", "values", "ref"}
		if !d.oneOf(m, !slices.ContainsFunc(kinds, m.has) && !d.allow(m, append(kinds, "min", "max", "nulls")...), "a column", kinds...).key.given() {
			set.Types = append(set.Types, dataset.Declared{})
			return
		}
	case d.follow(p.value).isList():
		m.pairs[0].key = p.key.renamed("values")
	default:
		m.pairs[0].key = p.key.renamed("type")
	}
	c, t := generate.Column{Name: p.key.Value, Kind: generate.Choice, Nulls: d.share(m.get("nulls"), 0, 100), Skew: d.share(m.get("skew"), 50, 99)}, dataset.Text
	switch {
	case m.has("ref"):
		d.allow(m, "ref", "nulls", "skew")
		d.ref(set, m.get("ref"))
	case m.has("values"):
		d.allow(m, "values", "nulls", "skew")
		if t = d.values(&c, m.get("values")); c.Weights != nil && m.has("skew") {
			d.fail(m.get("skew").pos(), "these values have weights, so they take no skew")
		}
	default:
		if c.Kind = d.choice(m.get("type"), "type", generate.Kinds()...); c.Kind != "" {
			d.allow(m, append([]string{"type", "nulls"}, columnKeys[c.Kind]...)...)
		}
		t = cmp.Or(columnTypes[c.Kind], dataset.Text)
		d.bounds(&c, m, set.Generated.Rows)
	}
	if slices.ContainsFunc(set.Types, func(other dataset.Declared) bool { return record.Find([]string{other.Name}, c.Name) != nil }) {
		d.fail(p.key.pos(), "SQL could not tell this column from an earlier one")
	}
	set.Generated.Columns, set.Types = append(set.Generated.Columns, c), append(set.Types, dataset.Declared{Pos: p.key.pos(), Name: c.Name, Type: t})
}

func (n node) renamed(value string) node {
	n.Node = new(*n.Node)
	n.Value = value
	return n
}

func (d *decoder) bounds(c *generate.Column, m mapping, rows int) {
	const day, year2024 = 24 * 60 * 60, 1_704_067_200
	low, high := m.get("min"), m.get("max")
	switch c.Sorted = d.bool(m.get("sorted")); c.Kind {
	case generate.Sequence:
		c.Min, c.Step, c.Max = d.units(low, 0, 1), d.units(m.get("step"), 0, 1), math.MaxInt64
		if math.Abs(float64(c.Min))+math.Abs(float64(c.Step))*float64(rows) > 9e18 {
			d.fail(m.pos(), "this sequence would pass 64 bits")
		}
	case generate.Integer:
		c.Min, c.Max = d.units(low, 0, 0), d.units(high, 0, 1_000_000)
	case generate.Decimal:
		if c.Places = 2; m.has("places") {
			c.Places = min(max(d.int(m.get("places"), 0, 15), 0), 15)
		}
		c.Min, c.Max = d.units(low, c.Places, 0), d.units(high, c.Places, int64(math.Pow10(c.Places+3)))
	case generate.Boolean:
		c.Max = 1
	case generate.Text:
		if c.Min, c.Max = d.units(low, 0, 1), d.units(high, 0, 20); c.Min < 0 || c.Max > 100_000 {
			d.fail(m.pos(), "text has from 0 to 100000 letters")
		}
	case generate.Date, generate.Timestamp:
		if c.Min, c.Max = d.seconds(low, year2024), d.seconds(high, year2024+366*day-1); c.Kind == generate.Date {
			c.Min, c.Max = int64(math.Floor(float64(c.Min)/day)), int64(math.Floor(float64(c.Max)/day))
		}
	}
	if c.Max < c.Min && m.has("max") {
		d.fail(high.pos(), "max is less than min")
	} else if c.Max < c.Min {
		d.fail(low.pos(), "min is above the usual max; give a max too")
	}
	if c.Sorted && c.Skew > 0 {
		d.fail(m.get("skew").pos(), "a sorted column spreads its values evenly, so it takes no skew")
	}
}

// units reads a number as a count of the last of so many decimal places.
func (d *decoder) units(n node, places int, usual int64) int64 {
	text, ok := d.fixed(n)
	if !ok {
		return usual
	}
	value := new(big.Rat)
	if text = strings.ReplaceAll(text, "_", ""); amountPattern.MatchString(strings.TrimPrefix(text, "-")) && !strings.HasSuffix(text, "%") {
		_, ok = value.SetString(text)
		value.Mul(value, big.NewRat(int64(math.Pow10(places)), 1))
		if ok && value.IsInt() && value.Num().IsInt64() {
			return value.Num().Int64()
		}
	}
	if places == 0 {
		d.want(n, "a whole number")
	} else {
		d.want(n, "a number of at most 18 digits, with at most "+diag.Count(places, "decimal place"))
	}
	return usual
}

func (d *decoder) seconds(n node, usual int64) int64 {
	text, ok := d.fixed(n)
	if t, isTime := table.ParseTime(text); isTime {
		return t.Unix()
	} else if ok {
		d.want(n, "a date such as 2024-05-17, or a time such as 2024-05-17T09:30:00Z")
	}
	return usual
}

// share reads 5% or 0.05.
func (d *decoder) share(n node, leastPercent, mostPercent int) generate.Share {
	text, ok := d.fixed(n)
	if !ok {
		return 0
	}
	number, isPercent := strings.CutSuffix(strings.ReplaceAll(text, " ", ""), "%")
	percent, valid := new(big.Rat), amountPattern.MatchString(number)
	if valid {
		_, valid = percent.SetString(number)
	}
	if valid && !isPercent {
		percent.Mul(percent, big.NewRat(100, 1))
	}
	if !valid || percent.Cmp(big.NewRat(int64(leastPercent), 1)) < 0 || percent.Cmp(big.NewRat(int64(mostPercent), 1)) > 0 {
		d.want(n, fmt.Sprintf("a share of the rows, from %d%% to %d%%", leastPercent, mostPercent))
		return 0
	}
	percent.Mul(percent, big.NewRat(int64(generate.All), 100))
	return generate.Share(new(big.Int).Quo(percent.Num(), percent.Denom()).Int64())
}

// values reads a list, or a mapping of each value to its weight, and returns their type.
func (d *decoder) values(c *generate.Column, n node) dataset.Type {
	var items []node
	if d.follow(n).isMap() {
		total := int64(0)
		for _, p := range d.pairs(n).pairs {
			weight := d.units(p.value, 6, 1)
			if weight <= 0 || weight > 1e15 {
				d.want(p.value, "a weight above 0")
			}
			total += weight
			items, c.Weights = append(items, p.key), append(c.Weights, total)
		}
	} else {
		items = d.list(n)
	}
	for _, item := range items {
		if !d.follow(item).isScalar() {
			d.want(item, "a value")
		}
		c.Values = append(c.Values, d.fixedCell(item))
	}
	if c.Values == nil {
		d.want(n, "at least one value")
	}
	return dataset.Settle(c.Values)
}

func (d *decoder) ref(set *dataset.Set, n node) {
	name, column, ok := strings.Cut(d.name(n), ".")
	definition := mapping{pairs: d.scope.data}.pair(name)
	switch {
	case !ok:
		d.want(n, "a data set and its column, as in customers.id")
	case !definition.key.given():
		d.fail(n.pos(), "unknown data %q; %s", name, diag.Suggest(name, keysOf(d.scope.data)))
	default:
		faults := len(d.faults) + len(d.unmet)
		if other := d.data(definition); len(other.Sets) == 1 && other.Sets[0].Format != "" {
			// Rows that a test adds to that set leave this one as it is.
			set.Refs = append(set.Refs, dataset.Ref{Pos: n.pos(), Column: len(set.Generated.Columns), Set: other.Sets[0].Shared(), Name: column})
		} else if faults == len(d.faults)+len(d.unmet) {
			d.fail(n.pos(), "a column can refer only to data of one file, whose format is known")
		}
	}
}
