package e2e

import (
	"os/exec"
	"testing"
)

func commit(t *testing.T, dir string, paths ...string) {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-c", `git init -q && git add "$@" && git -c user.name=test -c user.email=test@example.com commit -qm next`, "sh"}, paths...)...)
	cmd.Dir = dir
	exits(t, 0, cmd)
}

func TestDiffSeesWhatAProgramSends(t *testing.T) {
	u, dir := recordingProject(t, `
-- seatrial.yaml --
data: {day: day}
services:
  bus: {nats: {}}
  mail: {stub: [{request: POST /send, response: {status: 202}}]}
  prices: {recording: {upstream: "UPSTREAM"}}
-- shop.sh --
curl -s "$PRICES/price?sku=1"
curl -s "$MAIL/send" -d "total 12.50 at $(date +%N)"
courier send "$BUS" orders "{\"cents\":1250,\"at\":\"$(date +%N)\"}"
-- a.trial.yaml --
steps:
  - {feed: day, to: bus}
  - {run: [sh, shop.sh], env: {PRICES: "${prices.url}", MAIL: "${mail.url}", BUS: "${bus.url}"}}
-- day/in.jsonl --
{"seatrial_capture":1,"topic":"in"}
{"time":1,"value":"x"}
{"end":true,"dropped":0}
`)
	diff := func(code int, args ...string) string {
		return exits(t, code, seatrial(dir, append([]string{"diff", "--base", "HEAD"}, args...)...))
	}
	commit(t, dir, "seatrial.yaml", "shop.sh")
	contains(t, diff(3), "on both sides, ")

	// Neither the recording nor the capture needs to be committed.
	exits(t, 0, seatrial(dir, "test", "--record"))
	contains(t, diff(0), "masked traffic to mail: the words that vary in body", "masked traffic on bus: the words that vary in value, in 1 of 2 rows")

	commit(t, dir, "a.prices.recording.yaml")
	edit(t, dir+"/shop.sh", "12.50", "12.51")
	edit(t, dir+"/shop.sh", "1250", "1251")
	contains(t, diff(1), "traffic to mail differs", "total 12.51", "traffic on bus differs", `\"cents\":1251`)
	diff(0, "--ignore", "mail,orders")

	// A request that has changed finds no answer, until it is recorded. Then each side plays its own recording.
	edit(t, dir+"/shop.sh", "sku=1", "sku=2")
	contains(t, diff(1), "in the working tree only, ", "sku=2")
	exits(t, 0, seatrial(dir, "test", "--record"))
	asked := u.requests.Load()
	contains(t, diff(1, "--ignore", "mail,bus"), "traffic to prices differs", "GET /price?sku=1", "GET /price?sku=2")
	if u.requests.Load() != asked {
		t.Error("diff called the upstream")
	}
}
