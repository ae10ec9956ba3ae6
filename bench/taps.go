package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const loadTime = 2 * time.Second

var ratePattern = regexp.MustCompile(`(?:Requests/sec: +|tps = |"GET","|finished in \S+ )([\d.]+)`)

// load returns a contender that runs a test whose last step writes a rate to the file out. Its time is that of one request.
func (b *bench) load(dir, test string, flags ...string) func() (sample, error) {
	return func() (sample, error) {
		s, err := b.test(dir, 1, append(flags, test+".yaml")...)()
		out, _ := os.ReadFile(filepath.Join(dir, "out"))
		m := ratePattern.FindSubmatch(out)
		if err != nil || m == nil || regexp.MustCompile(`Non-2xx|Socket errors`).Match(out) {
			return s, errors.Join(err, fmt.Errorf("%s: %s", test, out))
		}
		rate, err := strconv.ParseFloat(string(m[1]), 64)
		s.took = time.Duration(float64(time.Second) / rate)
		return s, err
	}
}

func perSecond(s sample) string { return fmt.Sprintf("%.1fk/s", 1/s.took.Seconds()/1000) }

// self puts this program where a sandbox finds it.
func (b *bench) self() error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	return errors.Join(err, os.WriteFile(filepath.Join(filepath.Dir(b.seatrial), "bench"), content, 0o755))
}

const wrk = "wrk -t1 -c32 -d2s "

// recordings asks for recorded pairs at random, beside a Go handler that returns a constant.
func (b *bench) recordings() error {
	for _, pairs := range []int{1000, 100_000} {
		var recording strings.Builder
		recording.WriteString("format: 1\n---\nrecorded: 2024-05-17\n---\n")
		for i := range pairs {
			fmt.Fprintf(&recording, "request:\n  method: GET\n  url: /things/%d?full=1\nresponse:\n  status: 200\n  headers:\n    Content-Type: application/json\n  body: '%s'\n---\n",
				i, strings.Replace(answer, "123456", fmt.Sprint(100_000+i), 1))
		}
		const steps = "steps: [{run: '" + wrk + "-s random.lua ${s.url} >out'}]\n"
		const recorded = "services: {s: {recording: {file: pairs.yaml}}}\n"
		dir, err := b.project(fmt.Sprint("replay", pairs), file{"pairs.yaml", recording.String() + "end: true\n"},
			file{"random.lua", fmt.Sprintf(`request = function() return "GET /things/" .. math.random(0, %d) .. "?full=1 HTTP/1.1\r\nHost: a\r\n\r\n" end`, pairs-1)},
			file{"ours.yaml", recorded + steps}, file{"one.yaml", recorded + "steps: [{http: '${s.url}/things/1?full=1'}]"},
			file{"constant.yaml", "services: {s: {run: [bench, be-constant, '${s.addr}']}}\n" + steps})
		if err = errors.Join(err, b.self()); err != nil {
			return err
		}
		m, err := b.medians(b.load(dir, "ours"), b.load(dir, "constant"), b.test(dir, 1, "one.yaml"))
		if err != nil {
			return err
		}
		b.report(fmt.Sprintf("replay from %d pairs (a test of one request takes %.2f s, %.0f MB)", pairs, m[2].took.Seconds(), m[2].megabytes()), perSecond(m[0]),
			"a constant, "+perSecond(m[1]), fmt.Sprintf("%.2fx", ratio(m[1], m[0])), "0.75x", ratio(m[1], m[0]) >= 0.75)
	}
	return nil
}

// taps puts each protocol through a tap, through Toxiproxy, and through nothing.
func (b *bench) taps() error {
	for _, p := range []struct{ name, service, client string }{
		{"TCP", "run: [bench, be-echo, '${s.addr}']", "bench be-pinger 127.0.0.1:PORT"},
		{"HTTP 1.1", "run: [bench, be-constant, '${s.addr}']", wrk + "http://127.0.0.1:PORT/"},
		{"HTTP 2", "run: [bench, be-constant, '${s.addr}']", "h2load -c4 -m8 -D2 http://127.0.0.1:PORT/"},
		{"Postgres", "postgres: {init: [{run: [pgbench, -iq, '${s.url}']}]}", "pgbench -S -c8 -T2 -h 127.0.0.1 -p PORT -U postgres postgres"},
		{"Redis", "run: [redis-server, --bind, 127.0.0.1, --port, '${s.port}', --save, '']", "redis-benchmark -t get -c 32 -n 100000 --csv -p PORT"},
	} {
		test := func(peer, port string) string {
			client := strings.Replace(p.client, "PORT", port, 1)
			return "services: {s: {" + p.service + "}" + peer + "}\nsteps: [{run: '" + client + " >out'}]\n"
		}
		dir, err := b.project("tap "+p.name, file{"direct.yaml", test("", "${s.port}")},
			file{"peer.yaml", test(", peer: {run: [bench, be-toxiproxy, '${peer.addr}', '${s.addr}']}", "${peer.port}")})
		if err = errors.Join(err, b.self()); err != nil {
			return err
		}
		m, err := b.medians(b.load(dir, "direct", "--trace"), b.load(dir, "peer"), b.load(dir, "direct"))
		if err != nil {
			return err
		}
		target := "none"
		if p.name == "TCP" {
			target = "1x"
		}
		b.report(fmt.Sprintf("%s through a tap (direct: %s)", p.name, perSecond(m[2])), perSecond(m[0]), "Toxiproxy, "+perSecond(m[1]),
			fmt.Sprintf("%.2fx, adding %.0f%% of its cost", ratio(m[1], m[0]), 100*float64(m[0].took-m[2].took)/float64(m[1].took-m[2].took)), target, p.name != "TCP" || m[0].took <= m[1].took)
	}
	return nil
}
