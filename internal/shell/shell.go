// Package shell passes values to a shell script as text, never as code.
package shell

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const prefix = "seatrial_"

// ErrNotExpanded reports a value at a place where the shell has no variables.
var ErrNotExpanded = errors.New("the shell cannot take a reference after a backslash or in a quoted here-document; pass it in env or stdin")

// Script joins pieces of shell source into a script that takes the values
// between them as its arguments. Each arrives as one word, in or out of quotes.
func Script(pieces []string) (string, error) {
	if len(pieces) == 1 {
		return pieces[0], nil
	}
	source, offsets := pieces[0], make([]uint, len(pieces)-1)
	for i, piece := range pieces[1:] {
		offsets[i] = uint(len(source))
		source += variable(i) + piece
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		return "", fmt.Errorf("this is not a valid shell command: %w", err)
	}
	var script strings.Builder
	for i := range offsets {
		fmt.Fprintf(&script, "%s%d=${%[2]d} ", prefix, i+1)
	}
	script.WriteString("; set --; " + pieces[0])
	for i, offset := range offsets {
		around, ok := quotingAt(file, offset)
		if !ok {
			return "", ErrNotExpanded
		}
		script.WriteString(around.open + variable(i) + around.close + pieces[i+1])
	}
	return script.String(), nil
}

func variable(index int) string { return fmt.Sprintf("${%s%d}", prefix, index+1) }

// quoting is what makes a variable expand to exactly its value.
type quoting struct{ open, close string }

func quotingAt(file *syntax.File, offset uint) (around quoting, expands bool) {
	holds := func(node syntax.Node) bool { return node.Pos().Offset() <= offset && offset < node.End().Offset() }
	double := quoting{`"`, `"`}
	around = double
	// Outer nodes come first, so the innermost one decides.
	syntax.Walk(file, func(node syntax.Node) bool {
		if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc != nil && holds(redirect.Hdoc) {
			around = quoting{}
		}
		if node == nil || !holds(node) {
			return true
		}
		switch node := node.(type) {
		case *syntax.DblQuoted, *syntax.ArithmExp:
			around = quoting{}
		case *syntax.CmdSubst:
			around = double
		case *syntax.SglQuoted:
			around, expands = quoting{`'"`, `"'`}, !node.Dollar
		case *syntax.Comment:
			expands = true
		case *syntax.ParamExp:
			if expands = node.Pos().Offset() == offset; !expands {
				around = double // in ${name#pattern}, only its own quotes keep it from being a pattern
			}
		}
		return true
	})
	return around, expands
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Join writes a command as a user would type it.
func Join(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
