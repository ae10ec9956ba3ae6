// Package diag is the vocabulary of diagnostics: a place in a user's file, an
// error that has one, and the nearest valid name to a mistyped one.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Pos is a place in a file. Line and Column count from 1; 0 is unknown.
type Pos struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// At returns the start of a line in the file at path.
func At(path string, line int) Pos {
	return Pos{File: Rel(path), Line: line, Column: 1}
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Errorf returns an [Error] at p.
func (p Pos) Errorf(format string, args ...any) error {
	return &Error{Pos: p, Err: fmt.Errorf(format, args...)}
}

// Error is a fault in something that a user wrote.
type Error struct {
	Pos Pos
	Err error
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// ByPlace orders errors as their places come in the files.
func ByPlace(a, b error) int {
	place := func(err error) Pos {
		if fault, ok := errors.AsType[*Error](err); ok {
			return fault.Pos
		}
		return Pos{}
	}
	p, q := place(a), place(b)
	return cmp.Or(cmp.Compare(p.File, q.File), p.Line-q.Line, p.Column-q.Column)
}

var workDir atomic.Pointer[string]

func init() {
	if dir, err := os.Getwd(); err == nil {
		workDir.Store(&dir)
	}
}

// Chdir changes the working folder, from which paths are spelled.
func Chdir(dir string) error {
	err := os.Chdir(dir)
	if err == nil {
		workDir.Store(&dir)
	}
	return err
}

// Rel spells path as a user would type it: from the working folder, unless
// that is longer. The result still opens the same file.
func Rel(path string) string {
	if workDir.Load() == nil || !filepath.IsAbs(path) {
		return path
	}
	dir := *workDir.Load()
	rel, err := filepath.Rel(dir, path)
	if err != nil || len(rel) >= len(path) {
		return path
	}
	if strings.HasPrefix(rel, "..") {
		// Through a symbolic link, ".." leads somewhere else.
		if resolved, err := filepath.EvalSymlinks(dir); err != nil || resolved != dir {
			return path
		}
	}
	return rel
}

// Nearest returns the valid name that is most like name, and whether it is near enough to be what was meant.
func Nearest(name string, valid []string) (nearest string, near bool) {
	distance := 0
	for i, candidate := range valid {
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if i == 0 || d < distance {
			nearest, distance = candidate, d
		}
	}
	return nearest, distance <= max(2, min(len(name)/2, 4)) && distance < len(nearest)
}

// Suggest ends a message about an unknown name. It offers the nearest valid
// name or, when none is near, lists them.
func Suggest(name string, valid []string) string {
	const listed = 20
	switch nearest, near := Nearest(name, valid); {
	case len(valid) == 0:
		return "there are none"
	case near || len(valid) > listed:
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "choose from " + strings.Join(valid, ", ")
}

// Shorten cuts text after so many bytes, between characters, and marks the cut.
func Shorten(text string, size int) string {
	if len(text) > size {
		return strings.ToValidUTF8(text[:size], "") + "…"
	}
	return text
}

// Count writes "1 row" or "2 rows".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Either writes "a, b or c".
func Either(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// Timeout is the cause of a context whose time has run out.
type Timeout time.Duration

func (t Timeout) Error() string { return "timed out after " + time.Duration(t).String() }

// After returns the place that follows text, if text starts at p.
func (p Pos) After(text string) Pos {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p.Line, p.Column, text = p.Line+strings.Count(text, "\n"), 1, text[last+1:]
	}
	p.Column += utf8.RuneCountInString(text)
	return p
}
