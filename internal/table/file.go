package table

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maruel/natural"
	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
)

// File describes rows that are written as text. In CSV and TSV, an empty field
// is NULL and "" is the empty string. In JSON Lines, a missing key is NULL.
type File struct {
	Path    string  // of a file, or of a folder of part files
	Shown   string  // how errors spell Path, if not as it is
	Content *Buffer // if set, it is read instead, and Path only names it
	Format  record.Format

	Names  []string // of the columns, if no line has them
	Saved  bool     // by people: see [record.NewSavedReader]
	Wanted []string // the names that tell its header, if it is

	Keys []string // of JSON Lines, if an earlier pass has found them all

	SkipEmpty bool // a row of only separators is none
}

// Records is the [Source] of a [File].
type Records struct {
	File
	Separator byte // between the fields

	parts   []string
	head    Table
	indexes map[string]int // of the keys of JSON Lines
}

// Parts lists the files of a folder, but for the markers and checksums that Hadoop and Spark leave beside them.
func Parts(path string) (parts []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err = filepath.WalkDir(path+"/", func(part string, entry fs.DirEntry, err error) error {
		switch hidden := part != path+"/" && strings.ContainsAny(filepath.Base(part)[:1], "._"); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && !entry.IsDir():
			parts = append(parts, part)
		}
		return nil
	})
	slices.SortFunc(parts, natural.Compare)
	return parts, err
}

// Records finds the columns: in the first header or, in JSON Lines, in all the records.
func (f File) Records() (_ *Records, err error) {
	r := &Records{File: f, Separator: f.Format.Separator(), parts: []string{f.Path}, head: Table{LooseNames: f.Saved && f.Format != record.JSONL}, indexes: map[string]int{}}
	if f.Content == nil {
		if r.parts, err = Parts(f.Path); err != nil {
			return nil, err
		}
	}
	for _, name := range f.Names {
		r.head.Columns = append(r.head.Columns, Column{Name: name})
	}
	c := r.Cursor()
	defer c.Close()
	for i := 0; f.Format == record.JSONL && i < len(f.Keys); i++ {
		r.indexes[f.Keys[i]], r.head.Columns = i, append(r.head.Columns, Column{Name: f.Keys[i]})
	}
	for f.Format == record.JSONL && f.Keys == nil && c.scan() {
		object := gjson.Parse(Borrow(c.reader.Raw()))
		if !object.IsObject() || !gjson.Valid(Borrow(c.reader.Raw())) {
			return nil, c.Pos().Errorf("this line is not a JSON object")
		}
		for name := range object.ForEach {
			if _, known := r.indexes[name.Str]; !known && len(r.indexes) <= MaxColumns {
				key := strings.Clone(name.Str)
				r.indexes[key], r.head.Columns = len(r.indexes), append(r.head.Columns, Column{Name: key})
			}
		}
	}
	for f.Format != record.JSONL && r.head.Columns == nil && c.nextPart() {
		r.Separator = c.reader.Separator()
		for _, name := range c.names() {
			r.head.Columns = append(r.head.Columns, Column{Name: name})
		}
	}
	if len(r.head.Columns) > MaxColumns {
		return nil, errTooWide
	}
	return r, c.err
}

// Head implements [Source].
func (r *Records) Head() Table { return r.head }

// Open implements [Source].
func (r *Records) Open() (Cursor, error) { return r.Cursor(), nil }

// Cursor is Open, for a caller that needs the place of each row.
func (r *Records) Cursor() *RecordCursor {
	return &RecordCursor{Records: r, left: r.parts, row: make([]Cell, len(r.head.Columns))}
}

// RecordCursor is the [Cursor] of [Records].
type RecordCursor struct {
	*Records
	left   []string
	file   io.ReadCloser
	reader *record.Reader
	row    []Cell
	blank  bool // the last row was a blank line that people saved
	err    error
}

// Pos is where the current row starts.
func (c *RecordCursor) Pos() diag.Pos { return c.reader.Pos() }

// Line is the line of Pos, at less cost.
func (c *RecordCursor) Line() int { return c.reader.Line() }

// Close implements [Cursor].
func (c *RecordCursor) Close() {
	if c.file != nil {
		_ = c.file.Close()
		c.file = nil
	}
}

func (c *RecordCursor) nextPart() bool {
	if c.Close(); len(c.left) == 0 || c.err != nil {
		return false
	}
	path := c.left[0]
	if c.left = c.left[1:]; c.Content != nil {
		c.file, c.err = c.Content.Open()
	} else {
		c.file, c.err = record.Open(path)
	}
	if c.Shown != "" {
		path = c.Shown + strings.TrimPrefix(path, c.Path)
	}
	switch {
	case c.err != nil:
		c.file, c.err = nil, diag.At(path, 1).Errorf("%w", c.err)
		return false
	case c.Saved:
		c.reader = record.NewSavedReader(c.file, path, c.Format, c.Wanted)
	default:
		c.reader = record.NewPrintedReader(c.file, path, c.Format, c.Names, c.Content == nil || c.Content.Size() > bufferSize)
	}
	if names := c.names(); c.head.Columns != nil && names != nil && !slices.Equal(names, c.head.Names()) {
		c.err = c.Pos().Errorf("this part has the columns %s, but the first has %s", strings.Join(names, ", "), strings.Join(c.head.Names(), ", "))
	}
	c.err = cmp.Or(c.reader.Err(), c.err)
	return c.err == nil
}

// names leaves out what a separator at the end of each line would make a column.
func (c *RecordCursor) names() []string {
	names := c.reader.Names
	for c.Saved && len(names) > 1 && names[len(names)-1] == "" && !slices.Contains(c.Wanted, "") {
		names = names[:len(names)-1]
	}
	return names
}

func (c *RecordCursor) scan() bool {
	for c.file != nil || c.nextPart() {
		if !c.reader.Scan() {
			if c.err = c.reader.Err(); c.blank && c.err == nil {
				c.err = diag.At(c.Pos().File, c.Line()-1).Errorf("this blank line could be a NULL or nothing; remove it or, for a NULL, move it up or use JSON Lines")
			}
			c.Close()
		} else if !c.SkipEmpty || !c.reader.Empty() {
			return true
		}
	}
	return false
}

// Next implements [Cursor].
func (c *RecordCursor) Next() ([]Cell, error) {
	if !c.scan() {
		return nil, c.err
	}
	if c.Format == record.JSONL {
		clear(c.row)
		next := 0
		gjson.Parse(Borrow(c.reader.Raw())).ForEach(func(name, value gjson.Result) bool {
			// Most records have their keys in the order of the first.
			if next >= len(c.row) || c.head.Columns[next].Name != name.Str {
				next = c.indexes[name.Str]
			}
			c.row[next], next = cellOf(value), next+1
			return true
		})
		return c.row, nil
	}
	for i, field := range c.reader.Fields() {
		switch {
		case i >= len(c.row) && strings.TrimSpace(Borrow(field.Text)) != "":
			return nil, c.Pos().Errorf("this row has %q in a column with no name", field.Text)
		case i >= len(c.row):
		case field.Quoted && c.Saved:
			c.row[i] = Cell{Borrow(field.Text), Quoted}
		case field.Quoted || len(field.Text) > 0:
			c.row[i] = Cell{Borrow(field.Text), Bare}
		default:
			c.row[i] = Cell{}
		}
	}
	c.blank = c.Saved && len(c.row) == 1 && c.row[0].Kind == Null
	return c.row, nil
}
