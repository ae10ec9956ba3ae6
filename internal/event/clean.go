package event

import (
	"slices"

	"github.com/seatrial/seatrial/internal/secret"
)

// Clean returns the problems without the secrets that they quote.
func Clean(problems []Problem) []Problem {
	problems = slices.Clone(problems)
	for i := range problems {
		p := &problems[i]
		p.Title, p.Note, p.Detail, p.Step, p.Source = secret.Clean(p.Title), secret.Clean(p.Note), secret.Clean(p.Detail), secret.Clean(p.Step), slices.Clone(p.Source)
		for j := range p.Source {
			p.Source[j].Text = secret.Clean(p.Source[j].Text)
		}
	}
	return problems
}
