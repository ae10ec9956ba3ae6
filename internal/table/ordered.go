package table

// How far ahead to look for the place where two sequences agree again.
const lookAhead = 32

// inOrder pairs rows in sequence. The verdict needs only positions; looking
// ahead keeps one missing row from showing all later ones as changed.
func (c *comparison) inOrder() []Line {
	wants, gots := len(c.want.Rows), len(c.got.Rows)
	lines := make([]Line, 0, max(wants, gots))
	want, got, budget := 0, 0, 1<<20
	for want < wants && got < gots {
		if c.equal(want, got) {
			lines = append(lines, Line{Want: want, Got: got})
			want, got = want+1, got+1
			continue
		}
		skipWant, skipGot := 1, 1
	search:
		for distance := 1; distance <= lookAhead && budget > 0; distance++ {
			budget -= distance
			for w := range distance + 1 {
				if g := distance - w; want+w < wants && got+g < gots && c.equal(want+w, got+g) {
					skipWant, skipGot = w, g
					break search
				}
			}
		}
		lines = unpaired(lines, want, want+skipWant, got, got+skipGot)
		want, got = want+skipWant, got+skipGot
	}
	return unpaired(lines, want, wants, got, gots)
}
