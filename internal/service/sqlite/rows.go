package sqlite

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/seatrial/seatrial/internal/table"
)

// readRows runs a statement and, if it has a result, puts that in t.
func readRows(stmt *sqlite3.Stmt, t *table.Table) error {
	if stmt.ColumnCount() == 0 {
		return stmt.Exec()
	}
	*t = table.Table{Columns: make([]table.Column, stmt.ColumnCount())}
	stored := make([]storage, len(t.Columns))
	for stmt.Step() {
		row := make([]table.Cell, len(t.Columns))
		for i := range row {
			class := stmt.ColumnType(i)
			stored[i][class], row[i] = true, readCell(stmt, i, class)
		}
		if err := t.Append(row); err != nil {
			return err
		}
	}
	for i := range t.Columns {
		t.Columns[i] = table.Column{Name: stmt.ColumnName(i), Type: stored[i].columnType(strings.ToUpper(stmt.ColumnDeclType(i)))}
		for _, row := range t.Rows {
			// SQLite's own functions read only ISO 8601 as a time.
			if t.Columns[i].Type == table.Time && row[i].Kind != table.Null {
				if _, ok := table.ParseTime(row[i].Text); !ok {
					t.Columns[i].Type = table.Text
				}
			}
			if t.Columns[i].Type == table.JSON && row[i].Kind == table.String {
				row[i].Kind = table.Document
			}
		}
	}
	return stmt.Err()
}

func readCell(stmt *sqlite3.Stmt, column int, class sqlite3.Datatype) table.Cell {
	switch class {
	case sqlite3.NULL:
		return table.Cell{}
	case sqlite3.INTEGER:
		return table.Cell{Text: strconv.FormatInt(stmt.ColumnInt64(column), 10), Kind: table.Number}
	case sqlite3.FLOAT:
		return table.Cell{Text: formatFloat(stmt.ColumnFloat(column)), Kind: table.Number}
	case sqlite3.BLOB:
		return table.Cell{Text: `\x` + hex.EncodeToString(stmt.ColumnRawBlob(column)), Kind: table.String}
	default:
		return table.Cell{Text: stmt.ColumnText(column), Kind: table.String}
	}
}

func formatFloat(value float64) string {
	if plain := strconv.FormatFloat(value, 'f', -1, 64); len(plain) <= 24 {
		return plain
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}

// storage says which storage classes the cells of a column have.
type storage [sqlite3.NULL + 1]bool

// columnType goes by what is stored, as SQLite does. The declared type says what that stands for.
func (s storage) columnType(declared string) table.Type {
	says := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(declared, word) {
				return true
			}
		}
		return false
	}
	number, text, blob := s[sqlite3.INTEGER] || s[sqlite3.FLOAT], s[sqlite3.TEXT], s[sqlite3.BLOB]
	switch {
	case number && (text || blob), text && blob:
		return table.Mixed
	case blob:
		return table.Bytes
	case !number && says("DATE", "TIMESTAMP"):
		return table.Time
	case text && says("JSON"):
		return table.JSON
	case text:
		return table.Text
	case says("BOOL"):
		return table.Bool
	case s[sqlite3.FLOAT] || !number || says("REAL", "FLOA", "DOUBLE", "NUMERIC", "DECIMAL"):
		return table.Decimal
	}
	return table.Integer
}
