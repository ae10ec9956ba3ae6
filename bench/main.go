// Bench measures Seatrial beside its peers, in one run, and fails if a target is missed.
//
//	go run . [NAME...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"
)

// bench is what the benchmarks share.
type bench struct {
	dir      string
	seatrial string
	jobs     int
	rounds   int
	table    *tabwriter.Writer
	missed   bool
}

var benchmarks = []struct {
	name string
	run  func(*bench) error
}{
	{"help", (*bench).help},
	{"postgres", (*bench).postgres},
	{"command", (*bench).command},
	{"slices", (*bench).slices},
	{"compare", (*bench).compare},
	{"oracle", (*bench).oracle},
	{"diff", (*bench).diff},
	{"scale", (*bench).scale},
	{"boot", (*bench).boot},
	{"watch", (*bench).watch},
	{"gitea", (*bench).gitea},
	{"faults", (*bench).faults},
	{"fault-kinds", (*bench).faultKinds},
	{"model", (*bench).model},
	{"replay", (*bench).recordings},
	{"taps", (*bench).taps},
	{"pace", (*bench).pace},
	{"http", (*bench).flatHTTP},
	{"nats", (*bench).nats},
	{"merge", (*bench).merge},
	{"capture", (*bench).capture},
}

func main() {
	b := &bench{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	flag.IntVar(&b.jobs, "j", runtime.NumCPU(), "tests at once, for Seatrial and for each peer")
	flag.IntVar(&b.rounds, "rounds", 3, "report the median of this many")
	keep := flag.Bool("keep", false, "keep the generated projects, to profile them")
	leasing := flag.Bool("lease", false, "be the Go tests of the postgres benchmark, in the working folder")
	flag.Parse()
	var err error
	if play, ok := roles[flag.Arg(0)]; ok {
		err = play(flag.Args()[1:])
	} else if *leasing {
		_, err = inGo(b.jobs, lease)
	} else {
		err = b.run(flag.Args(), *keep)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(chosen []string, keep bool) (err error) {
	if b.dir, err = os.MkdirTemp("", "seatrial-bench-"); err != nil {
		return err
	}
	if keep {
		fmt.Fprintln(os.Stderr, "keeping", b.dir)
	} else {
		defer os.RemoveAll(b.dir)
	}
	bin := filepath.Join(b.dir, "programs") + "/"
	b.seatrial = bin + "seatrial"
	if _, err := measure("..", nil, "go", "build", "-o", bin, "./cmd/seatrial", "./e2e/app"); err != nil {
		return err
	}
	if err := os.Setenv("PATH", bin+":"+os.Getenv("PATH")); err != nil {
		return err
	}
	fmt.Fprintf(b.table, "work (-j %d)\tSeatrial\tbeside\tresult\ttarget\t\n", b.jobs)
	ran := 0
	for _, benchmark := range benchmarks {
		if len(chosen) == 0 || slices.Contains(chosen, benchmark.name) {
			fmt.Fprintln(os.Stderr, "measuring", benchmark.name)
			if ran++; err == nil {
				err = benchmark.run(b)
			}
		}
	}
	switch {
	case ran < len(chosen):
		err = errors.New("some of these are not the name of a benchmark")
	case err == nil && b.missed:
		err = errors.New("a target was missed")
	}
	return errors.Join(b.table.Flush(), err)
}

// report adds a row to the results.
func (b *bench) report(work, ours, theirs, result, target string, met bool) {
	verdict := "met"
	if !met {
		verdict, b.missed = "MISSED", true
	}
	fmt.Fprintf(b.table, "%s\t%s\t%s\t%s\t%s\t%s\n", work, ours, theirs, result, target, verdict)
}
