package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

func textTable(names ...string) (t table.Table) {
	for _, name := range names {
		t.Columns = append(t.Columns, table.Column{Name: name})
	}
	return t
}

func textRow(texts ...string) (row []table.Cell) {
	for _, text := range texts {
		row = append(row, table.Cell{Text: text, Kind: table.Bare})
	}
	return row
}

// List says where each set comes from.
func List(names []string, sets []*Set) table.Table {
	list := textTable("name", "table", "from")
	for i, s := range sets {
		from := diag.Rel(s.Source())
		if generated := s.Shared().Generated; generated != nil {
			from = diag.Count(generated.Rows, "generated row")
		}
		if s.Added != nil {
			from += fmt.Sprintf(", and %d added", len(s.Added))
		}
		list.Rows = append(list.Rows, textRow(names[i], s.Table, from))
	}
	return list
}

// Describe returns the set's schema and its first rows. If the type of a column is in doubt, that is the error.
func (s *Set) Describe(ctx context.Context, store *cache.Cache, sample int) (string, error) {
	if s.Format == "" {
		return "", s.Pos.Errorf("the name of this file does not tell its format; give the data a format: %s", diag.Either(record.Formats))
	}
	t, err := s.Open(ctx, store)
	if err != nil {
		return "", err
	}
	schema := textTable("column", "type")
	for _, column := range t.Columns {
		schema.Rows = append(schema.Rows, textRow(column.Name, string(column.Type)))
	}
	first, _, err := table.First(t.Rows(), sample)
	first.Rows = append(first.Rows, t.Extra.Rows[:min(len(t.Extra.Rows), sample-len(first.Rows))]...)
	text := fmt.Sprintf("%s: %s\n\n%s\n%s", s.Table, diag.Count(t.Count+len(s.Added), "row"), schema, first)
	return text, cmp.Or(err, t.Doubts(func(string) bool { return true }))
}

// Write writes the set as programs get it or, in another format, as SQL does.
func (s *Set) Write(ctx context.Context, store *cache.Cache, w io.Writer, format record.Format) error {
	if s.Generated != nil {
		other := *s
		other.Format = format
		return other.generate(ctx, store, w)
	}
	switch {
	case format == s.Format && s.Base != nil:
		return s.join(ctx, store, w)
	case format == s.Format && s.Captured != nil:
		return s.writeCaptured(ctx, w, (*feed.Message).AppendLine)
	case format == s.Format:
		return copyText(w, s.Path)
	}
	t, err := s.Open(ctx, store)
	if err != nil {
		return err
	}
	if err := t.Doubts(func(string) bool { return true }); err != nil {
		return err
	} else if err := table.Write(ctx, w, t.Rows(), format); err != nil {
		return err
	}
	var text []byte
	for _, row := range t.Extra.Rows {
		text = table.NewEncoder(t.Extra.Columns, format).AppendRow(text, row)
	}
	_, err = w.Write(text)
	return err
}

func copyText(w io.Writer, path string) error {
	file, err := record.Open(path)
	if err != nil {
		return diag.At(path, 1).Errorf("%w", err)
	}
	defer file.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, file, make([]byte, 256<<10))
	return err
}
