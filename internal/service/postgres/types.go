package postgres

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/table"
)

// result is rows, and what is known of each column.
type result struct {
	*table.Spool
	types     []uint32
	fractions []bool // some cell of a numeric is no integer
}

// read replaces the result if the statement has one.
func (r *result) read(rows *pgconn.ResultReader, conn *pgconn.PgConn) error {
	if fields := rows.FieldDescriptions(); len(fields) > 0 {
		r.Close()
		r.types, r.fractions = nil, make([]bool, len(fields))
		for _, field := range fields {
			r.Header.Columns, r.types = append(r.Header.Columns, table.Column{Name: field.Name}), append(r.types, field.DataTypeOID)
		}
	}
	row := make([]table.Cell, len(r.types))
	for rows.NextRow() && len(rows.Values()) > 0 {
		for i, value := range rows.Values() {
			row[i] = cellOf(value, r.types[i])
			r.fractions[i] = r.fractions[i] || r.types[i] == pgtype.NumericOID && strings.ContainsAny(row[i].Text, ".NI")
		}
		if err := r.Append(row); err != nil {
			_ = conn.Conn().Close() // rather than read the rest
			_, _ = rows.Close()
			return err
		}
	}
	_, err := rows.Close()
	return cmp.Or(err, r.Flush())
}

func cellOf(value []byte, oid uint32) table.Cell {
	switch {
	case value == nil:
		return table.Cell{}
	case oid == pgtype.BoolOID:
		return table.Cell{Text: strconv.FormatBool(value[0] == 't'), Kind: table.Bare}
	case oid == pgtype.JSONOID || oid == pgtype.JSONBOID:
		return table.Cell{Text: table.Borrow(value), Kind: table.Document}
	case oid == pgtype.TextOID || oid == pgtype.VarcharOID:
		return table.Cell{Text: table.Borrow(value), Kind: table.String}
	}
	return table.Cell{Text: table.Borrow(value), Kind: table.Bare}
}

var builtIn = sync.OnceValue(pgtype.NewMap)

// The server gives IDs from here on to the types that users create.
const firstUserOID = 16384

func (s *session) resolveTypes(ctx context.Context, r result) error {
	for i, oid := range r.types {
		column := &r.Header.Columns[i]
		if known, ok := builtIn().TypeForOID(oid); ok {
			if array, isArray := known.Codec.(*pgtype.ArrayCodec); isArray {
				column.Array, oid = true, array.ElementType.OID
			}
		} else if oid >= firstUserOID {
			element, err := s.value(ctx, `select coalesce(nullif(e.typbasetype, 0), e.oid) from pg_catalog.pg_type a
				join pg_catalog.pg_type e on e.oid = a.typelem where a.oid = $1 and a.typcategory = 'A'`, strconv.Itoa(int(oid)))
			if err != nil {
				return err
			}
			parsed, _ := strconv.ParseUint(element, 10, 32)
			column.Array, oid = element != "", uint32(parsed)
		}
		column.Type = typeOf(oid)
		// The sum of integers is a numeric, and as exact as they are.
		if oid == pgtype.NumericOID && !column.Array && !r.fractions[i] {
			column.Type = table.Integer
		}
	}
	return nil
}

func takesJSON(oid uint32) bool { return typeOf(oid) == table.JSON || oid == pgtype.TextOID }

var quoteElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayText writes a JSON list as an array.
func arrayText(value gjson.Result) string {
	switch {
	case value.Type == gjson.Null:
		return "NULL"
	case value.Type == gjson.String:
		return `"` + quoteElement.Replace(value.Str) + `"`
	case !value.IsArray():
		return `"` + quoteElement.Replace(value.Raw) + `"`
	}
	var elements []string
	for _, element := range value.Array() {
		elements = append(elements, arrayText(element))
	}
	return "{" + strings.Join(elements, ",") + "}"
}

func typeOf(oid uint32) table.Type {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		return table.Integer
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		return table.Decimal
	case pgtype.BoolOID:
		return table.Bool
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return table.Time
	case pgtype.TimeOID:
		return table.Clock
	case pgtype.BPCharOID:
		return table.Padded
	case pgtype.UUIDOID, pgtype.MacaddrOID:
		return table.Caseless
	case pgtype.ByteaOID:
		return table.Bytes
	case pgtype.JSONOID, pgtype.JSONBOID:
		return table.JSON
	}
	return table.Text
}
