package event

import (
	"bufio"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/diag"
)

// Quoted returns a problem for each error that err joins, the first few with the line that they name.
func Quoted(err error) []Problem {
	const most = 50
	problems := problemsOf(err)
	for i := range problems[:min(len(problems), most)] {
		problems[i].quote()
	}
	return problems
}

// Problems is an error that has been described already.
type Problems []Problem

func (ps Problems) Error() string {
	var text strings.Builder
	for _, p := range ps {
		text.WriteString(p.Pos.String() + ": " + p.Title + "\n" + p.Detail + "\n")
	}
	return strings.TrimSpace(text.String())
}

func problemsOf(err error) (problems []Problem) {
	if described, ok := err.(Problems); ok { //nolint:errorlint // a joined error is taken apart below
		return slices.Clone(described)
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			problems = append(problems, problemsOf(err)...)
		}
		return problems
	}
	problem := Problem{Aborts: true}
	if fault, ok := errors.AsType[*diag.Error](err); ok {
		problem.Pos, err = fault.Pos, fault.Err
	}
	problem.Title, problem.Detail, _ = strings.Cut(strings.TrimSpace(err.Error()), "\n")
	return []Problem{problem}
}

// quote adds the line that the problem names, if that is one of plain text.
func (p *Problem) quote() {
	if info, err := os.Stat(p.Pos.File); err != nil || !info.Mode().IsRegular() || p.Pos.Line == 0 || p.Source != nil {
		return
	}
	file, err := os.Open(p.Pos.File)
	if err != nil {
		return
	}
	defer file.Close()
	for lines, number := bufio.NewScanner(file), 1; lines.Scan() && !strings.Contains(lines.Text(), "\x00"); number++ {
		if number == p.Pos.Line {
			p.Source = []Line{{number, strings.TrimPrefix(lines.Text(), "\uFEFF")}}
			return
		}
	}
}
