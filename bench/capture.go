package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

// capture records each bus while a feed sends to it, and reads back what was written.
func (b *bench) capture() error {
	t := traffic{count: 500_000, topics: 1, keys: 1, gap: 20 * time.Microsecond}
	dir, err := b.feedProject("capture", t, "services: {bus: {external: '${env.BUS}'}}\nsteps: [{feed: feed, to: bus, speed: 1}]")
	for _, bus := range [][2]string{{"nats", "nats: {}"}, {"kafka", "kafka: {topics: t0}"}, {"mqtt", "mqtt: {}"}} {
		if err == nil {
			err = b.captureFrom(bus[0], bus[1], dir, t)
		}
	}
	return err
}

func (b *bench) captureFrom(kind, definition, feed string, t traffic) error {
	dir, err := b.project("capture-"+kind, file{"seatrial.yaml", "services: {bus: {" + definition + "}}"})
	if err != nil {
		return err
	}
	env := []string{"SEATRIAL_CACHE=" + filepath.Join(feed, ".cache")}
	address, stopBus, err := startUntil(dir, append(env, "SEATRIAL_UNSEALED=1"), `://\S+`, b.seatrial, "up", "--pool", "0")
	if err != nil {
		return err
	}
	defer stopBus()
	url := kind + address
	_, stop, err := startUntil(dir, nil, "Capturing", b.seatrial, "capture", url, "--topic", "t0", "--out", "out")
	if err != nil {
		return err
	}
	_, err = measure(feed, append(env, "BUS="+url), b.seatrial, "test")
	if stop(); err != nil {
		return err
	}
	a, err := readCapture(filepath.Join(dir, "out", "t0.jsonl"))
	b.report("Capture from "+kind+", at 50,000 a second", fmt.Sprintf("%.0f/s", a.rate()), "the schedule", a.flaws(t.count), "within 0.5%, none lost", a.whole(t.count) && near(a.rate(), 50_000))
	return err
}

// startUntil returns the first match in what a program prints. stop interrupts it, and waits for it.
func startUntil(dir string, env []string, pattern string, args ...string) (match string, stop func(), err error) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }
	printed := ""
	for lines := bufio.NewScanner(out); lines.Scan(); printed += lines.Text() + "\n" {
		if match = regexp.MustCompile(pattern).FindString(lines.Text()); match != "" {
			return match, stop, nil
		}
	}
	stop()
	return "", nil, fmt.Errorf("%v ended:\n%s", args, printed)
}

func readCapture(path string) (a arrivals, err error) {
	file, err := os.Open(path)
	if err != nil {
		return a, err
	}
	defer file.Close()
	var first int64
	for lines := json.NewDecoder(file); lines.More(); {
		var line struct {
			Time int64
			JSON *struct{ N int }
		}
		if err := lines.Decode(&line); err != nil {
			return a, err
		} else if line.JSON == nil {
			continue
		} else if line.JSON.N != a.Count {
			a.Disordered++
		}
		if a.Count++; a.Count == 1 {
			first = line.Time
		}
		a.Took = time.Duration(line.Time - first)
	}
	return a, nil
}
