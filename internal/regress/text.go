package regress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/step"
	"github.com/seatrial/seatrial/internal/table"
)

// compareText turns text into rows of a place and a value: its lines or, if it is JSON, its leaves.
func (d *diff) compareText(ctx context.Context, runs []*runner.Observation, notes []*step.Note) (f finding, err error) {
	if slices.ContainsFunc(notes, func(n *step.Note) bool { return n.Text == nil }) {
		if slices.ContainsFunc(notes[1:], func(n *step.Note) bool { return (n.Text == nil) != (notes[1].Text == nil) }) {
			return f, unsteadyError("it is a table in some runs only")
		}
		return finding{changes: []change{{verb: "is a well-formed table on one side only"}}}, nil
	} else if same, err := allSame(notes); same || err != nil {
		return f, err
	}
	read, unit, options := d.readLines, "line", table.Options{Ordered: true}
	if !slices.ContainsFunc(notes, func(n *step.Note) bool { return document(n.Text) == nil }) {
		read, unit, options = d.readLeaves, "value", table.Options{Key: []string{"path"}}
	}
	placed, loose := make([]table.Source, len(notes)), make([]table.Source, len(notes))
	var counts []int
	for i, note := range notes {
		rows := table.NewSpool(d.Scratch)
		defer rows.Close()
		if err := cmp.Or(read(note.Text, rows), rows.Flush()); err != nil {
			return f, err
		}
		placed[i], counts = relocated(rows, runs[i]), append(counts, rows.Count)
		loose[i] = loosened(placed[i])
	}
	n, err := d.learn(ctx, placed[1:], table.Tolerance{})
	if err != nil {
		return f, err
	}
	// If the order varies, place by place everything looks like noise. And after an added line, every place has moved.
	if moved := unit == "line" && counts[0] != counts[1]; n.words > 0 || moved {
		anywhere, err := d.learn(ctx, loose[1:], table.Tolerance{})
		if err != nil {
			return f, err
		}
		if shuffled := anywhere.words < n.words; shuffled || moved {
			if shuffled {
				options, f.masked = table.Options{}, append(f.masked, "the order")
			}
			n, placed = anywhere, loose
		}
	}
	err = d.compareRows(ctx, n, placed, options, unit, &f)
	return f, err
}

// allSame spares short texts, which most are, the rest.
func allSame(notes []*step.Note) (bool, error) {
	const short = 1 << 20
	var first []byte
	for i, note := range notes {
		if note.Text.Size() != notes[0].Text.Size() || note.Text.Size() > short {
			return false, nil
		}
		text, err := note.Text.Tail(short)
		if i == 0 {
			first = text
		}
		if err != nil || !bytes.Equal(text, first) {
			return false, err
		}
	}
	return true, nil
}

// document returns nil unless the text is one JSON object or list.
func document(text *table.Buffer) []byte {
	const largest = 64 << 20
	if text.Size() > largest {
		return nil
	}
	whole, _ := text.Tail(largest)
	if whole = bytes.TrimSpace(whole); len(whole) == 0 || whole[0] != '{' && whole[0] != '[' || !gjson.ValidBytes(whole) {
		return nil
	}
	return whole
}

func (d *diff) readLeaves(text *table.Buffer, rows *table.Spool) (err error) {
	rows.Header.Columns = []table.Column{{Name: "path", Type: table.Text}, {Name: "value", Type: table.Mixed}}
	var walk func(path string, value gjson.Result)
	walk = func(path string, value gjson.Result) {
		index := 0
		if value.Type == gjson.JSON {
			value.ForEach(func(key, member gjson.Result) bool {
				if value.IsArray() {
					walk(path+"["+strconv.Itoa(index)+"]", member)
				} else if !d.ignore.has(key.Str, path+"."+key.Str) {
					walk(path+"."+key.Str, member)
				}
				index++
				return err == nil
			})
		}
		if index == 0 && err == nil {
			err = rows.Append([]table.Cell{{Text: path, Kind: table.String}, table.CellOfJSON(value.Raw)})
		}
	}
	walk("$", gjson.ParseBytes(document(text)))
	return err
}

func (d *diff) readLines(text *table.Buffer, rows *table.Spool) error {
	rows.Header.Columns = []table.Column{{Name: "line", Type: table.Integer}, {Name: "text", Type: table.Text}}
	stored, err := text.Open()
	if err != nil {
		return err
	}
	defer stored.Close()
	lines := bufio.NewReaderSize(stored, 64<<10)
	add := func(text string) error {
		return rows.Append([]table.Cell{{Text: strconv.Itoa(rows.Count + 1), Kind: table.Bare}, {Text: text, Kind: table.String}})
	}
	if head, _ := lines.Peek(8 << 10); bytes.IndexByte(head, 0) >= 0 {
		hash := sha256.New()
		_, err := io.Copy(hash, lines)
		return cmp.Or(err, add(fmt.Sprintf("binary, %d bytes, SHA-256 %x", text.Size(), hash.Sum(nil))))
	}
	for {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			err = cmp.Or(add(table.Borrow(line)), err)
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

var indexPattern = regexp.MustCompile(`\[\d+\]`)

// loosened forgets the number of each line, which is then only shown, and the index of each element.
func loosened(placed table.Source) table.Source {
	head := table.Table{Columns: slices.Clone(placed.Head().Columns)}
	isLine := head.Columns[0].Type == table.Integer
	if isLine {
		head.Columns[0].Type = table.Masked
	}
	return table.View{Of: placed, Header: head, Start: func() func(to, from []table.Cell) error {
		shown := make([]byte, table.MaskSize)
		return func(to, from []table.Cell) error {
			if copy(to, from); isLine {
				shown = append(shown[:table.MaskSize], from[0].Text...)
				to[0].Text = table.Borrow(shown)
			} else {
				to[0].Text = indexPattern.ReplaceAllString(from[0].Text, "[]")
			}
			return nil
		}
	}}
}
