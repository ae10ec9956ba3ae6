package sink

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// A Database runs SQL with arguments.
type Database interface {
	Query(ctx context.Context, sql string, args []table.Cell) (table.Table, error)
	Close()
}

// Tables inserts each message, which is a JSON object, into the table that its topic names.
type Tables struct {
	held
	ctx    context.Context
	db     Database
	tables map[string]*destination

	// Unused lists the fields that had no column.
	Unused []string

	// The rows that wait have the same table and columns, and keep their order.
	into    *destination
	columns []int
	args    []table.Cell
}

type destination struct {
	table.Table
	name    string
	indexes map[string]int // by field; -1 if it has no column
}

// NewTables returns a sink that owns the database's session.
func NewTables(ctx context.Context, db Database) *Tables {
	return &Tables{ctx: ctx, db: db, tables: map[string]*destination{}}
}

func (t *Tables) destination(name string) (d *destination, err error) {
	if d = t.tables[name]; d != nil {
		return d, nil
	}
	schema, rest, qualified := strings.Cut(name, ".")
	if d = (&destination{name: table.QuoteName(name), indexes: map[string]int{}}); qualified {
		d.name = table.QuoteName(schema) + "." + table.QuoteName(rest)
	}
	if d.Table, err = t.db.Query(t.ctx, "select * from "+d.name+" limit 0", nil); err == nil {
		t.tables[name] = d
	}
	return d, err
}

func (t *Tables) column(d *destination, field string) int {
	index, known := d.indexes[field]
	if !known {
		index = append(record.Find(d.Names(), field), -1)[0]
		if d.indexes[field] = index; index < 0 {
			t.Unused = append(t.Unused, field)
		}
	}
	return index
}

// Send implements [feed.Sink].
func (t *Tables) Send(m *feed.Message, _ time.Time) error {
	const mostArgs = 250
	d, err := t.destination(m.Topic)
	if err != nil {
		return err
	}
	var columns []int
	var cells []table.Cell
	if object := gjson.ParseBytes(m.Value); object.IsObject() {
		for name, value := range object.ForEach {
			if i := t.column(d, name.Str); i >= 0 {
				cell := table.CellOfJSON(value.Raw)
				if cell.Kind == table.Number || value.IsBool() {
					cell.Kind = table.Bare
				} else if cell.Kind == table.Document && !d.Columns[i].Array {
					cell.Kind = table.String
				}
				columns, cells = append(columns, i), append(cells, cell)
			}
		}
	}
	if columns == nil {
		return fmt.Errorf("the record %.80q has none of the columns of %s: %s", m.Value, m.Topic, strings.Join(d.Names(), ", "))
	}
	if d != t.into || !slices.Equal(columns, t.columns) || len(t.args) >= mostArgs {
		err = t.Flush()
	}
	t.into, t.columns, t.args = d, columns, append(t.args, cells...)
	return err
}

// Flush implements [feed.Sink].
func (t *Tables) Flush() error {
	if len(t.args) == 0 {
		return nil
	}
	names := make([]string, len(t.columns))
	for i, column := range t.columns {
		names[i] = table.QuoteName(t.into.Columns[column].Name)
	}
	sql := []byte("insert into " + t.into.name + " (" + strings.Join(names, ",") + ") values (")
	for i := range t.args {
		if i > 0 && i%len(names) == 0 {
			sql = append(sql, "),("...)
		} else if i > 0 {
			sql = append(sql, ',')
		}
		sql = strconv.AppendInt(append(sql, '$'), int64(i+1), 10)
	}
	defer t.since(time.Now())
	_, err := t.db.Query(t.ctx, string(sql)+")", t.args)
	t.args = t.args[:0]
	return err
}

// Finish implements [feed.Sink].
func (t *Tables) Finish() (time.Time, error) {
	err := t.Flush()
	return time.Now(), err
}

// Close implements [Sink].
func (t *Tables) Close() { t.db.Close() }
