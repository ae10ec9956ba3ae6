package spec

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/table"
)

// source is the text of a file, and the changes to make in it. The YAML
// library knows where a value starts, but not where it ends, and would
// reformat the whole file if it wrote it.
type source struct {
	text    string
	starts  []int // of the lines
	newline string
	changes []change
}

type change struct {
	start, end int
	text       string
}

func newSource(file *File) *source {
	s := &source{text: file.source, newline: "\n"}
	if strings.Contains(s.text, "\r\n") {
		s.newline = "\r\n"
	}
	offset := 0
	for _, line := range file.lines() {
		s.starts, offset = append(s.starts, offset), offset+len(line)
	}
	if strings.HasPrefix(s.text, byteOrderMark) {
		s.starts[0] = len(byteOrderMark)
	}
	return s
}

func (s *source) String() string {
	slices.SortStableFunc(s.changes, func(a, b change) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, c := range s.changes {
		out.WriteString(s.text[done:max(done, c.start)] + c.text)
		done = max(done, c.end)
	}
	return out.String() + s.text[done:]
}

func (s *source) replace(start, end int, text string) {
	s.changes = append(s.changes, change{start, end, text})
}

func (s *source) offset(n *yaml.Node) int {
	offset := s.starts[min(n.Line, len(s.starts))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[offset:])
		offset += size
	}
	return offset
}

func (s *source) lineEnd(offset int) int {
	if i := strings.IndexAny(s.text[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(s.text)
}

// line returns a line break and what follows it.
func (s *source) line(indent int, text string) string {
	return s.newline + strings.Repeat(" ", indent) + text
}

// span is a list or a mapping in the text, with the comments inside it.
type span struct {
	start, end int
	comments   []string
}

// span finds the end of a value: its closing bracket, or else the last line that is indented more than indent.
func (s *source) span(n *yaml.Node, indent int) span {
	found := span{start: s.offset(n)}
	flow, depth, inside := n.Style&yaml.FlowStyle != 0, 0, 0
	last, lineStart := byte('\n'), -1
	for at := found.start; at < len(s.text); at++ {
		switch c := s.text[at]; {
		case c == '\n':
			last, lineStart = c, at+1
			continue
		case c == ' ' || c == '\t' || c == '\r':
			continue
		case c == '#' && strings.IndexByte(" \t\n", s.text[at-1]) >= 0:
			found.comments = append(found.comments, s.text[at:s.lineEnd(at)])
			at = s.lineEnd(at) - 1
			continue
		case !flow && last == '\n' && lineStart >= 0 && at-lineStart <= indent:
			return span{found.start, found.end, found.comments[:inside]}
		case (c == '"' || c == '\'') && strings.IndexByte("[{,:-\n", last) >= 0:
			at = s.closingQuote(at)
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
		last, found.end, inside = s.text[at], at+1, len(found.comments)
		if flow && depth == 0 {
			break
		}
	}
	return span{found.start, found.end, found.comments[:inside]}
}

func (s *source) closingQuote(open int) int {
	quote := s.text[open]
	for at := open + 1; at < len(s.text); at++ {
		switch {
		case quote == '"' && s.text[at] == '\\', quote == '\'' && strings.HasPrefix(s.text[at:], "''"):
			at++
		case s.text[at] == quote:
			return at
		}
	}
	return len(s.text) - 1
}

func (s *source) editRows(at site, rows []rowEdit) {
	if at.rows.Style&yaml.FlowStyle != 0 {
		s.editFlow(at, rows)
	} else {
		s.editBlock(at, rows)
	}
}

// editBlock changes the lines of a list with dashes.
func (s *source) editBlock(at site, rows []rowEdit) {
	indent, keyEnd := at.rows.Column-1, s.offset(at.key)
	keyEnd += strings.IndexByte(s.text[keyEnd:], ':') + 1
	after, left := s.lineEnd(keyEnd), 0
	for _, row := range rows {
		if row.keep || row.text != "" {
			left++
		}
		if row.old == table.None {
			s.replace(after, after, s.line(indent, "- "+row.text))
			continue
		}
		old := s.span(at.rows.Content[row.old], indent)
		after = s.lineEnd(old.end)
		if row.keep {
			continue
		}
		// From the end of the line above to the end of this one, only comments are worth keeping.
		dash := strings.LastIndexByte(s.text[:old.start], '-')
		start := len(strings.TrimSuffix(s.text[:strings.LastIndexByte(s.text[:dash], '\n')], "\r"))
		text, tail := "", s.text[old.end:after]
		for _, comment := range old.comments {
			text += s.line(indent, comment)
		}
		if row.text != "" {
			text += s.line(indent, "- "+row.text+tail)
		} else if comment := strings.TrimSpace(tail); comment != "" {
			text += s.line(indent, comment)
		}
		s.replace(start, after, text)
	}
	if left == 0 {
		s.changes = slices.Insert(s.changes, 0, change{keyEnd, keyEnd, " []"})
	}
}

// editFlow writes a list in brackets anew.
func (s *source) editFlow(at site, rows []rowEdit) {
	old, indent := s.span(at.rows, 0), at.key.Column+1
	var texts []string
	for _, row := range rows {
		if row.keep {
			kept := s.span(at.rows.Content[row.old], 0)
			texts = append(texts, s.text[kept.start:kept.end])
		} else if row.text != "" {
			texts = append(texts, row.text)
		}
	}
	const wide = 80
	oneLine := "[" + strings.Join(texts, ", ") + "]"
	if old.comments == nil && (len(texts) < 2 || len(oneLine) <= wide && (at.inFlow || len(at.rows.Content) > 0)) {
		s.replace(old.start, old.end, oneLine)
		return
	}
	dashes := !at.inFlow && len(texts) > 0 && at.rows.Line == at.key.Line && !strings.Contains(oneLine, "\n")
	var lines strings.Builder
	for _, comment := range old.comments {
		lines.WriteString(s.line(indent, comment))
	}
	for _, text := range texts {
		if dashes {
			lines.WriteString(s.line(indent, "- "+text))
		} else {
			lines.WriteString(s.line(indent, text+","))
		}
	}
	if dashes {
		s.replace(len(strings.TrimRight(s.text[:old.start], " ")), old.end, "")
		s.replace(s.lineEnd(old.end), s.lineEnd(old.end), lines.String())
	} else {
		s.replace(old.start, old.end, "["+lines.String()+s.line(indent-1, "]"))
	}
}
