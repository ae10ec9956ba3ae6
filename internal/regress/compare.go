package regress

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/step"
	"github.com/seatrial/seatrial/internal/table"
)

// unsteadyError says how the runs of the base differ, where no mask can hide it.
type unsteadyError string

func (e unsteadyError) Error() string { return string(e) }

// compare judges one thing. In runs and notes, the working tree comes first.
func (d *diff) compare(ctx context.Context, runs []*runner.Observation, notes []*step.Note) (f finding, err error) {
	if there := slices.IndexFunc(notes[1:], func(n *step.Note) bool { return n != nil }); there < 0 {
		return d.oneSided(notes[0], "is new since "+d.name)
	} else if slices.Contains(notes[1:], nil) {
		return f, unsteadyError("it is there in some runs only")
	} else if notes[0] == nil {
		return d.oneSided(notes[1], "is gone since "+d.name)
	}
	if slices.ContainsFunc(notes, func(n *step.Note) bool { return n.Rows == nil }) {
		return d.compareText(ctx, runs, notes)
	}
	sources := make([]table.Source, len(notes))
	for i, note := range notes {
		sources[i] = relocated(note.Rows, runs[i])
	}
	if sources, err = d.sameColumns(notes[0], sources, &f); err != nil || sources == nil {
		return f, err
	}
	options := table.Options{Ordered: notes[0].Options.Ordered, OrderedBy: notes[0].Options.OrderedBy, Tolerance: notes[0].Options.Tolerance, Key: notes[0].Options.Key}
	n, err := d.learn(ctx, sources[1:], options.Tolerance)
	if err != nil {
		return f, err
	}
	err = d.compareRows(ctx, n, sources, options, "row", &f)
	return f, err
}

func (d *diff) oneSided(note *step.Note, verb string) (f finding, err error) {
	const shown = 5
	c := change{verb: verb}
	if note.Rows != nil {
		var first table.Table
		first, _, err = table.First(note.Rows, shown)
		c.detail = strings.TrimSuffix(first.String(), "\n")
	}
	return finding{changes: []change{c}}, err
}

// sameColumns reports those that only one side has, and returns the sources with the others. It returns nil if there are none.
func (d *diff) sameColumns(note *step.Note, sources []table.Source, f *finding) ([]table.Source, error) {
	names := make([][]string, len(sources))
	for i, source := range sources {
		names[i] = numbered(source.Head().Names())
	}
	// Empty output names no columns, so it has any.
	some := slices.IndexFunc(names, func(n []string) bool { return len(n) > 0 })
	for i := range sources {
		if some >= 0 && len(names[i]) == 0 {
			sources[i], names[i] = sources[some].Head(), names[some]
		}
		if i > 1 && !slices.Equal(slices.Sorted(slices.Values(names[i])), slices.Sorted(slices.Values(names[1]))) {
			return nil, unsteadyError("its columns vary from run to run")
		}
	}
	left := func(name string) bool {
		qualified := []string{name}
		for _, short := range shortNames(note.Name) {
			qualified = append(qualified, short+"."+name)
		}
		return d.ignore.has(qualified...) || slices.Contains(note.Options.Ignore, name)
	}
	today, base := slices.DeleteFunc(slices.Clone(names[0]), left), slices.DeleteFunc(slices.Clone(names[1]), left)
	common := slices.DeleteFunc(slices.Clone(today), func(name string) bool { return !slices.Contains(base, name) })
	// The schema speaks for a table, and the keys of JSON have no order.
	if same := len(common) == len(today) && len(common) == len(base); !strings.HasPrefix(note.Name, tablePrefix) && (!same || !slices.Equal(today, base) && !isJSON(sources[0])) {
		f.changes = append(f.changes, change{verb: "has other columns than on " + d.name, detail: "- " + strings.Join(base, ", ") + "\n+ " + strings.Join(today, ", ")})
	}
	if len(common) == 0 {
		return nil, nil
	}
	for i, source := range sources {
		indexes := make([]int, len(common))
		for at, name := range common {
			indexes[at] = slices.Index(names[i], name)
		}
		sources[i] = table.Pick(source, indexes)
	}
	return sources, nil
}

// numbered tells apart the columns that share a name.
func numbered(names []string) []string {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			names[i] = fmt.Sprintf("%s (%d)", name, i+1)
		}
	}
	return names
}

// isJSON reports whether the cells of a source that has no types know their own.
func isJSON(source table.Source) bool {
	first, _, _ := table.First(source, 1)
	return len(first.Rows) > 0 && first.Columns[0].Type == table.Untyped &&
		slices.ContainsFunc(first.Rows[0], func(c table.Cell) bool { return c.Kind >= table.String })
}

// compareRows compares the working tree with the base, but for the noise.
func (d *diff) compareRows(ctx context.Context, n *noise, sources []table.Source, options table.Options, unit string, f *finding) error {
	if err := n.findChangedRows(ctx, sources[1], sources[0]); err != nil {
		return err
	}
	f.masked = append(f.masked, n.describe(unit)...)
	options, head := n.adapt(options, sources[0])
	options.Scratch = d.Scratch
	if options.Ordered || options.OrderedBy != nil {
		steady, err := table.Compare(ctx, n.masked(sources[1], head), n.masked(sources[len(sources)-1], head), options)
		if err != nil {
			return err
		} else if !steady.Equal() {
			options.Ordered, options.OrderedBy, f.masked = false, nil, append(f.masked, "the order")
		}
	}
	diff, err := table.Compare(ctx, n.masked(sources[1], head), n.masked(sources[0], head), options)
	if err != nil || diff.Equal() {
		return err
	}
	note := fmt.Sprintf("in %d of %s", diff.Missing, diag.Count(diff.WantRows, unit))
	if diff.WantRows != diff.GotRows {
		note = fmt.Sprintf("%s then, %d now", diag.Count(diff.WantRows, unit), diff.GotRows)
	}
	detail := diff.Grid() + "\n- on " + d.name + ", + in the working tree"
	if diff.Abridged() {
		detail += fmt.Sprintf("\nIn all, %d only then and %d only now.", diff.Missing, diff.Extra)
	}
	f.changes = append(f.changes, change{"differs from " + d.name, note, detail, diff.Missing + diff.Extra})
	return nil
}

// relocator spells the folders that are a run's own as every run does.
func relocator(o *runner.Observation) func(text string) string {
	return func(text string) string {
		for i := 0; i < len(o.Places) && strings.IndexByte(text, '/') >= 0; i++ {
			text = strings.ReplaceAll(text, o.Places[i][0], o.Places[i][1])
		}
		return text
	}
}

func relocated(source table.Source, o *runner.Observation) table.Source {
	relocate := relocator(o)
	fill := func(to, from []table.Cell) error {
		const shortestFolder = 12
		for i, cell := range from {
			if to[i] = cell; len(cell.Text) >= shortestFolder {
				to[i].Text = relocate(cell.Text)
			}
		}
		return nil
	}
	return table.View{Of: source, Header: source.Head(), Start: func() func(to, from []table.Cell) error { return fill }}
}
