package table

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/seatrial/seatrial/internal/property"
)

// tenths is a row of a label, which is NULL if it is 0, and two numbers.
type tenths struct{ label, x, y int }

var spellings = []func(int) string{
	func(n int) string { return fmt.Sprint(n, "e-1") },
	func(n int) string { return big.NewRat(int64(n), 10).FloatString(1) },
	func(n int) string { return big.NewRat(int64(n), 10).FloatString(3) },
}

func spoolOf(dir string, points []tenths, spell func(int) string) *Spool {
	s := NewSpool(dir)
	s.Header.Columns = []Column{{"label", Integer, false}, {"x", Decimal, false}, {"y", Decimal, false}}
	for _, p := range points {
		_ = s.Append([]Cell{{strings.TrimPrefix(fmt.Sprint(p.label), "0"), Kind(min(p.label, 1))}, {spell(p.x), Bare}, {spell(p.y), Bare}})
	}
	_ = s.Flush()
	return s
}

// mostPairs is the textbook search for augmenting paths, over every pair of rows.
func mostPairs(want, got []tenths, near func(a, b tenths) bool) (pairs int) {
	partner := slices.Repeat([]int{None}, len(got))
	var place func(w int, seen []bool) bool
	place = func(w int, seen []bool) bool {
		for g := range got {
			if !seen[g] && near(want[w], got[g]) {
				if seen[g] = true; partner[g] == None || place(partner[g], seen) {
					partner[g] = w
					return true
				}
			}
		}
		return false
	}
	for w := range want {
		if place(w, make([]bool, len(got))) {
			pairs++
		}
	}
	return pairs
}

func TestCompareAgreesWithANaiveOne(t *testing.T) {
	dir := t.TempDir()
	for _, order := range []string{"any", "any again", "all", "label"} {
		t.Run(order, func(t *testing.T) {
			property.Check(t, func(t *rapid.T) { agreesWithNaive(t, dir, order) })
		})
	}
}

func agreesWithNaive(t *rapid.T, dir, order string) {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), uint64(len(order))))
	spread, labels, slack := 1+r.IntN(12), 1+r.IntN(3), r.IntN(3)
	want := make([]tenths, rapid.IntRange(0, 60).Draw(t, "rows"))
	for i := range want {
		want[i] = tenths{r.IntN(labels), r.IntN(2*spread) - spread, r.IntN(2*spread) - spread}
	}
	got, mode := slices.Clone(want), r.IntN(4)
	for i := range got {
		if mode > 0 && r.IntN(2) == 0 {
			got[i].x += slack * (r.IntN(3) - 1)
			got[i].y += slack * (r.IntN(3) - 1) * (mode % 2)
		}
	}
	for range r.IntN(3) * min(len(got), 1) {
		switch i, j := r.IntN(len(got)), r.IntN(len(got)); r.IntN(4) {
		case 0:
			got[i].x += slack + 1
		case 1:
			got[i] = got[j]
		case 2:
			got = append(got, got[i])
		default:
			got[i], got[j] = got[j], got[i]
		}
	}
	options := Options{Scratch: dir, memory: []int{1, 400, 4000, 400_000, 0}[r.IntN(5)], few: []int{1, 5, 1000}[r.IntN(3)]}
	within := func(a, b int) bool { return max(a-b, b-a) <= slack }
	near := func(a, b tenths) bool { return a.label == b.label && within(a.x, b.x) && within(a.y, b.y) }
	switch margin := (Margin{Absolute: fmt.Sprint(slack, "e-1")}); mode {
	case 0:
		near = func(a, b tenths) bool { return a == b }
	case 1:
		options.Tolerance.Default = margin
	case 2:
		options.Tolerance.Named = []NamedMargin{{"x", margin}}
		near = func(a, b tenths) bool { return a.label == b.label && within(a.x, b.x) && a.y == b.y }
	default:
		percent := []int{25, 50, 150}[slack]
		options.Tolerance.Default = Margin{Relative: fmt.Sprint(percent, "e-2")}
		within = func(a, b int) bool { return 100*max(a-b, b-a) <= percent*max(a, -a) }
	}
	pairs := mostPairs(want, got, near)
	equal := pairs == len(want) && pairs == len(got)
	switch order {
	case "all":
		options.Ordered, equal = true, slices.EqualFunc(want, got, near)
	case "label":
		options.OrderedBy, equal = []string{"label"}, equal && slices.EqualFunc(want, got, func(a, b tenths) bool { return a.label == b.label })
	default:
		r.Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
	}
	diff, err := Compare(t.Context(), spoolOf(dir, want, spellings[r.IntN(3)]), spoolOf(dir, got, spellings[r.IntN(3)]), options)
	counted := options.Ordered || options.OrderedBy != nil || diff.Missing == len(want)-pairs && diff.Extra == len(got)-pairs
	if text := diff.String(); err != nil || diff.Equal() != equal || !counted {
		t.Fatalf("%+v: want %d pairs and equal %v; got %d missing, %d extra, error %v\n%v\n%v\n%s", options, pairs, equal, diff.Missing, diff.Extra, err, want, got, text)
	}
}

