package spec

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/table"
)

// place is where a key is written.
type place struct {
	file         *File
	line, column int
}

// RowsEdit turns the rows that a test expects into those that it found.
type RowsEdit struct {
	place place
	rows  []rowEdit
}

// rowEdit keeps, replaces, removes or adds one row.
type rowEdit struct {
	old  int    // the index of the written row, or [table.None] for a new one
	text string // what to write, or "" to keep it or to remove it
	keep bool
}

// Edit returns the change that would make the check pass.
func (c *TableCheck) Edit(diff table.Diff) (RowsEdit, error) {
	edit := RowsEdit{place: c.place}
	lines := diff.Lines
	if !diff.Ordered {
		lines = interleave(lines)
	}
	for i, line := range lines {
		row := rowEdit{old: line.Want, keep: line.Paired()}
		if line.Want == table.None {
			var err error
			if row.text, err = writeRow(diff.Got.Columns, diff.Got.Rows[line.Got], c.rows.Columns != nil); err != nil {
				return edit, err
			}
			if i > 0 && lines[i-1].Got == table.None {
				edit.rows[len(edit.rows)-1].text = row.text
				continue
			}
		}
		edit.rows = append(edit.rows, row)
	}
	return edit, nil
}

// interleave moves each row that was not wanted next to one that is missing.
func interleave(lines []table.Line) []table.Line {
	first := slices.IndexFunc(lines, func(l table.Line) bool { return l.Want == table.None })
	if first < 0 {
		return lines
	}
	var mixed []table.Line
	extra := lines[first:]
	for _, line := range lines[:first] {
		if mixed = append(mixed, line); line.Got == table.None && len(extra) > 0 {
			mixed, extra = append(mixed, extra[0]), extra[1:]
		}
	}
	return append(mixed, extra...)
}

// Path is the file that the edit changes.
func (e RowsEdit) Path() string { return e.place.file.Path }

// Rewrite returns a file with its edits made. All else in it, comments
// included, stays as it was written.
func Rewrite(edits []RowsEdit) ([]byte, error) {
	file := edits[0].place.file
	if now, err := os.ReadFile(file.Path); err != nil || string(now) != file.source {
		return nil, cmp.Or(err, fmt.Errorf("%s was changed during the run", file.shown))
	}
	root, err := file.parse()
	if err != nil {
		return nil, err
	}
	sites := map[place]site{}
	findRows(file, root.Node, false, sites)
	text, counts := newSource(file), map[*yaml.Node]int{}
	for _, edit := range edits {
		at, pos := sites[edit.place], file.pos(edit.place.line, edit.place.column)
		if at.shared || at.rows == nil || at.rows.Kind != yaml.SequenceNode || slices.ContainsFunc(at.rows.Content, isShared) {
			return nil, pos.Errorf("these rows come from a variable or a flow, or share an anchor, so change them by hand")
		}
		text.editRows(at, edit.rows)
		counts[at.rows] = len(slices.DeleteFunc(slices.Clone(edit.rows), func(r rowEdit) bool { return !r.keep && r.text == "" }))
	}
	rewritten := newFile(file.Path, file.shown, text.String())
	if after, err := rewritten.parse(); err != nil || !sameBut(root.Node, after.Node, counts) {
		return nil, diag.Pos{File: file.shown}.Errorf("the rows cannot be rewritten safely in this layout, so change them by hand")
	}
	return []byte(rewritten.source), nil
}

// site is a rows key and its value.
type site struct {
	key, rows *yaml.Node
	inFlow    bool // the mapping that holds them is in braces
	shared    bool // an alias may make them another test's too
}

func findRows(file *File, n *yaml.Node, shared bool, sites map[place]site) {
	shared = shared || n.Anchor != ""
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && child.Value == "rows" {
			rows := n.Content[i+1]
			sites[place{file, child.Line, child.Column}] = site{child, rows, n.Style&yaml.FlowStyle != 0, shared || rows.Anchor != ""}
		}
		findRows(file, child, shared || n.Kind == yaml.MappingNode && i%2 == 1 && slices.Contains([]string{"vars", "flows"}, n.Content[i-1].Value), sites)
	}
}

func isShared(n *yaml.Node) bool { return n.Anchor != "" || n.Kind == yaml.AliasNode }

// sameBut reports whether two trees differ only in the given lists, which should now have the given lengths.
func sameBut(before, after *yaml.Node, lengths map[*yaml.Node]int) bool {
	if length, edited := lengths[before]; edited {
		return after.Kind == yaml.SequenceNode && len(after.Content) == length
	}
	return after != nil && before.Kind == after.Kind && before.Value == after.Value &&
		slices.EqualFunc(before.Content, after.Content, func(a, b *yaml.Node) bool { return sameBut(a, b, lengths) })
}

// writeRow writes a row as YAML that reads back equal.
func writeRow(columns []table.Column, row []table.Cell, named bool) (string, error) {
	cells, names := make([]string, len(row)), table.Table{Columns: columns}.Names()
	named = named && len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
	for i, cell := range row {
		var ok bool
		if cells[i], ok = writeCell(columns[i], cell); !ok {
			return "", errors.New("a value of the column " + columns[i].Name + " cannot be written in YAML; use a golden file")
		}
		if named {
			cells[i] = writeText(columns[i].Name) + ": " + cells[i]
		}
	}
	if named {
		return "{" + strings.Join(cells, ", ") + "}", nil
	}
	return "[" + strings.Join(cells, ", ") + "]", nil
}
