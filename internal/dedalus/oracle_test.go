package dedalus

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// oracle evaluates one run in the plainest way, and shares only the parser with the checker:
// no index, no plan, no circuit. A value is its text, as a program would write it.
type oracle struct {
	*lang.Program
	Bounds
	faults []Fault
	ticks  map[int]database
}

type (
	database map[string]map[string][]string // by relation, then by the text of the tuple
	binding  []string                       // each variable's name, then its value
)

func (d database) add(relation string, cells []string) (added bool) {
	if d[relation] == nil {
		d[relation] = map[string][]string{}
	}
	key := strings.Join(cells, ", ")
	_, had := d[relation][key]
	d[relation][key] = cells
	return !had
}

// runOracle returns the violated tuples, sorted as text, and whether pre had any.
func runOracle(program *lang.Program, bounds Bounds, faults []Fault) (violated []string, checked bool) {
	o := oracle{program, bounds, faults, map[int]database{}}
	for tick := 1; tick <= o.EOT+1; tick++ {
		o.ticks[tick] = database{}
	}
	for _, fact := range o.Facts {
		if fact.Tick <= o.EOT {
			o.ticks[fact.Tick].add(fact.Name, cellsOf(fact.Args, nil))
		}
	}
	for tick := 1; tick <= o.EOT; tick++ {
		o.step(tick)
	}
	last := o.ticks[o.EOT]
	for key := range last["pre"] {
		if _, ok := last["post"][key]; !ok {
			violated = append(violated, "pre("+key+")")
		}
	}
	slices.Sort(violated)
	return violated, len(last["pre"]) > 0
}

func (o oracle) step(tick int) {
	for _, stratum := range o.Strata {
		for grew := true; grew; {
			grew = false
			for _, rule := range stratum.Rules {
				for _, head := range o.heads(rule, tick) {
					grew = o.ticks[tick].add(rule.Head.Name, head) || grew
				}
			}
		}
	}
	next := database{}
	for _, rule := range o.Rules {
		if rule.Timing != lang.Now {
			for _, head := range o.heads(rule, tick) {
				next.add(rule.Head.Name, head)
			}
		}
	}
	for relation, tuples := range next {
		for _, cells := range tuples {
			o.ticks[tick+1].add(relation, cells)
		}
	}
}

func (o oracle) rows(atom *lang.Atom, tick int) (rows [][]string) {
	if atom.Name != "crash" {
		return slices.Collect(maps.Values(o.ticks[cmp.Or(atom.Tick, tick)][atom.Name]))
	}
	for _, f := range o.faults {
		for _, observer := range o.Nodes {
			if f.To == "" {
				rows = append(rows, []string{strconv.Quote(observer), strconv.Quote(f.From), strconv.Itoa(f.Tick)})
			}
		}
	}
	return rows
}

// extend returns each way to match an atom, given a binding.
func (o oracle) extend(b binding, atom *lang.Atom, tick int) (extended []binding) {
rows:
	for _, row := range o.rows(atom, tick) {
		e := slices.Clip(b)
		for i, arg := range atom.Args {
			if arg.Kind == lang.Variable && valueOf(arg, e) == "" {
				e = append(e, arg.Text, row[i])
			} else if arg.Kind != lang.Wildcard && valueOf(arg, e) != row[i] {
				continue rows
			}
		}
		extended = append(extended, e)
	}
	return extended
}

func (o oracle) bindings(rule *lang.Rule, tick int) map[string]binding {
	all := []binding{{}}
	for _, atom := range rule.Body {
		if !atom.Negated {
			var next []binding
			for _, b := range all {
				next = append(next, o.extend(b, atom, tick)...)
			}
			all = next
		}
	}
	distinct := map[string]binding{}
	for _, b := range all {
		denied := slices.ContainsFunc(rule.Body, func(atom *lang.Atom) bool { return atom.Negated && o.extend(b, atom, tick) != nil })
		untrue := slices.ContainsFunc(rule.Comparisons, func(c *lang.Term) bool { return valueOf(c, b) == "false" })
		if !denied && !untrue && o.delivers(rule, b, tick) {
			distinct[strings.Join(b, " ")] = b
		}
	}
	return distinct
}

