// Receiver is the far end of the replay benchmarks. It notes when each message arrives, and in what order.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"log"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// tally expects messages that start with {"n":N,"k":K, where the Nth is due N gaps after the first.
type tally struct {
	gap time.Duration

	mu          sync.Mutex
	count       int
	disordered  int
	first, last time.Time
	latest      map[int]int // by key
	offsets     []time.Duration
}

func number(text []byte) (n int, rest []byte) {
	_, rest, _ = bytes.Cut(text, []byte(":"))
	for ; len(rest) > 0 && rest[0] >= '0' && rest[0] <= '9'; rest = rest[1:] {
		n = 10*n + int(rest[0]-'0')
	}
	return n, rest
}

func (t *tally) add(message []byte) {
	now := time.Now()
	n, rest := number(message)
	key, _ := number(rest)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count++; t.count == 1 {
		t.first = now
	}
	if n < t.latest[key] {
		t.disordered++
	}
	if t.last, t.latest[key] = now, n; t.gap > 0 {
		t.offsets = append(t.offsets, now.Sub(t.first)-time.Duration(n)*t.gap)
	}
}

// report waits for silence, and writes report.json. A message is late by as much as it is later than the most punctual.
func (t *tally) report() {
	t.mu.Lock()
	for seen := -1; seen != t.count; {
		seen = t.count
		t.mu.Unlock()
		time.Sleep(time.Second)
		t.mu.Lock()
	}
	var late time.Duration
	if slices.Sort(t.offsets); len(t.offsets) > 0 {
		late = t.offsets[len(t.offsets)*99/100] - t.offsets[0]
	}
	text, _ := json.Marshal(struct {
		Count, Disordered int
		Took, P99         time.Duration
	}{t.count, t.disordered, t.last.Sub(t.first), late})
	t.mu.Unlock()
	if err := os.WriteFile("report.json", text, 0o644); err != nil {
		log.Fatal(err)
	}
}

func main() {
	t := &tally{latest: map[int]int{}, offsets: make([]time.Duration, 0, 1<<20)}
	flag.DurationVar(&t.gap, "gap", 0, "the time between two messages, if they are paced")
	address, lines, bus := flag.String("addr", "", "take HTTP here"), flag.String("lines", "", "take lines here"), flag.String("nats", "", "take every subject from here")
	flag.Parse()
	if *bus != "" {
		conn, err := nats.Connect(*bus)
		must(err)
		subscription, err := conn.Subscribe(">", func(m *nats.Msg) { t.add(m.Data) })
		must(err)
		must(subscription.SetPendingLimits(-1, -1))
		must(conn.Flush())
	}
	if *lines != "" {
		listener, err := net.Listen("tcp", *lines)
		must(err)
		go func() {
			conn, err := listener.Accept()
			must(err)
			for scanner := bufio.NewScanner(bufio.NewReaderSize(conn, 1<<20)); scanner.Scan(); {
				t.add(scanner.Bytes())
			}
		}()
	}
	listener, err := net.Listen("tcp", *address)
	for must(err); ; {
		conn, err := listener.Accept()
		must(err)
		go t.serve(conn)
	}
}

// serve is the least that an HTTP server can do, so that the cores go to the sender that is being measured.
func (t *tally) serve(conn net.Conn) {
	defer conn.Close()
	in, out := bufio.NewReader(conn), bufio.NewWriter(conn)
	for length, asked := 0, false; ; {
		line, err := in.ReadSlice('\n')
		switch {
		case err != nil:
			return
		case bytes.HasPrefix(line, []byte("GET /report")):
			asked = true
		case bytes.HasPrefix(line, []byte("Content-Length: ")):
			length, _ = strconv.Atoi(string(bytes.TrimSpace(line[len("Content-Length: "):])))
		case len(line) == len("\r\n"):
			if body, _ := in.Peek(length); asked {
				t.report()
			} else {
				t.add(body)
			}
			_, _ = in.Discard(length)
			if _, _ = out.WriteString("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"); in.Buffered() == 0 {
				_ = out.Flush()
			}
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
