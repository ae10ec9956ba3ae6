package spec

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/seatrial/seatrial/internal/diag"
)

const maxFileSize = 64 << 20

// File is a YAML file as it was when it was read.
type File struct {
	Path  string
	Group bool // it holds a list of tests
	Needs Needs

	today  string // its path in the working tree, if Path is in a checkout
	shown  string
	source string
	lines  func() []string
	digest func() string
}

func readFile(path string) (*File, error) {
	shown := diag.Rel(path)
	var source strings.Builder
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(&source, io.LimitReader(file, maxFileSize+1)) // a pipe or a device has no size to ask for
	}
	if err != nil {
		return nil, diag.At(path, 1).Errorf("%w", withoutPath(err))
	} else if source.Len() > maxFileSize {
		return nil, diag.At(path, 1).Errorf("this file is larger than the limit of %d MiB; split it, or move rows to golden files", maxFileSize>>20)
	}
	return newFile(path, shown, source.String()), nil
}

func newFile(path, shown, source string) *File {
	return &File{
		Path: path, shown: shown, source: source,
		lines:  sync.OnceValue(func() []string { return strings.SplitAfter(source, "\n") }),
		digest: sync.OnceValue(func() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(source))) }),
	}
}

// Digest changes whenever the file does.
func (f *File) Digest() string { return f.digest() }

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Dir is the folder that the file's paths start from.
func (f *File) Dir() string { return filepath.Dir(f.Path) }

// Line returns a line of the file, counted from 1.
func (f *File) Line(number int) string {
	if lines := f.lines(); 1 <= number && number <= len(lines) {
		return strings.TrimPrefix(strings.TrimRight(lines[number-1], "\r\n"), byteOrderMark)
	}
	return ""
}

const byteOrderMark = "\uFEFF"

func (f *File) pos(line, column int) diag.Pos {
	return diag.Pos{File: f.shown, Line: max(line, 1), Column: max(column, 1)}
}

// parse returns the file's one document. Its node is nil if the file holds nothing.
func (f *File) parse() (node, error) {
	root, err := f.decode(f.source)
	if err != nil && loneDash.MatchString(f.source) && !strings.Contains(f.source, dashStandIn) {
		if root, err = f.decode(loneDash.ReplaceAllString(f.source, "${1}"+dashStandIn+"${2}")); err == nil && root.given() {
			restoreDashes(root.Node)
		}
	}
	return root, err
}

// YAML 1.2 wants quotes around the dash in [cat, -], which nobody writes. A stand-in keeps every position.
var loneDash = regexp.MustCompile(`([\[,] *)-( *[,\]])`)

const dashStandIn = "\uE000"

func restoreDashes(n *yaml.Node) {
	n.Value = strings.ReplaceAll(n.Value, dashStandIn, "-")
	for _, child := range n.Content {
		restoreDashes(child)
	}
}

func (f *File) decode(source string) (node, error) {
	root := node{file: f}
	for decoder := yaml.NewDecoder(strings.NewReader(source)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return root, f.syntaxError(err)
		case len(document.Content) == 0 || (node{Node: document.Content[0]}).isNull():
		case root.Node != nil:
			return root, f.pos(document.Line, 1).Errorf("a file holds one YAML document; to group tests, list them under tests")
		default:
			root.Node = document.Content[0]
		}
	}
}

// pastedPattern finds what comes with text that is copied from a page, and cannot be seen or seems harmless.
var pastedPattern = regexp.MustCompile("(?m)\\A```|^[ -]*(?:[\\w.$-]+:)?\u00a0")

// pasted returns the likely cause of a file's faults, or nil.
func (f *File) pasted() error {
	at := pastedPattern.FindStringIndex(f.source)
	switch {
	case at == nil:
		return nil
	case f.source[at[0]] == '`':
		return f.pos(1, 1).Errorf("this is a Markdown fence; remove it, and the one at the end")
	}
	return f.pos(1, 1).After(f.source[:at[1]-len("\u00a0")]).Errorf("this is a no-break space, which YAML takes for text; type a plain one")
}

func (f *File) syntaxError(err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return f.pos(1, 1).Errorf("%w", err)
	}
	message, line := fault.Message, f.Line(fault.Mark.Line)
	switch column := min(max(fault.Mark.Column, 1), len(line)); {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		message += "; YAML is indented with spaces, not tabs"
	case strings.Contains(line[:column], "${") && strings.Contains(message, "','"):
		message += `; inside [ ] or { }, put a reference in quotes: "${a.b}"`
	case strings.Contains(message, "mapping values are not allowed"):
		message += `; put text that holds ": " in quotes`
	}
	return f.pos(fault.Mark.Line, fault.Mark.Column).Errorf("%s", message)
}
