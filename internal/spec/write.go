package spec

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/table"
)

var (
	plainPattern = regexp.MustCompile(`^\pL([\pL\d_./ -]*[\pL\d_.])?$`)
	keywords     = []string{"null", "true", "false", "yes", "no", "on", "off", "nan", "inf"}
)

// writeText writes a string, in quotes unless a reader could not take it for anything else.
func writeText(text string) string {
	if plainPattern.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func escapeRefs(text string) string {
	return refPattern.ReplaceAllStringFunc(text, func(ref string) string { return "$" + ref })
}

// writeCell returns the first spelling that reads back as the same value.
func writeCell(column table.Column, cell table.Cell) (string, bool) {
	switch {
	case cell.Kind == table.Null:
		return "null", true
	case !utf8.ValidString(cell.Text):
		return "", false
	case column.IsLiteral(cell) && cell.Kind != table.Document:
		return cell.Text, true
	}
	text := writeText(escapeRefs(cell.Text))
	if cell.Kind != table.Document && !strings.Contains(text, "${") {
		return text, true
	}
	for _, spelling := range []string{escapeRefs(gjson.Get(cell.Text, "@ugly").Raw), text} {
		file := newFile("", "", "["+spelling+"]")
		root, err := file.parse()
		d := newDecoder(file)
		if err != nil || len(root.Content) != 1 {
			continue
		}
		want := table.Table{Rows: [][]table.Cell{{d.value(d.child(root, 0)).Cell(Ref.String)}}}
		diff, err := table.Compare(context.Background(), want, table.Table{Columns: []table.Column{column}, Rows: [][]table.Cell{{cell}}}, table.Options{})
		if err == nil && d.faults == nil && d.unmet == nil && diff.Equal() {
			return spelling, true
		}
	}
	return "", false
}
