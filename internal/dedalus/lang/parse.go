package lang

import (
	"math"
	"slices"
	"unicode"

	"github.com/seatrial/seatrial/internal/diag"
)

var (
	comparators = []string{"==", "!=", "<", ">", "<=", ">="}
	functions   = []string{"count", "min", "max", "sum"}

	// operators is in order of rising precedence.
	operators = [][]string{{"+", "-"}, {"*", "/"}}
)

// parser adds the clauses of one file to a program.
type parser struct {
	tokens
	program *Program
	include func(path string, pos diag.Pos) error
}

func (p *parser) clauses() error {
	for p.text != "" {
		p.count = 0
		p.clause()
	}
	return p.err
}

func (p *parser) clause() {
	if p.text == "include" && p.scanner.Peek() != '(' {
		p.next()
		pos := p.pos
		path := p.string()
		if p.expect(";", `";"`); p.err == nil {
			if p.err = p.include(path, pos); p.err != nil {
				p.text = ""
			}
		}
		return
	}
	rule := &Rule{ID: len(p.program.Rules), Head: p.atom(p.headTerm)}
	switch {
	case !p.accept("@"):
	case p.accept("next"):
		rule.Timing = Next
	case p.accept("async"):
		rule.Timing = Async
	case unicode.IsDigit(p.first()):
		p.fact(rule.Head)
		return
	default:
		p.want("next, async or the number of a tick")
	}
	if p.text == ";" {
		p.fail(p.pos, "a fact needs the number of its tick, as in %s(…)@1;", rule.Head.Name)
	}
	p.expect(":-", `":-"`)
	for more := true; more; more = p.accept(",") {
		p.condition(rule)
	}
	p.expect(";", `"," or ";"`)
	p.program.Rules = append(p.program.Rules, rule)
}

func (p *parser) fact(atom *Atom) {
	atom.Tick = p.tick()
	for _, arg := range atom.Args {
		if arg.Kind != Constant {
			p.fail(arg.Pos, "a fact holds only strings and integers")
		}
	}
	if p.text == ":-" {
		p.fail(atom.Pos, "the head of a rule takes @next or @async, not the number of a tick")
	}
	p.expect(";", `";"`)
	p.program.Facts = append(p.program.Facts, atom)
}

func (p *parser) tick() int {
	pos := p.pos
	tick := p.integer("")
	if tick < 1 {
		p.fail(pos, "ticks count from 1")
	}
	return int(min(tick, math.MaxInt32))
}

// condition reads one part of a body.
func (p *parser) condition(rule *Rule) {
	negated := p.accept("notin")
	if negated || unicode.IsLower(p.first()) {
		atom := p.atom(p.bodyTerm)
		if atom.Negated = negated; p.accept("@") {
			atom.Tick = p.tick()
		}
		rule.Body = append(rule.Body, atom)
		return
	}
	left := p.expression(0)
	if !slices.Contains(comparators, p.text) {
		if left.Kind == Variable && p.text == "(" {
			p.fail(left.Pos, "the name of a relation starts in lower case")
		}
		p.want(diag.Either(comparators))
	}
	rule.Comparisons = append(rule.Comparisons, p.operation(left, 0))
}

func (p *parser) atom(term func() *Term) *Atom {
	atom := &Atom{Pos: p.pos}
	if !unicode.IsLower(p.first()) {
		p.want("a relation, which starts in lower case")
	}
	atom.Name = p.next()
	p.expect("(", `"("`)
	for more := p.text != ")"; more; more = p.accept(",") {
		atom.Args = append(atom.Args, term())
	}
	p.expect(")", `"," or ")"`)
	return atom
}

func (p *parser) headTerm() *Term {
	if !slices.Contains(functions, p.text) {
		return p.expression(0)
	}
	term := &Term{Pos: p.pos, Kind: Aggregate}
	term.Text = p.next()
	p.expect("<", `"<"`)
	if !unicode.IsUpper(p.first()) {
		p.want("a variable")
	}
	term.Args = []*Term{p.operand()}
	p.expect(">", `">"`)
	return term
}

func (p *parser) bodyTerm() *Term {
	if pos := p.pos; p.accept("_") {
		return &Term{Pos: pos, Kind: Wildcard}
	}
	term := p.expression(0)
	if term.Kind == Operation {
		p.fail(term.Pos, "arithmetic belongs in a head or a comparison; put a variable here, and compare it")
	}
	return term
}

// expression reads operators of the given precedence and above.
func (p *parser) expression(level int) *Term {
	if level == len(operators) {
		return p.operand()
	}
	left := p.expression(level + 1)
	for slices.Contains(operators[level], p.text) {
		left = p.operation(left, level+1)
	}
	return left
}

// operation reads an operator and what is on its right.
func (p *parser) operation(left *Term, level int) *Term {
	term := &Term{Pos: p.pos, Kind: Operation}
	term.Text = p.next()
	term.Args = []*Term{left, p.expression(level)}
	return term
}

func (p *parser) operand() *Term {
	term := &Term{Pos: p.pos, Kind: Constant, Type: Integer}
	switch first := p.first(); {
	case p.accept("("):
		term = p.expression(0)
		p.expect(")", `")"`)
	case p.accept("-"):
		if !unicode.IsDigit(p.first()) {
			return &Term{Pos: term.Pos, Kind: Operation, Text: "-", Args: []*Term{term, p.operand()}}
		}
		term.Int = p.integer("-")
	case unicode.IsDigit(first):
		term.Int = p.integer("")
	case first == '"':
		term.Type, term.Text = String, p.string()
		p.program.Strings = append(p.program.Strings, term.Text)
	case unicode.IsUpper(first):
		term.Kind, term.Type, term.Text = Variable, Unknown, p.next()
	case p.text == "_":
		p.fail(p.pos, "a wildcard has no value, so it belongs only in an atom of a body")
	default:
		p.want("a variable, a string in double quotes or an integer")
	}
	return term
}
