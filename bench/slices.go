package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const (
	sliceCount = 400
	feedSize   = 1e9
)

// slices cuts a feed in which every record belongs to some slice. The time is
// that of a whole run with an empty cache, in which each test counts its slice.
func (b *bench) slices() error {
	dir, err := b.project("slices", file{"seatrial.yaml", "data: {feed: feed.csv}\n"})
	if err != nil {
		return err
	}
	counts, err := writeFeed(filepath.Join(dir, "feed.csv"))
	if err != nil {
		return err
	}
	tests := "tests:\n"
	for n, count := range counts {
		tests += fmt.Sprintf("  - steps: [{run: [wc, -l], stdin: {data: feed, where: {callsign: SEA%03d}}, expect: {stdout: {matches: '^ *%d$'}}}]\n", n, count+1)
	}
	if err := os.WriteFile(filepath.Join(dir, "all.trial.yaml"), []byte(tests), 0o644); err != nil {
		return err
	}
	cold := func() (sample, error) {
		if err := os.RemoveAll(filepath.Join(dir, ".cache")); err != nil {
			return sample{}, err
		}
		return b.test(dir, sliceCount)()
	}
	awk := func() (sample, error) {
		out, err := b.project("awk")
		defer os.RemoveAll(out)
		if err != nil {
			return sample{}, err
		}
		return measure(out, nil, "awk", "-F,", `{print > $3}`, filepath.Join(dir, "feed.csv"))
	}
	m, err := b.medians(cold, awk)
	if err != nil {
		return err
	}
	b.report(fmt.Sprintf("1 GB of CSV into %d slices, and their tests", sliceCount), fmt.Sprintf("%.1f s, %.0f MB", m[0].took.Seconds(), m[0].megabytes()),
		fmt.Sprintf("awk, only cutting, %.1f s", m[1].took.Seconds()), fmt.Sprintf("%.1fx", ratio(m[1], m[0])), "10 s, 100 MB", m[0].took <= 10*time.Second && m[0].megabytes() <= 100)
	return nil
}

// writeFeed returns how many records each slice has.
func writeFeed(path string) ([]int, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	w, random, counts := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2)), make([]int, sliceCount)
	size, err := w.WriteString("timestamp,icao24,callsign,latitude,longitude,altitude,groundspeed,track\n")
	for at := 1_700_000_000_000; size < feedSize && err == nil; at++ {
		flight, n := random.IntN(sliceCount), 0
		n, err = fmt.Fprintf(w, "%d,%06x,SEA%03d,%.8f,%.8f,%d,%.6f,%.6f\n", at, flight*7919, flight,
			45+3*random.Float64(), 6+4*random.Float64(), random.IntN(41000), 500*random.Float64(), 360*random.Float64())
		counts[flight]++
		size += n
	}
	return counts, errors.Join(err, w.Flush(), file.Sync(), file.Close())
}
