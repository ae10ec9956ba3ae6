package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	goreplay = "github.com/buger/goreplay@v1.3.2"
	overHTTP = `"${receiver.url}/in", key: k`
)

func (b *bench) pace() error {
	t := traffic{count: 30_000, topics: 1, keys: 1000, gap: time.Millisecond}
	ours, _, err := b.replay("pace", t, overHTTP, 3)
	if err != nil {
		return err
	}
	theirs, err := b.goReplay("gor-pace", t, t.gap/3, "300%", "--input-file-read-depth 100000")
	if err != nil {
		return err
	}
	describe := func(a arrivals) string {
		return fmt.Sprintf("%.3fx, p99 %s late", a.rate()/1000, a.P99.Round(10*time.Microsecond))
	}
	b.report("1,000 HTTP requests a second at 3x", describe(ours), "GoReplay, "+describe(theirs), ours.flaws(t.count), "3x within 0.5%, 2 ms",
		ours.whole(t.count) && near(ours.rate(), 3000) && ours.P99 < 2*time.Millisecond)
	return nil
}

// flatHTTP gives GoReplay records that all have one time, so that it never sleeps, and takes the best of several settings.
func (b *bench) flatHTTP() error {
	t := traffic{count: 300_000, topics: 1, keys: 1000, gap: time.Millisecond}
	ours, _, err := b.replay("flat", t, overHTTP, 0)
	if err != nil {
		return err
	}
	piped, _, err := b.replay("pipelined", t, overHTTP+", pipeline: 16", 0)
	if err != nil {
		return err
	}
	var best arrivals
	for i, workers := range []int{0, 2, 8, 64} {
		settings := fmt.Sprintf("--input-file-read-depth 100000 --output-http-workers-min %d --output-http-workers %[1]d --output-http-queue-len 100000", workers)
		theirs, err := b.goReplay(fmt.Sprint("gor-flat-", i), traffic{count: 60_000, keys: t.keys}, 0, "100%", settings)
		if err != nil {
			return err
		} else if i == 0 || theirs.rate() > best.rate() {
			best = theirs
		}
	}
	for i, a := range []arrivals{ours, piped} {
		b.report("HTTP flat out, in order for each of 1,000 keys"+[]string{"", ", with pipeline: 16"}[i], fmt.Sprintf("%.0f/s, %s", a.rate(), a.flaws(t.count)),
			fmt.Sprintf("GoReplay, %.0f/s, %s", best.rate(), best.flaws(60_000)), fmt.Sprintf("%.1fx", a.rate()/best.rate()), "5x", a.whole(t.count) && a.rate() >= 5*best.rate())
	}
	return nil
}

func (b *bench) goReplay(name string, t traffic, gap time.Duration, speed, settings string) (arrivals, error) {
	dir, err := b.project(name)
	if err == nil {
		_, err = measure(b.dir, []string{"GOBIN=" + b.dir}, "go", "install", goreplay)
	}
	ports, portErr := freePorts(1)
	err = errors.Join(err, portErr, writeLines(filepath.Join(dir, "in.gor"), func(w *bufio.Writer) {
		for n := range t.count {
			body := t.appendMessage(nil, n)
			_, _ = fmt.Fprintf(w, "1 %024x %d 0\nPOST /in HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s\n🐵🙈🙉\n", n, t.time(n), len(body), body)
		}
	}))
	if err != nil {
		return arrivals{}, err
	}
	address := host + ":" + ports[0]
	stop, err := background(dir, "receiver", "-addr", address, "-gap", gap.String())
	if err != nil {
		return arrivals{}, err
	}
	defer stop()
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			break
		}
	}
	stop, err = background(dir, append([]string{filepath.Join(b.dir, "goreplay"), "--input-file", "in.gor|" + speed, "--output-http", "http://" + address}, strings.Fields(settings)...)...)
	if err != nil {
		return arrivals{}, err
	}
	defer stop()
	time.Sleep(2 * time.Second) // the receiver takes silence for the end
	response, err := http.Get("http://" + address + "/report")
	if err != nil {
		return arrivals{}, err
	}
	_ = response.Body.Close()
	return readArrivals(dir)
}

func background(dir string, args ...string) (stop func(), err error) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }, cmd.Start()
}
