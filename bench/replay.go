package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// arrivals is what the receiver saw.
type arrivals struct {
	Count, Disordered int
	Took, P99         time.Duration
}

func (a arrivals) rate() float64 { return float64(a.Count-1) / a.Took.Seconds() }

func (a arrivals) whole(count int) bool { return a.Count == count && a.Disordered == 0 }

func (a arrivals) flaws(count int) string {
	return fmt.Sprintf("%d lost, %d out of order", count-a.Count, a.Disordered)
}

func readArrivals(dir string) (a arrivals, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil {
		return a, err
	}
	return a, json.Unmarshal(text, &a)
}

// traffic is a feed of evenly spaced messages of about 75 bytes, dealt out to its topics in turn.
type traffic struct {
	count, topics, keys int
	gap                 time.Duration
}

func (t traffic) time(n int) int64 { return 1_700_000_000e9 + int64(n)*int64(t.gap) }

func (t traffic) appendMessage(line []byte, n int) []byte {
	line = strconv.AppendInt(append(line, `{"n":`...), int64(n), 10)
	line = strconv.AppendInt(append(line, `,"k":`...), int64(n*7919%t.keys), 10)
	line = strconv.AppendInt(append(line, `,"at":`...), t.time(n), 10)
	return append(line, `,"side":"buy","price":"101.25"}`...)
}

func writeLines(path string, fill func(*bufio.Writer)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	fill(w)
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}

// feedProject writes the traffic as the data named feed, beside a test.
func (b *bench) feedProject(name string, t traffic, test string) (string, error) {
	test += "\ndata:\n  feed:\n    time: at\n    files:\n"
	for topic := range t.topics {
		test += fmt.Sprintf("      t%d: t%[1]d.jsonl\n", topic)
	}
	dir, err := b.project(name, file{"a.trial.yaml", test})
	for topic := 0; topic < t.topics && err == nil; topic++ {
		err = writeLines(filepath.Join(dir, fmt.Sprintf("t%d.jsonl", topic)), func(w *bufio.Writer) {
			for n := topic; n < t.count; n += t.topics {
				_, _ = w.Write(append(t.appendMessage(w.AvailableBuffer(), n), '\n'))
			}
		})
	}
	return dir, err
}

// replay feeds the receiver. With a speed, it is a stress run; without, a test that goes flat out.
func (b *bench) replay(name string, t traffic, to string, speed int) (arrivals, sample, error) {
	if _, err := measure(".", nil, "go", "build", "-o", filepath.Dir(b.seatrial), "./receiver"); err != nil {
		return arrivals{}, sample{}, err
	}
	services, flags, command := "", `-lines, "127.0.0.1:7000"`, []string{b.seatrial, "test"}
	if to == "bus" {
		services, flags = "bus: {nats: {}}", `-nats, "${bus.url}"`
	}
	if speed > 0 {
		flags, command = flags+", -gap, "+(t.gap/time.Duration(speed)).String(), []string{b.seatrial, "stress", "--speed", strconv.Itoa(speed)}
	}
	dir, err := b.feedProject(name, t, fmt.Sprintf(`
timeout: 10m
services:
  receiver: {run: [receiver, -addr, "${receiver.addr}", %s]}
  %s
steps:
  - {feed: feed, to: %s}
  - http: GET ${receiver.url}/report
stress: {slack: 1s}`, flags, services, to))
	if err != nil {
		return arrivals{}, sample{}, err
	}
	s, err := measure(dir, []string{"SEATRIAL_CACHE=" + filepath.Join(dir, ".cache")}, command...)
	if err != nil {
		return arrivals{}, s, err
	}
	a, err := readArrivals(dir)
	return a, s, err
}

func (b *bench) nats() error {
	paced := traffic{count: 1_000_000, topics: 3, keys: 1, gap: 10 * time.Microsecond}
	a, _, err := b.replay("nats-paced", paced, "bus", 1)
	if err != nil {
		return err
	}
	b.report("NATS, paced at 100,000 a second", fmt.Sprintf("%.0f/s, p99 %s late", a.rate(), a.P99.Round(10*time.Microsecond)), "the schedule",
		a.flaws(paced.count), "within 0.5%", a.whole(paced.count) && near(a.rate(), 100_000))
	flat := traffic{count: 5_000_000, topics: 3, keys: 1, gap: time.Microsecond}
	if a, _, err = b.replay("nats-flat", flat, "bus", 0); err == nil {
		b.report("NATS, flat out", fmt.Sprintf("%.0f/s", a.rate()), "", a.flaws(flat.count), "500,000/s", a.whole(flat.count) && a.rate() >= 500_000)
	}
	return err
}

func near(got, want float64) bool { return got > 0.995*want && got < 1.005*want }

func (b *bench) merge() error {
	day := traffic{count: 50_000_000, topics: 10, keys: 1, gap: 1728 * time.Microsecond}
	a, s, err := b.replay("merge", day, `"127.0.0.1:7000"`, 0)
	if err == nil {
		b.report("50 million messages on 10 topics, checked, merged and sent over TCP", fmt.Sprintf("%.0f MB, %.0f s", s.megabytes(), s.took.Seconds()), "",
			a.flaws(day.count), "200 MB", a.whole(day.count) && s.megabytes() < 200)
	}
	return err
}
