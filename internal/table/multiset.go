package table

import "slices"

// inAnyOrder pairs as many rows as it can, one to one. It lists the wanted
// rows in their order, then those that are left over.
func (c *comparison) inAnyOrder() []Line {
	groups := map[string]int{}
	var key []byte
	group := func(t Table) []int {
		ids := make([]int, len(t.Rows))
		for i, row := range t.Rows {
			key = c.appendRowKey(key[:0], row)
			id, ok := groups[string(key)]
			if !ok {
				id = len(groups)
				groups[string(key)] = id
			}
			ids[i] = id
		}
		return ids
	}
	wantGroups, gotGroups := group(c.want), group(c.got)
	wants, gots := members(wantGroups, len(groups)), members(gotGroups, len(groups))

	tolerant := slices.ContainsFunc(c.margins, func(m *margin) bool { return m != nil })
	lines := unpaired(make([]Line, 0, len(wantGroups)), 0, len(wantGroups), 0, 0)
	for id := range len(groups) {
		if tolerant {
			c.pairNear(wants(id), gots(id), lines)
			continue
		}
		for i := range min(len(wants(id)), len(gots(id))) {
			lines[wants(id)[i]].Got = gots(id)[i]
		}
	}

	paired := make([]bool, len(gotGroups))
	for _, line := range lines {
		if line.Got != None {
			paired[line.Got] = true
		}
	}
	for got, id := range gotGroups {
		if !paired[got] {
			duplicate := len(wants(id)) > 0 && c.near(wants(id)[0], got)
			lines = append(lines, Line{Want: None, Got: got, Duplicate: duplicate})
		}
	}
	return lines
}

// members returns a function that lists the rows of a group.
func members(groupOf []int, groups int) func(id int) []int {
	bounds := make([]int, groups+2)
	for _, id := range groupOf {
		bounds[id+2]++
	}
	for i := 2; i < len(bounds); i++ {
		bounds[i] += bounds[i-1]
	}
	rows := make([]int, len(groupOf))
	for row, id := range groupOf {
		rows[bounds[id+1]] = row
		bounds[id+1]++
	}
	return func(id int) []int { return rows[bounds[id]:bounds[id+1]] }
}