func (o oracle) delivers(rule *lang.Rule, b binding, tick int) bool {
	first := rule.Body[0].Args[0]
	if first.Kind == lang.Wildcard {
		return true
	}
	from, _ := strconv.Unquote(valueOf(first, b))
	to := from
	if rule.Timing == lang.Async {
		to, _ = strconv.Unquote(valueOf(rule.Head.Args[0], b))
	}
	stopped := slices.ContainsFunc(o.faults, func(f Fault) bool {
		return f.From == from && (f.To == "" && f.Tick <= tick || f.To == to && f.Tick == tick)
	})
	return slices.Contains(o.Nodes, from) && slices.Contains(o.Nodes, to) && (from == to || !stopped)
}

func (o oracle) heads(rule *lang.Rule, tick int) (heads [][]string) {
	groups := map[string][]binding{}
	for _, b := range o.bindings(rule, tick) {
		key := strings.Join(cellsOf(rule.Head.Args, b), " ")
		groups[key] = append(groups[key], b)
	}
	for _, group := range groups {
		head := cellsOf(rule.Head.Args, group[0])
		for i, arg := range rule.Head.Args {
			if arg.Kind == lang.Aggregate {
				values, sum := []int{}, 0
				for _, b := range group {
					value, _ := strconv.Atoi(valueOf(arg.Args[0], b))
					values, sum = append(values, value), sum+value
				}
				head[i] = strconv.Itoa(map[string]int{"count": len(values), "sum": sum, "min": slices.Min(values), "max": slices.Max(values)}[arg.Text])
			}
		}
		heads = append(heads, head)
	}
	return heads
}

func cellsOf(args []*lang.Term, b binding) (cells []string) {
	for _, arg := range args {
		cells = append(cells, valueOf(arg, b))
	}
	return cells
}

func valueOf(term *lang.Term, b binding) string {
	switch {
	case term.Kind == lang.Aggregate:
		return "?"
	case term.Kind == lang.Variable:
		if at := slices.Index(b, term.Text); at >= 0 {
			return b[at+1]
		}
		return ""
	case term.Kind == lang.Constant && term.Type == lang.String:
		return strconv.Quote(term.Text)
	case term.Kind == lang.Constant:
		return strconv.Itoa(int(term.Int))
	}
	left, right := valueOf(term.Args[0], b), valueOf(term.Args[1], b)
	x, err := strconv.Atoi(left)
	y, _ := strconv.Atoi(right)
	if err != nil {
		x = strings.Compare(left, right)
	}
	switch term.Text {
	case "+":
		return strconv.Itoa(x + y)
	case "-":
		return strconv.Itoa(x - y)
	case "*":
		return strconv.Itoa(x * y)
	case "/":
		return strconv.Itoa(x / y)
	}
	return strconv.FormatBool(x < y && strings.ContainsAny(term.Text, "<!") || x > y && strings.ContainsAny(term.Text, ">!") ||
		x == y && strings.HasSuffix(term.Text, "=") && term.Text != "!=")
}

// everySet returns each set of faults that the bounds allow.
func everySet(b Bounds) [][]Fault {
	sets := [][]Fault{nil}
	for _, node := range b.Nodes {
		for _, set := range sets {
			for tick := 1; tick < b.EOT && len(set) < b.Crashes; tick++ {
				sets = append(sets, append(slices.Clip(set), Fault{From: node, Tick: tick}))
			}
		}
	}
	for _, from := range b.Nodes {
		for _, to := range b.Nodes {
			for tick := 1; tick < b.EFF && from != to; tick++ {
				for _, set := range sets {
					sets = append(sets, append(slices.Clip(set), Fault{from, to, tick}))
				}
			}
		}
	}
	for _, set := range sets {
		slices.SortFunc(set, compareFaults)
	}
	return sets
}