func TestSpillsToDisk(t *testing.T) {
	const rows = 60_000
	dir, want := t.TempDir(), make([]tenths, rows)
	for i := range want {
		want[i] = tenths{1 + i/3, 10 * i, i % 7}
	}
	got := slices.Clone(want)
	for i := range got {
		got[i].x++
	}
	got[40_000].y, got[50] = 99, got[51]
	rand.New(rand.NewPCG(1, 2)).Shuffle(rows, func(i, j int) { got[i], got[j] = got[j], got[i] })
	sides := [2]*Spool{spoolOf(dir, want, spellings[1]), spoolOf(dir, got, spellings[2])}
	options := Options{Scratch: dir, memory: 200_000, Tolerance: Tolerance{Default: Margin{Absolute: "0.1"}}}
	diff, err := Compare(t.Context(), sides[0], sides[1], options)
	if text := diff.String(); err != nil || diff.Missing != 2 || diff.Extra != 2 || !strings.Contains(text, "+  13334  40000.100  9.900") {
		t.Errorf("%v\n%s", err, text)
	}
	// With every row changed, those that are shown still come in pairs.
	options.Tolerance = Tolerance{}
	if diff, err = Compare(t.Context(), sides[0], sides[1], options); err != nil || diff.Missing != rows || strings.Count(diff.String(), "^\n") != shownUnpaired {
		t.Errorf("%v\n%s", err, diff)
	}
	if left, _ := os.ReadDir(dir); len(left) != len(sides) {
		t.Errorf("want only the two results on disk, got %v", left)
	}
	options.Scratch = dir + "/absent"
	if _, err := Compare(t.Context(), sides[0], sides[1], options); err == nil {
		t.Error("nothing was written to disk")
	}
}

func TestALateRowChangesAType(t *testing.T) {
	column := func(texts ...string) *Spool {
		s := &Spool{Header: Table{Columns: []Column{{Name: "n"}}}}
		for _, text := range texts {
			_ = s.Append([]Cell{{text, Bare}})
		}
		return s
	}
	tolerance := Tolerance{Default: Margin{Absolute: "1"}}
	for _, c := range []struct {
		want, got *Spool
		options   Options
		equal     bool
	}{
		{column("1.0", "2", "3"), column("1", "2", "3"), Options{few: 1}, true},
		{column("1.0", "2", "007"), column("1", "2", "007"), Options{few: 1}, false},
		{column("1", "2", "3"), column("1", "2", "4"), Options{few: 1, Tolerance: tolerance}, false},
		{column("1", "2", "3"), column("1", "2", "3.5"), Options{few: 1, Tolerance: tolerance}, true},
	} {
		if diff, err := Compare(t.Context(), c.want, c.got, c.options); err != nil || diff.Equal() != c.equal {
			t.Errorf("equal should be %v; error %v\n%s", c.equal, err, diff)
		}
	}
}

func TestShortcutsAgreeWithTheLongWay(t *testing.T) {
	number := rapid.StringMatching(`-?[0-2]{1,3}0{0,45}(\.0{0,45}[0-2]{1,2})?(e-?[0-4]?[0-9])?`)
	instants := rapid.StringMatching(`(0000|1900|202[34])-(0[0-3]|1[23])-(0[01]|2[89]|3[01])([T ](00|2[34]):[056]0:[056]0(\.[01]{0,3})?(Z|[-+]0[05](:[03]0)?)?)?`)
	property.Check(t, func(t *rapid.T) {
		text := number.Draw(t, "number")
		value, _ := new(big.Rat).SetString(text)
		key, _ := appendNumber(nil, text)
		other, _ := appendNumber(nil, "+"+strings.TrimPrefix(value.FloatString(100), "-"))
		if read, _ := new(big.Rat).SetString(string(key)); read.Cmp(value) != 0 || strings.TrimPrefix(string(key), "-") != string(other) {
			t.Fatalf("%s has the keys %s and %s", text, key, other)
		}
		text = instants.Draw(t, "time")
		slow, isTime := ParseTime(text)
		if quick, ok := parsePlainTime(text); ok && (!isTime || quick.seconds != slow.Unix()) {
			t.Fatalf("%s is %v, but %v", text, slow, quick)
		}
	})
}

func TestChangesAreMadeVisible(t *testing.T) {
	long := strings.Repeat("x", 300)
	columns := []Column{{Name: "v", Type: Mixed}, {Name: "id", Type: Integer}}
	want := Table{Columns: columns, Rows: [][]Cell{{{"a b", String}, {}}, {{"7", Number}, {"1", Bare}}, {{long + "a", String}, {"2", Bare}}, {{"é", String}, {"3", Bare}}}}
	got := Table{Columns: columns, Rows: [][]Cell{{{"e\u0301", String}, {"3", Bare}}, {{long + "b", String}, {"2", Bare}}, {{"7", String}, {"1", Bare}}, {{"a\u00a0b ", String}, {}}}}
	diff, err := Compare(t.Context(), want, got, Options{Key: []string{"id"}})
	const shown = `   v                         id
-  "a b"                     NULL
+  "a\u00a0b "               NULL
   ^^^^^^^^^^^
-  7                         1
+  "7"                       1
   ^^^
-  …"xxxxxxxxxxxxxxxxxxxxa"  2
+  …"xxxxxxxxxxxxxxxxxxxxb"  2
   ^^^^^^^^^^^^^^^^^^^^^^^^
-  "\u00e9"                  3
+  "e\u0301"                 3
   ^^^^^^^^^
`
	if err != nil || diff.Grid() != shown {
		t.Errorf("%v\n%s", err, diff.Grid())
	}
}
