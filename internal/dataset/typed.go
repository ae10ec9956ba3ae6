package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// Schema is what a pass over a set finds.
type Schema struct {
	Columns []Column
	Habits  Habits
	Count   int // of the rows, without those that were added
}

// Column is a column of a set.
type Column struct {
	Name  string // in SQL
	Field string // in the file
	Type  Type

	// Why a column of text may be meant to have another type.
	Doubt     string
	DoubtLine int
	OfTheRow  bool // so it matters whichever columns are read
}

// Typed is a set whose types are known.
type Typed struct {
	*Set
	Schema
	Separator byte
	Extra     table.Table // the added rows

	shared  *Set
	records *table.Records
	written [][]table.Cell // the added rows, as the test spells them
}

// Open finds the types of a set. A fault in its data is a [diag.Error].
func (s *Set) Open(ctx context.Context, store *cache.Cache) (*Typed, error) {
	t := &Typed{Set: s, shared: new(*s.Shared())}
	var err error
	if t.shared.Path, err = t.shared.rowsFile(ctx, store); err != nil {
		return nil, err
	}
	key, err := t.shared.Key(store)
	if err != nil {
		return nil, s.Pos.Errorf("%w", err)
	}
	dir, err := store.Folder(ctx, cache.Data, cache.Key("schema", key), func(dir string) error {
		if err := t.findSchema(ctx, store); err != nil {
			return err
		}
		text, err := json.Marshal(t.Schema)
		return cmp.Or(err, os.WriteFile(filepath.Join(dir, schemaFile), text, 0o600))
	})
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, schemaFile))
	if err := cmp.Or(err, json.Unmarshal(text, &t.Schema)); err != nil {
		return nil, err
	}
	if err := t.openRecords(); err != nil {
		return nil, err
	}
	t.shared.adopt(t.Habits)
	return t, t.readAdded()
}

const schemaFile = "schema.json"

func (t *Typed) openRecords() (err error) {
	s := t.shared
	file := table.File{Path: s.Path, Format: s.Format, Saved: !s.Made(), SkipEmpty: !s.Made()}
	for _, column := range t.Columns {
		file.Keys = append(file.Keys, column.Field)
	}
	if t.records, err = file.Records(); err != nil {
		return err
	}
	t.Separator = t.records.Separator
	return nil
}

func (t *Typed) findSchema(ctx context.Context, store *cache.Cache) error {
	s := t.shared
	if s.Generated != nil {
		t.Columns = make([]Column, len(s.Types))
		for i, declared := range s.Types {
			t.Columns[i] = Column{Name: sqlName(declared.Name), Field: declared.Name, Type: declared.Type}
		}
		for _, ref := range s.Refs {
			other, index, err := ref.target(ctx, store)
			if err != nil {
				return err
			}
			t.Columns[ref.Column].Type = other.Columns[index].Type
		}
		t.Count = s.Generated.Rows
		return nil
	}
	if err := t.openRecords(); err != nil {
		return err
	}
	for i, field := range t.records.Head().Names() {
		name := cmp.Or(sqlName(field), fmt.Sprint("column_", i+1))
		for _, alias := range s.Fields {
			if record.Find([]string{field}, alias.Field) != nil {
				name = sqlName(alias.Name)
			}
		}
		if slices.Contains(t.names(), name) {
			return diag.At(s.Source(), 1).Errorf("two columns are named %s", name)
		}
		t.Columns = append(t.Columns, Column{Name: name, Field: field})
	}
	if t.Columns == nil && s.Captured != nil { // a topic that was silent
		t.Columns = []Column{{Name: feed.TimeField, Field: feed.TimeField, Type: Timestamp}}
	} else if t.Columns == nil {
		return diag.At(s.Path, 1).Errorf("this file is empty, so it names no columns")
	}
	for _, declared := range s.Types {
		index, err := t.find(declared.Name, declared.Pos)
		if err != nil {
			return err
		}
		t.Columns[index].Type = declared.Type
	}
	t.Habits = habitsOf(t.records, t.Separator == ',')
	s.adopt(t.Habits)
	return t.survey(ctx)
}

func sqlName(field string) string { return strings.ToLower(record.Words(field)) }

func (s Schema) names() []string {
	names := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		names[i] = column.Name
	}
	return names
}

func (t *Typed) find(name string, pos diag.Pos) (int, error) {
	index := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == sqlName(name) || c.Field == name })
	if index < 0 {
		return 0, pos.Errorf("%s has no column %q; %s", t.Table, name, diag.Suggest(name, t.names()))
	}
	return index, nil
}

func (t *Typed) readAdded() (err error) {
	t.Extra = t.Head()
	for _, row := range t.Added {
		if row.Names == nil && len(row.Cells) != len(t.Columns) {
			return row.Pos.Errorf("this row has %s, but %s has %d columns: %s", diag.Count(len(row.Cells), "cell"), t.Table, len(t.Columns), strings.Join(t.names(), ", "))
		}
		written, typed := make([]table.Cell, len(t.Columns)), make([]table.Cell, len(t.Columns))
		for i, cell := range row.Cells {
			index := i
			if row.Names != nil {
				if index, err = t.find(row.Names[i], row.Pos); err != nil {
					return err
				}
			}
			if typed[index], err = t.shared.read(t.Columns[index].Type, cell); err != nil {
				return t.Columns[index].misfit(row.Pos, cell, err)
			}
			written[index] = cell
		}
		t.written, t.Extra.Rows = append(t.written, written), append(t.Extra.Rows, typed)
	}
	return nil
}

// Doubts returns the first doubt about a column that matters.
func (t *Typed) Doubts(matters func(column string) bool) error {
	for _, column := range t.Columns {
		if column.Doubt != "" && (column.OfTheRow || matters(column.Name)) {
			return t.shared.place(column.DoubtLine).Errorf("%s", column.Doubt)
		}
	}
	return nil
}

// Head returns the columns, as a table with no rows.
func (s Schema) Head() (head table.Table) {
	for _, column := range s.Columns {
		head.Columns = append(head.Columns, table.Column{Name: column.Name, Type: column.Type.compared()})
	}
	return head
}

// Rows returns the rows of the shared set, each cell in the one spelling of its type.
func (t *Typed) Rows() table.Source {
	fill := func(to, from []table.Cell) (err error) {
		for i, cell := range from {
			if to[i], err = t.shared.read(t.Columns[i].Type, cell); err != nil {
				return fmt.Errorf("%s has changed during the run", diag.Rel(t.shared.Path))
			}
		}
		return nil
	}
	return table.View{Of: t.records, Header: t.Head(), Start: func() func(to, from []table.Cell) error { return fill }}
}
