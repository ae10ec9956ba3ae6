package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The script has a small disk of its own. It fills that to a few sizes, runs on what is left, makes room, and runs again.
const onAFullDisk = `
set -eu
mkdir disk && mount -t tmpfs -o size=8m none disk && cp *.yaml *.csv *.sql disk && cd disk
export SEATRIAL_CACHE=$PWD/cache SEATRIAL_UNSEALED=1
seatrial test --record --update >/dev/null
seq 30000 >answer.txt && cp answer.txt new.txt && cp a.pay.recording.yaml old.yaml && seq 5 >out.txt && cp out.txt old.txt
sed -i 's/body: small/body: {file: answer.txt}/' a.trial.yaml
for left in 0 100 250 600; do
	rm -rf cache .seatrial
	cp old.yaml a.pay.recording.yaml && cp old.txt out.txt
	fallocate -l $(($(df -k --output=avail . | tail -1) - left))K filler
	seatrial test a.trial.yaml --record --update 2>&1 && echo "passed with $left" || true
	seatrial test b.trial.yaml 2>&1 && echo "passed with $left" || true
	rm filler
	cmp -s out.txt old.txt || cmp out.txt new.txt
	cmp -s a.pay.recording.yaml old.yaml || seatrial check
	seatrial test b.trial.yaml
done
`

func TestAFullDiskLeavesNothingHalfWritten(t *testing.T) {
	_, dir := recordingProject(t, `
-- a.trial.yaml --
services: {pay: {recording: {upstream: UPSTREAM}}}
steps:
  - {http: "POST ${pay.url}/mirror", body: small}
  - {run: "cat answer.txt || true", expect: {stdout: {golden: out.txt}}}
-- b.trial.yaml --
data: {feed: feed.csv}
services: {db: {sqlite: {init: seed.sql}}}
steps:
  - {run: [wc, -l], stdin: {data: feed, where: {a: 1}}, expect: {stdout: "20001"}}
  - {sql: select count(*) from t, expect: {rows: [[5000]]}}
  - {run: [printf, 'n\n20000\n'], output: csv, expect: {oracle: {sql: select count(*) as n from feed}}}
-- seed.sql --
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000) select i from n;
-- feed.csv --
a,b
`+strings.Repeat("1,2\n", 20_000))
	cmd := exec.Command("unshare", "--mount", "sh", "-c", onAFullDisk)
	if cmd.Dir = dir; os.Geteuid() != 0 {
		cmd.Args = append([]string{"unshare", "--map-root-user"}, cmd.Args[1:]...)
	}
	output := exits(t, 0, cmd)
	t.Log(output)
	if contains(t, output, "no space left on device", "save a.pay.recording.yaml", ".out.txt"); strings.Contains(output, "passed with 0") || strings.Contains(output, "panic") {
		t.Error(output)
	}
}
