package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

const comparedRows = 10_000_000

// compare times whole runs in which a program prints one result, in another order than a golden file has it.
func (b *bench) compare() error {
	step := "steps: [{run: [cat, %s], output: csv, expect: {golden: want.csv%s}}]\n"
	dir, err := b.project("compare",
		file{"equal.yaml", fmt.Sprintf(step, "got.csv", "")},
		file{"wrong.yaml", fmt.Sprintf(step, "wrong.csv", "")},
		file{"near.yaml", fmt.Sprintf(step, "near.csv", ", tolerance: 0.001")})
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for name, change := range map[string]func(id int) string{
		"want.csv":  nil,
		"got.csv":   func(int) string { return "" },
		"near.csv":  func(id int) string { return "0" + strconv.Itoa(id%9+1) },
		"wrong.csv": func(id int) string { return map[bool]string{true: "1"}[id == comparedRows/3] },
	} {
		if err := writeResult(filepath.Join(dir, name), change); err != nil {
			return err
		}
	}
	// Both files at once, in the C locale, with all the memory that sort likes: the fastest way that was found.
	sum := func() (sample, error) {
		return measure(dir, []string{"LC_ALL=C"}, "sh", "-c", `sort want.csv | md5sum >a & sort got.csv | md5sum >b; wait; cmp a b`)
	}
	wrong := func() (sample, error) {
		s, err := measure(dir, []string{"SEATRIAL_CACHE=" + filepath.Join(dir, ".cache")}, "sh", "-c", `"$0" test wrong.yaml; [ $? = 1 ]`, b.seatrial)
		if err == nil && !bytes.Contains(s.output, []byte("+  "+strconv.Itoa(comparedRows/3))) {
			err = fmt.Errorf("want the changed row in\n%s", s.output)
		}
		return s, err
	}
	m, err := b.medians(sum, b.test(dir, 1, "equal.yaml"), wrong, b.test(dir, 1, "near.yaml"))
	if err != nil {
		return err
	}
	for i, c := range []struct {
		work  string
		least float64
	}{{"that are equal", 2}, {"with one wrong cell", 1}, {"every row within a tolerance", 0.5}} {
		s := m[i+1]
		b.report("two results of 10M rows, "+c.work, timeAndMemory(s), "sort | md5sum, "+timeAndMemory(m[0]), fmt.Sprintf("%.1fx", ratio(m[0], s)),
			fmt.Sprintf("%gx, 256 MB", c.least), ratio(m[0], s) >= c.least && s.megabytes() < 256)
	}
	return nil
}

func timeAndMemory(s sample) string {
	return fmt.Sprintf("%.2f s, %.0f MB", s.took.Seconds(), s.megabytes())
}

// writeResult writes the rows shuffled. digits, if set, changes that order and adds to the end of each price.
func writeResult(path string, digits func(id int) string) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	seed := uint64(1)
	if digits == nil {
		seed, digits = 2, func(int) string { return "" }
	}
	w := bufio.NewWriter(out)
	_, _ = w.WriteString("id,customer,day,quantity,price\n")
	for _, id := range rand.New(rand.NewPCG(seed, 0)).Perm(comparedRows) {
		mixed := uint64(id) * 0x9e3779b97f4a7c15 >> 16
		_, _ = fmt.Fprintf(w, "%d,c%06x,2024-%02d-%02d,%d,%d.%02d%s\n", id, mixed%0xffffff, mixed%12+1, mixed%28+1, mixed%97, mixed%1009, mixed%100, digits(id))
	}
	return errors.Join(w.Flush(), out.Sync(), out.Close())
}
