package dedalus

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode"

	"github.com/seatrial/seatrial/internal/diag"
)

// The largest bounds.
const (
	MaxEOT   = 1000
	MaxNodes = 32
)

// Bounds says which runs there are.
type Bounds struct {
	Nodes   []string
	EOT     int // the last tick
	EFF     int // the first tick at which no message is lost
	Crashes int // how many nodes may crash
}

// Validate reports what is wrong with the bounds.
func (b Bounds) Validate() error {
	switch {
	case len(b.Nodes) < 1 || len(b.Nodes) > MaxNodes:
		return fmt.Errorf("nodes takes from 1 to %d names", MaxNodes)
	case b.EOT < 1 || b.EOT > MaxEOT:
		return fmt.Errorf("eot takes a number from 1 to %d", MaxEOT)
	case b.EFF < 0 || b.EFF > b.EOT:
		return fmt.Errorf("eff takes a number from 0 to eot, which is %d", b.EOT)
	case b.Crashes < 0 || b.Crashes > len(b.Nodes):
		return fmt.Errorf("crashes takes a number from 0 to the number of nodes, which is %d", len(b.Nodes))
	}
	for i, node := range b.Nodes {
		switch {
		case node == "":
			return errors.New("a node has no name")
		case strings.ContainsFunc(node, func(r rune) bool { return r == ',' || r == '"' || !unicode.IsPrint(r) }):
			return fmt.Errorf("the name of the node %q has a comma, a quote or a character that cannot be printed", node)
		case slices.Contains(b.Nodes[:i], node):
			return fmt.Errorf("the node %q is named twice", node)
		}
	}
	return nil
}

func (b Bounds) String() string {
	crashes := fmt.Sprintf("at most %d crashes", b.Crashes)
	if b.Crashes < 2 {
		crashes = []string{"no crashes", "at most 1 crash"}[b.Crashes]
	}
	return fmt.Sprintf("nodes %s; EOT %d, EFF %d, %s", strings.Join(b.Nodes, ", "), b.EOT, b.EFF, crashes)
}

// Combinations returns how many sets of faults the bounds allow, the empty one included.
func (b Bounds) Combinations() *big.Int {
	nodes, total := int64(len(b.Nodes)), new(big.Int)
	for crashed := range int64(b.Crashes) + 1 {
		ticks := new(big.Int).Exp(big.NewInt(int64(b.EOT-1)), big.NewInt(crashed), nil)
		total.Add(total, ticks.Mul(ticks, new(big.Int).Binomial(nodes, crashed)))
	}
	return total.Lsh(total, uint(nodes*(nodes-1)*int64(max(b.EFF-1, 0))))
}

// Allow reports why the bounds do not allow a set of faults, if they do not.
func (b Bounds) Allow(faults []Fault) error {
	var crashed []string
	for i, f := range faults {
		for _, node := range f.nodes() {
			if !slices.Contains(b.Nodes, node) {
				return fmt.Errorf("%s: unknown node %q; %s", f, node, diag.Suggest(node, b.Nodes))
			}
		}
		switch {
		case slices.Contains(faults[:i], f):
			return fmt.Errorf("%s: this is stated twice", f)
		case f.From == f.To:
			return fmt.Errorf("%s: what a node sends to itself is never lost", f)
		case !f.IsCrash() && (f.Tick < 1 || f.Tick >= b.EFF):
			return fmt.Errorf("%s: the tick must be at least 1 and before eff, which is %d", f, b.EFF)
		case !f.IsCrash():
		case f.Tick < 1 || f.Tick >= b.EOT:
			return fmt.Errorf("%s: the tick must be at least 1 and before eot, which is %d", f, b.EOT)
		case slices.Contains(crashed, f.From):
			return fmt.Errorf("%s: a node crashes only once", f)
		case len(crashed) == b.Crashes:
			return fmt.Errorf("%s: crashes is %d, which does not allow this one", f, b.Crashes)
		default:
			crashed = append(crashed, f.From)
		}
	}
	return nil
}
