package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/seatrial/seatrial/internal/mask"
)

// inFront starts a capture before a service, and returns the address for its clients.
func inFront(t *testing.T, cmd *exec.Cmd) (running, string) {
	t.Helper()
	capture := start(t, cmd)
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(capture.until(t, "Listening"))
	capture.until(t, "Capturing")
	return capture, address
}

// finish interrupts a capture, which must exit with the code, and returns the rest of what it printed.
func finish(t *testing.T, capture running, code int) (text string) {
	t.Helper()
	must(t, capture.Process.Signal(os.Interrupt))
	for line := range capture.lines {
		text += line + "\n"
	}
	if _ = capture.Wait(); capture.ProcessState.ExitCode() != code {
		t.Fatalf("want exit %d, got %v\n%s", code, capture.ProcessState, text)
	}
	return text
}

func mirror(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, url, body string) {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); string(answer) != body {
		t.Fatalf("the client got %q for %q", answer, body)
	}
}

func withKey(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Env, mask.Variable+"=sixteen characters")
	return cmd
}

func TestCaptureOfHTTPIsMaskedSwitchedAndReplayed(t *testing.T) {
	t.Parallel()
	dir := project(t, `
-- a.trial.yaml --
data: {day: day}
services:
  api: {run: [app, -addr, "${api.addr}"]}
steps: [{feed: day, to: "${api.url}"}]
stress: {outputs: {responses: true}, baseline: {data: day}, settle: 10ms, slack: 10s}
`)
	capture, address := inFront(t, withKey(seatrial(dir, "capture", mirror(t).URL, "--listen", "0", "--out", "day", "--mask", "user")))
	url := "http://" + address + "/mirror?user=lovelace"
	post(t, url, `{"user":"lovelace","n":1}`)
	exits(t, 0, seatrial(dir, "capture", "off", "day"))
	post(t, url, `{"n":"unseen"}`)
	exits(t, 0, seatrial(dir, "capture", "on", "day"))
	post(t, url, `{"user":"lovelace","n":2}`)
	post(t, url, `user: lovelace`)
	contains(t, finish(t, capture, 3), "4 messages on 2 topics, 2 dropped", "2 could not be masked")
	contains(t, exits(t, 2, seatrial(dir, "capture", "on", "day")), "no capture is writing to day")

	stored := string(readText(t, dir+"/day/requests.jsonl")) + string(readText(t, dir+"/day/responses.jsonl"))
	ids := regexp.MustCompile(`m[[:xdigit:]]{24}`).FindAllString(stored, -1)
	if strings.Contains(stored, "lovelace") || strings.Contains(stored, "unseen") || len(ids) != 6 || strings.Count(stored, ids[0]) != 6 {
		t.Errorf("it stored\n%s", stored)
	}
	contains(t, exits(t, 0, seatrial(dir, "stress", "--speed", "3")), "the capture in day dropped 2 messages", "1 passed")

	// Masking afterwards changes the requests, and so the answers.
	contains(t, exits(t, 2, withKey(seatrial(dir, "capture", "day", "--out", "typo", "--mask", "nn"))), "no record has nn")
	exits(t, 0, withKey(seatrial(dir, "capture", "day", "--out", "again", "--mask", "requests=n")))
	must(t, os.RemoveAll(dir+"/day"))
	must(t, os.Rename(dir+"/again", dir+"/day"))
	contains(t, exits(t, 1, seatrial(dir, "stress", "--speed", "3")), "0 missing, 0 extra and 2 changed")
}

func TestCaptureOfTCPSurvivesAKillAndIsReplayedByConnection(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	received := make(chan string, 10)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				text, _ := io.ReadAll(conn)
				received <- string(text)
				_, _ = fmt.Fprintln(conn, len(text))
			}()
		}
	}()
	dir := project(t, "-- a.trial.yaml --\ndata: {day: day}\nservices: {it: {external: "+listener.Addr().String()+"}}\nsteps: [{feed: day, to: it}, {run: sleep 0.5}]")
	capture, address := inFront(t, seatrial(dir, "capture", "tcp://"+listener.Addr().String(), "--listen", "0", "--out", "day"))
	texts := []string{"one\r\n\n\xff\x00two", "three\n"}
	for _, text := range texts {
		conn, err := net.Dial("tcp", address)
		must(t, err)
		_, _ = conn.Write([]byte(text))
		must(t, conn.(*net.TCPConn).CloseWrite())
		if answer, _ := bufio.NewReader(conn).ReadString('\n'); answer != fmt.Sprintln(len(text)) || <-received != text {
			t.Fatalf("the client got %q", answer)
		}
		must(t, conn.Close())
	}
	exits(t, 0, seatrial(dir, "capture", "off", "day"))
	must(t, capture.Process.Kill())
	contains(t, exits(t, 0, seatrial(dir, "test")), "day/requests.jsonl was cut off")
	for range texts {
		select {
		case text := <-received:
			if text != texts[0] && text != texts[1] {
				t.Errorf("the replay sent %q", text)
			}
		case <-time.After(time.Minute):
			t.Fatal("the replay left out a connection")
		}
	}
}

func TestCaptureOnAFullDiskKeepsTrafficFlowing(t *testing.T) {
	t.Parallel()
	dir := project(t, "-- a.trial.yaml --\ndata: {day: day}\nsteps: [{run: [head, -n1], stdin: {data: day}, expect: {stdout: '[0]'}}]")
	cmd := exec.Command("sh", "-c", `ulimit -f 4; exec "$0" capture "$1" --listen 0 --out day`, filepath.Join(bin, "seatrial"), mirror(t).URL)
	cmd.Dir = dir
	capture, address := inFront(t, cmd)
	for n := range 100 {
		post(t, "http://"+address, fmt.Sprintf("[%d]", n))
	}
	capture.until(t, "Recording has stopped")
	post(t, "http://"+address, "[]")
	contains(t, finish(t, capture, 3), "file too large")
	contains(t, exits(t, 0, seatrial(dir, "test")), "day/requests.jsonl was cut off")
}

func TestCaptureRefusesBadUsage(t *testing.T) {
	t.Parallel()
	dir, service := project(t, "-- full/file --"), mirror(t).URL
	for want, args := range map[string][]string{
		"a source is a URL that starts with": {"amqp://u:secret@127.0.0.1:1", "--out", "new"},
		"needs --listen":                     {service, "--out", "new"},
		"a loopback address":                 {service, "--listen", "0.0.0.0:0", "--out", "new"},
		"full is not empty":                  {service, "--listen", "0", "--out", "full"},
		"masking needs a secret key":         {service, "--listen", "0", "--out", "new", "--mask", "user"},
		"would take messages":                {"mqtt" + strings.TrimPrefix(service, "http"), "--topic", "$share/g/a", "--out", "new"},
	} {
		output := exits(t, 2, seatrial(dir, append([]string{"capture"}, args...)...))
		if contains(t, output, want); strings.Contains(output, "secret@") {
			t.Errorf("the password is in %s", output)
		}
	}
}
