package main

import (
	"fmt"
	"time"
)

// help times what every command pays before its work: loading the program, and its packages' initialisers.
func (b *bench) help() error {
	dir, err := b.project("empty", file{"main.go", "package main\n\nfunc main() {}\n"})
	if err != nil {
		return err
	}
	if _, err := measure(dir, nil, "go", "build", "-o", "empty", "main.go"); err != nil {
		return err
	}
	often := *b
	often.rounds = 101
	s, err := often.medians(
		func() (sample, error) { return measure(dir, nil, b.seatrial, "--help") },
		func() (sample, error) { return measure(dir, nil, "./empty") },
	)
	if err != nil {
		return err
	}
	ms := func(s sample) string { return fmt.Sprintf("%.1f ms", s.took.Seconds()*1000) }
	b.report("--help", ms(s[0]), "an empty Go program: "+ms(s[1]), fmt.Sprintf("%.0fx", ratio(s[0], s[1])), "under 30 ms", s[0].took < 30*time.Millisecond)
	return nil
}
