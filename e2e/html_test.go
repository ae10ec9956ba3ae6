package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
)

const hostile = `</pre></title><script>alert(1)</script><img src=x onerror=alert(2)>"'&amp;`

const shown = `
-- seatrial.yaml --
data:
  in: {file: in.jsonl, time: at}
services:
  db: {sqlite: {}}
  back: {run: [app, -addr, "${back.addr}"]}
  api: {run: [app, -addr, "${api.addr}", -idle, 50ms], env: {BACK: "${back.url}", DB: "${db.url}"}}
-- in.jsonl --
{"id": 1, "at": 1700000000000}
{"id": 2, "at": 1700000000100}
-- a.trial.yaml --
tests:
  - {name: calls, tags: [quick], steps: [{http: "${api.url}/via/BACK/count"}]}
  - {name: later, skip: not now, steps: [{run: "true"}]}
  - name: rows
    steps:
      - run: cat hostile
      - {sql: "select 1 as id, 'rope' as item", expect: {rows: [[1, anchor]]}}
  - {name: %[1]q, steps: [{run: [echo, %[1]q], expect: {stdout: ""}}]}
-- hostile --
only in the log: %[1]s
-- faults.yaml --
steps: [{http: "${api.url}/via/BACK/count", expect: {body: "1"}}]
-- stress.yaml --
steps: [{run: [cat], stdin: {data: in}}]
stress:
  outputs: {responses: true, key: id}
  baseline: {data: in}
  latency: {from: {id: id}, to: {responses: true, id: id}}
  settle: 50ms
  slack: 1m
`

func TestThePageInABrowser(t *testing.T) {
	t.Parallel()
	dir, b := project(t, fmt.Sprintf(shown, hostile)), newBrowser(t)
	page := filepath.Join(dir, "page.html")
	show := func(code int, args ...string) {
		t.Helper()
		exits(t, code, seatrial(dir, append(args, "--html", page)...))
		b.open(page)
	}
	const names = ".test > .row > span, .test.row > span"

	// A kept run and a merged one show all that the run itself did.
	for i, args := range []string{"test --trace --json run.json", "merge run.json", "report"} {
		show([]int{1, 1, 0}[i], strings.Fields(args)...)
		b.sees(`text("h1, h2")`, "2 failed, 1 passed, 1 skipped|What went wrong|The other tests|Services")
		b.sees(`text("`+names+`")`, "rows|"+hostile+"|later not now|calls quick")
		b.sees(`text("#t2 :is(mark, del, ins)").replace(/ +/g, " ")`, `rows|- 1 "anchor"|+ 1 "rope"`)
		b.sees(`document.querySelector("#t2 .log pre").textContent.includes(`+quoted(hostile)+`)`, "true")
		b.sees(`[document.scripts.length, document.images.length]`, "1,0")
		b.sees(`seen(".trace i").map((i) => i.ariaLabel)`, "http step to api,api to back")
		b.sees(`[seen(".timeline i").length, seen(".timeline i.critical").length, text(".timeline tr:last-child td:first-child")]`, "3,2,api")
		b.sees(`[text(".graph text"), seen(".graph > path").length]`, "db|sqlite|back|run|api|run,2")
	}

	b.press("j", "Enter")
	b.sees(`seen(".test[open]").map((e) => e.id)`, "t3,t0")
	b.press("j", "j", "k")
	b.sees(`document.activeElement.parentElement.id`, "t3")
	b.press(strings.Split("/ONLY log", "")...)
	b.sees(`text("#found, `+names+`")`, "1 test matches.|rows")
	b.press("Escape", "Tab", "ArrowRight", "ArrowRight")
	b.sees(`text("`+names+`")`, "calls quick")

	for scheme, colours := range map[string][2]string{"light": {"rgb(246, 247, 249)", "rgb(15, 19, 24)"}, "dark": {"rgb(15, 19, 24)", "rgb(246, 247, 249)"}} {
		b.call("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": "`+scheme+`"}]}`, nil)
		b.open(page)
		b.sees(`getComputedStyle(document.body).backgroundColor`, colours[0])
		b.press("Tab", "Enter")
		b.sees(`getComputedStyle(document.body).backgroundColor`, colours[1])
	}

	show(0, "stress", "stress.yaml", "--speed", "2,4")
	b.sees(`[text(".plots figcaption"), seen(".plots :is(path.sent, path.waits)").filter((p) => p.getBBox().height > 0).length]`, "2x passed|4x passed,4")
	show(1, "faults", "faults.yaml", "--kinds", "error,refuse", "--max-faults", "1")
	b.sees(`[text(".finding > summary > span"), text(".search g.failed text"), seen(".search path.failed").length, seen(".problem").length]`, "back broken by error or refuse,back|1,1,0")
	b.press("j", "Tab", "Tab", "Enter")
	b.sees(`[text(".search g:not(.dim) text"), text(".finding figure pre")]`, "back|1,faults: [{to: back, kind: error}]")
	show(0, "prune", "--run", "calls")
	b.sees(`text("td.words")`, "db, back, api|")
	protocols, err := filepath.Abs("../examples/protocols/broadcast")
	must(t, err)
	show(1, "model", protocols+"/group.ded", protocols+"/simple.ded", "--nodes", "a,b,c", "--eot", "4", "--eff", "2")
	b.sees(`[text("figcaption"), seen("img").map((i) => i.naturalWidth > 0)]`, "Messages|Lineage,true,true")
	show(2, "test", "absent")
	b.sees(`text("h1, h3")`, "1 error|absent does not exist")

	writeLargeRun(t, page)
	b.open(page)
	b.sees(`[text("h1, .more"), seen(".test").length]`, "1,000 failed, 9,000 passed|Show more (900 left)|Show more (8,900 left),200")
	b.press(strings.Split("/test 9999.", "")...)
	b.sees(`text("`+names+`")`, "test 9999.")
	b.press("Escape", "Tab", "Tab", " ")
	b.sees(`seen(".test").slice(0, 2).map((e) => e.id)`, "t9990,t9980")
	b.press(" ")
	b.sees(`seen(".test").slice(0, 2).map((e) => e.id)`, "t0,t10")
	b.open(page + "?again#t5000")
	b.sees(`[await new Promise(setTimeout) ?? document.activeElement.parentElement.id, seen("#t5000 ins").length]`, "t5000,1")

	// A server that forbids scripts still shows every test.
	b.call("Emulation.setScriptExecutionDisabled", `{"value": true}`, nil)
	show(0, "report", "--number", "1")
	b.sees(`[seen(".test").length, seen("search").length]`, "4,0")
}

func writeLargeRun(t *testing.T, path string) {
	run, summary := report.NewRun(), &event.Summary{}
	for i := range 10_000 {
		result := &event.Result{Index: i, File: "a.trial.yaml", Name: fmt.Sprintf("test %d.", i), Verdict: event.Passed, Seconds: float64(i)}
		if i%10 == 0 {
			result.Verdict, result.Problems = event.Failed, []event.Problem{{Title: "rows differ", Detail: "- 1\n+ 2"}}
		}
		summary.Add(result.Verdict)
		run.Emit(event.Event{TestFinished: result})
	}
	run.Emit(event.Event{RunFinished: summary})
	var text strings.Builder
	must(t, run.HTML(&text))
	must(t, os.WriteFile(path, []byte(text.String()), 0o644))
}
