package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"mime/quotedprintable"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each value is made of "zq" and a number, over and over, so that any part of one is found.
var secretPart = regexp.MustCompile(`(?i).{0,80}zq\d+.?zq.{0,20}`)

var (
	obeyed       = regexp.MustCompile(`.{0,40}([\x00-\x08\x1b\x{202e}]|\nBcc:|\r[^\n])`)
	quotedOutput = regexp.MustCompile("(?s)\n``````text\n.*?\n``````\n")
)

func secretOf(from, to int, separator string) (text string) {
	for n := from; n < to; n++ {
		text += fmt.Sprint("zq", n, separator)
	}
	return text
}

// The names and the output here also try to be more than text: to a terminal, in XML, in Markdown and in a header of mail.
const telling = `
-- seatrial.yaml --
notices:
  github: {api: %q, repository: acme/shop, token: right}
  mail: {server: %q, from: ci@example.com, to: a@example.com, user: ci, password: "${env.SMTP_PASSWORD}"}
not_secret: [REGION]
vars:
  all: {SHORT: "${env.SHORT}", LONG: "${env.LONG}", ODD: "${env.ODD}", KEY: "${env.KEY}", REGION: "${env.REGION}"}
data:
  in: {file: in.jsonl, time: at}
  out: out.jsonl
services:
  db: {sqlite: {}}
  api: {run: 'echo "$KEY"; exec app -addr ${api.addr}', env: "${vars.all}"}
-- in.jsonl --
{"id": 1, "at": 1700000000000}
{"id": 2, "at": 1700000000010}
-- out.jsonl --
{"id": 1, "v": "x"}
{"id": 2, "v": "x"}
-- tell.sh --
echo before
-- a.trial.yaml --
tests:
  - name: "as ${env.SHORT}\e[2J\r\nBcc: b@example.com\r\n\r\n]]><b>\u202e"
    tags: ["${env.SHORT}"]
    steps:
      - {name: "${env.SHORT}", run: [sh, tell.sh], env: "${vars.all}", expect: {stdout: before}}
      - {sql: "select $1, $2, $3, $4", args: ["${env.SHORT}", "${env.LONG}", "${env.ODD}", "${env.KEY}"], expect: {rows: []}}
      - {sql: "select $1 || 'a'", args: ["${env.LONG}"], expect: {rows: [["${env.LONG}b"]]}}
      - {run: 'echo ${env.LONG}a', expect: {stdout: "${env.LONG}b", stderr: {contains: "${env.LONG}"}}}
      - {http: "${api.url}/echo/%%1b${env.ODD}?q=${env.LONG}", expect: {json: {last: x, q: y}}}
      - {sql: "create table t as select $1 as v", args: ["${env.ODD}"]}
  - {name: skipped, skip: "not on ${env.SHORT}", steps: [{run: "true"}]}
-- stress.yaml --
name: "\e[2J"
steps:
  - run: 'while read line; do n=$((n+1)); echo "{\"id\": $n, \"v\": \"$LONG\", \"$SHORT\\\u001b\": 1}"; done'
    env: ${vars.all}
    stdin: {data: in}
stress: {outputs: {responses: true, key: id}, baseline: {data: out}, settle: 50ms, slack: 1m}
-- faults.yaml --
name: "\e[2J"
services:
  front: {run: [app, -addr, "${front.addr}"], env: {API: "${api.url}"}}
steps: [{http: "${front.url}/via/API/echo/${env.SHORT}", expect: {body: {contains: "${env.SHORT}"}}}]
-- bad.yaml --
steps: [{sql: select 1, on: "${env.ODD}"}, {run: "true", stdin: {file: "\e\r\nBcc: b@example.com"}}, {run: "true", stdin: {file: "${env.SHORT}"}}]
`

func TestOutputsHoldOnlyTextAndNoSecret(t *testing.T) {
	t.Parallel()
	api, statuses := gitHub(t)
	server, messages := smtpServer(t)
	dir := project(t, fmt.Sprintf(telling, api, server))
	git := exec.Command("sh", "-c", `git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a &&
		printf %s 'printf "%s\033[2J\n\140\140\140\n<b>\n" "$SHORT" "$LONG" "$ODD" "$KEY" $REGION | tee /dev/stderr' >tell.sh`)
	git.Dir = dir
	exits(t, 0, git)
	env := []string{
		"SHORT=zq1zq2", "LONG=" + secretOf(100, 200, ""), `ODD=zq3"zq4'zq5<zq6 zq7\zq8é`, "KEY=" + secretOf(10, 14, "") + "\n" + secretOf(14, 18, "") + "\n", "REGION=eu-north-1",
		"SMTP_PASSWORD=right", "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=" + dir + "/out/summary.md",
	}
	said := map[string]string{}
	for _, run := range []struct {
		exit int
		args string
	}{
		{1, "test --trace --notify"}, {1, "report"}, {1, "prune"}, {1, "diff --base HEAD"}, {1, "stress stress.yaml --speed 2"},
		{1, "merge --notify out/test-1.json"}, {1, "faults faults.yaml --kinds refuse --max-faults 1"}, {2, "test --notify bad.yaml"},
	} {
		args := strings.Fields(run.args)
		for _, format := range []string{"json", "junit", "html"} {
			args = append(args, "--"+format, fmt.Sprintf("out/%s-%d.%s", args[0], run.exit, format))
		}
		if args[0] == "report" {
			run.exit = 0
		}
		said[run.args] = exits(t, run.exit, inCI(dir, env, args...))
		contains(t, said[run.args], "~env.SHORT~", `\x1b`)
		exits(t, 0, exec.Command("xmllint", "--noout", filepath.Join(dir, args[len(args)-3])))
	}
	said["check"] = exits(t, 2, inCI(dir, env, "check", "bad.yaml"))
	contains(t, said["diff --base HEAD"], "~env.LONG.part~", "~env.ODD", "~env.KEY.part~", "eu-north-1")

	mail, err := io.ReadAll(quotedprintable.NewReader(strings.NewReader(strings.Join(messages.take(), "\n"))))
	must(t, err)
	said["mail"], said["statuses"] = string(mail), strings.Join(statuses.take(), "\n")
	contains(t, said["mail"], "~env.LONG.part~")
	contains(t, said["statuses"], "~env.ODD~")
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); err == nil && entry.Type().IsRegular() {
			said[strings.TrimPrefix(path, dir)] = path + "\n" + string(text)
		}
		return err
	}))
	contains(t, said["/out/summary.md"]+said["/.seatrial/runs/1/as-env-short-2j-bcc-b-example-com-b/api.log"], "~env.ODD", "\n~env.KEY~")
	for where, text := range said {
		if part := secretPart.FindString(text); part != "" {
			t.Errorf("%s holds %s", where, part)
		}
		// Logs and JSON are data, and stay as they were.
		isShown := !strings.HasPrefix(where, "/.") && !strings.HasSuffix(where, ".json")
		if part := obeyed.FindString(text); part != "" && isShown {
			t.Errorf("%s holds %q", where, part)
		}
	}
	if outside := quotedOutput.ReplaceAllString(said["/out/summary.md"], ""); strings.Contains(outside, "<b>") || !strings.Contains(said["/out/summary.md"], "```\n") {
		t.Errorf("Markdown would be obeyed in %s", outside)
	}
}
