// Package dataset reads a test's data as typed tables, and makes the sets that
// are no file of the user's: those that are generated, those that add rows to
// another, and the topics of a capture.
//
// A made set has a path in the cache that follows from its definition, so a
// reference to it can be filled in before it exists. [Set.Make] puts it there.
package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/generate"
	"github.com/seatrial/seatrial/internal/table"
)

// Set is one table of data.
type Set struct {
	feed.Topic
	Table string // its name in SQL
	Pos   diag.Pos

	Types   []Declared
	Nulls   []string // what stands for NULL in any column
	Decimal string   // [Comma], [Point], or "" if numbers have no separators

	Generated *generate.Table
	Refs      []Ref

	Captured *feed.Topic

	// A set that adds rows has those of Base, and then Added.
	Base  *Set
	Added []Row

	spaced bool
}

// Declared is the type that the user gives a column.
type Declared struct {
	Pos  diag.Pos
	Name string
	Type Type
}

// Ref makes a generated column a choice among the values of another set's.
type Ref struct {
	Pos    diag.Pos
	Column int
	Set    *Set
	Name   string
}

// Row is a row that a test adds. Without Names, it has a cell for each column.
type Row struct {
	Pos   diag.Pos
	Names []string
	Cells []table.Cell
}

// Made reports whether Seatrial writes the set's file.
func (s *Set) Made() bool { return s.Generated != nil || s.Base != nil || s.Captured != nil }

// Shared returns the set without the rows that were added to it.
func (s *Set) Shared() *Set { return cmp.Or(s.Base, s) }

// Source returns the user's file that the set comes from, or else its own.
func (s *Set) Source() string { return cmp.Or(s.Captured, &s.Shared().Topic).Path }

// Locate gives a made set its path.
func (s *Set) Locate() error {
	root, err := cache.Dir()
	parts := []string{s.Table, string(s.Format)}
	switch {
	case s.Generated != nil:
		parts = append(parts, generate.Version, fmt.Sprintf("%#v", *s.Generated))
	case s.Captured != nil:
		parts = append(parts, s.Captured.Path, cache.Stamp(s.Captured.Path))
	default:
		parts = append(parts, s.Base.Path, s.Base.stamp())
	}
	for _, ref := range s.Refs {
		parts = append(parts, fmt.Sprint(ref.Column), ref.Name, ref.Set.Path, ref.Set.stamp())
	}
	for _, row := range s.Added {
		parts = append(parts, fmt.Sprintf("%#v %#v", row.Names, row.Cells))
	}
	s.Path = filepath.Join(root, string(cache.Data), cache.Key(parts...), s.Table+"."+string(s.Format))
	return err
}

func (s *Set) stamp() string {
	if s.Made() {
		return s.reading()
	}
	return s.reading() + cache.Stamp(s.Path)
}

// reading is all that decides the set's typed rows, but for the content of its file.
func (s *Set) reading() string {
	text := fmt.Sprintf("%s %s %q %s %q", s.Format, s.Dates, s.Nulls, s.Decimal, s.Fields)
	for _, declared := range s.Types {
		text += fmt.Sprintf(" %q %s", declared.Name, declared.Type)
	}
	return text
}

// Key changes whenever the set's typed rows do.
func (s *Set) Key(store *cache.Cache) (string, error) {
	const recipe = "2"
	if s.Made() {
		return cache.Key(recipe, s.Path, s.reading()), nil
	}
	hash, err := store.HashFile(s.Path)
	return cache.Key(recipe, hash, s.reading()), err
}

// Make writes the file of a made set, unless the cache has it.
func (s *Set) Make(ctx context.Context, store *cache.Cache) error {
	if !s.Made() {
		return nil
	}
	_, err := store.Folder(ctx, cache.Data, filepath.Base(filepath.Dir(s.Path)), func(dir string) error {
		// A program that opens its input for writing must not change what other tests get.
		file, err := os.OpenFile(filepath.Join(dir, filepath.Base(s.Path)), os.O_WRONLY|os.O_CREATE, 0o444)
		if err != nil {
			return err
		}
		return cmp.Or(s.Write(ctx, store, file, s.Format), file.Close())
	})
	return err
}

func (s *Set) generate(ctx context.Context, store *cache.Cache, w io.Writer) error {
	definition := *s.Generated
	definition.Columns = slices.Clone(definition.Columns)
	for _, ref := range s.Refs {
		values, err := ref.values(ctx, store)
		if err != nil {
			return err
		}
		definition.Columns[ref.Column].Values = values
	}
	return definition.Write(ctx, w, s.Format)
}

// target returns the set and the column that the reference names.
func (r Ref) target(ctx context.Context, store *cache.Cache) (*Typed, int, error) {
	other, err := r.Set.Open(ctx, store)
	if err != nil {
		return nil, 0, err
	}
	index, err := other.find(r.Name, r.Pos)
	return other, index, err
}

func (r Ref) values(ctx context.Context, store *cache.Cache) (values []table.Cell, _ error) {
	other, index, err := r.target(ctx, store)
	if err != nil {
		return nil, err
	}
	var text []byte
	err = table.Each(ctx, other.Rows(), func(row []table.Cell) error {
		if cell := row[index]; cell.Kind != table.Null {
			if len(text)+len(cell.Text) > cap(text) {
				text = make([]byte, 0, max(64<<10, len(cell.Text)))
			}
			text = append(text, cell.Text...)
			values = append(values, table.Cell{Text: table.Borrow(text[len(text)-len(cell.Text):]), Kind: cell.Kind})
		}
		return nil
	})
	if err == nil && values == nil {
		err = r.Pos.Errorf("%s.%s holds no value to refer to", r.Set.Table, r.Name)
	}
	return values, err
}

// join writes the shared set as it is, and then the added rows in its manner.
func (s *Set) join(ctx context.Context, store *cache.Cache, file io.Writer) error {
	typed, err := s.Open(ctx, store)
	if err != nil {
		return err
	}
	w := &lineWriter{Writer: file, last: '\n'}
	if err := copyText(w, s.Base.Path); err != nil {
		return err
	}
	var text []byte
	if w.last != '\n' {
		text = append(text, '\n')
	}
	columns := make([]table.Column, len(typed.Columns))
	for i, column := range typed.Columns {
		columns[i] = table.Column{Name: column.Field, Type: column.Type.compared()}
	}
	encoder := table.NewEncoder(columns, s.Format)
	encoder.Separator = typed.Separator
	for _, row := range typed.written {
		text = encoder.AppendRow(text, row)
	}
	_, err = w.Write(text)
	return err
}

type lineWriter struct {
	io.Writer
	last byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.last = p[len(p)-1]
	}
	return w.Writer.Write(p)
}
