package eval

import (
	"math"

	"github.com/seatrial/seatrial/internal/dedalus/lang"
)

// expression is a term with its constants resolved.
type expression struct {
	*lang.Term
	constant    int64
	left, right *expression
}

func (m *Machine) expression(term *lang.Term) *expression {
	e := &expression{Term: term, constant: term.Int}
	switch {
	case term.Kind == lang.Constant && term.Type == lang.String:
		e.constant = m.intern(term.Text)
	case term.Kind == lang.Aggregate:
		e.left = m.expression(term.Args[0])
	case term.Kind == lang.Operation:
		e.left, e.right = m.expression(term.Args[0]), m.expression(term.Args[1])
	}
	return e
}

// mishap is an operation that has no result.
type mishap struct {
	term *lang.Term
	what string
}

// value computes an expression from the variables of its rule. A comparison gives 1 or 0,
// and an aggregate gives its variable.
func (e *expression) value(variables []int64) (int64, *mishap) {
	switch e.Kind {
	case lang.Variable:
		return variables[e.Slot], nil
	case lang.Aggregate:
		return e.left.value(variables)
	case lang.Operation:
		a, bad := e.left.value(variables)
		if bad != nil {
			return 0, bad
		}
		b, bad := e.right.value(variables)
		if bad != nil {
			return 0, bad
		}
		return apply(e.Term, a, b)
	}
	return e.constant, nil
}

// apply computes an operation, or one step of an aggregate.
func apply(term *lang.Term, a, b int64) (result int64, bad *mishap) {
	overflow := false
	switch term.Text {
	case "+", "sum", "count":
		result = a + b
		overflow = (result > a) != (b > 0)
	case "-":
		result = a - b
		overflow = (result < a) != (b > 0)
	case "*":
		result = a * b
		overflow = a != 0 && (result/a != b || a == -1 && b == math.MinInt64)
	case "/":
		if b == 0 {
			return 0, &mishap{term, "division by zero"}
		}
		result, overflow = a/b, a == math.MinInt64 && b == -1
	case "min":
		result = min(a, b)
	case "max":
		result = max(a, b)
	default:
		if compare(term.Text, a, b) {
			result = 1
		}
	}
	if overflow {
		return 0, &mishap{term, "this result does not fit in 64 bits"}
	}
	return result, nil
}

func compare(operator string, a, b int64) bool {
	switch operator {
	case "==":
		return a == b
	case "!=":
		return a != b
	case "<":
		return a < b
	case ">":
		return a > b
	case "<=":
		return a <= b
	}
	return a >= b
}
