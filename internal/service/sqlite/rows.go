package sqlite

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/seatrial/seatrial/internal/table"
)

// readRows runs a statement and, if it has a result, puts that in place of the last.
func readRows(stmt *sqlite3.Stmt, result *table.Spool) error {
	if stmt.ColumnCount() == 0 {
		return stmt.Exec()
	}
	result.Close()
	columns, row := make([]column, stmt.ColumnCount()), make([]table.Cell, stmt.ColumnCount())
	for i := range columns {
		declared := strings.ToUpper(stmt.ColumnDeclType(i))
		columns[i] = column{declared: declared, times: says(declared, "DATE", "TIMESTAMP"), json: says(declared, "JSON")}
	}
	for stmt.Step() {
		for i := range row {
			row[i] = columns[i].read(stmt, i)
		}
		if err := result.Append(row); err != nil {
			return err
		}
	}
	for i, c := range columns {
		result.Header.Columns = append(result.Header.Columns, table.Column{Name: stmt.ColumnName(i), Type: c.columnType()})
	}
	return cmp.Or(stmt.Err(), result.Flush())
}

// column is what is known of a column from its cells so far.
type column struct {
	declared    string
	stored      [sqlite3.NULL + 1]bool // some cell is of the storage class
	times, json bool
	text        []byte // of the current cell
}

func (c *column) read(stmt *sqlite3.Stmt, index int) table.Cell {
	class, kind := stmt.ColumnType(index), table.Number
	switch c.stored[class] = true; class {
	case sqlite3.NULL:
		return table.Cell{}
	case sqlite3.INTEGER:
		c.text = strconv.AppendInt(c.text[:0], stmt.ColumnInt64(index), 10)
	case sqlite3.FLOAT:
		value := stmt.ColumnFloat(index)
		if c.text = strconv.AppendFloat(c.text[:0], value, 'f', -1, 64); len(c.text) > 24 {
			c.text = strconv.AppendFloat(c.text[:0], value, 'g', -1, 64)
		}
	case sqlite3.BLOB:
		c.text, kind = hex.AppendEncode(append(c.text[:0], `\x`...), stmt.ColumnRawBlob(index)), table.String
	default:
		if c.text, kind = append(c.text[:0], stmt.ColumnRawText(index)...), table.String; c.json {
			kind = table.Document
		}
		// SQLite's own functions read only ISO 8601 as a time.
		if text := table.Borrow(c.text); c.times && !table.IsPlainTime(text) {
			_, c.times = table.ParseTime(text)
		}
	}
	return table.Cell{Text: table.Borrow(c.text), Kind: kind}
}

func says(declared string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
}

// columnType goes by what is stored, as SQLite does. The declared type says what that stands for.
func (c column) columnType() table.Type {
	s := c.stored
	number, text, blob := s[sqlite3.INTEGER] || s[sqlite3.FLOAT], s[sqlite3.TEXT], s[sqlite3.BLOB]
	switch {
	case number && (text || blob), text && blob:
		return table.Mixed
	case blob:
		return table.Bytes
	case !number && c.times:
		return table.Time
	case text && c.json:
		return table.JSON
	case text:
		return table.Text
	case says(c.declared, "BOOL"):
		return table.Bool
	case s[sqlite3.FLOAT] || !number || says(c.declared, "REAL", "FLOA", "DOUBLE", "NUMERIC", "DECIMAL"):
		return table.Decimal
	}
	return table.Integer
}
