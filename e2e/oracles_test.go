package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestQueriesExample(t *testing.T) {
	t.Parallel()
	contains(t, exits(t, 0, seatrial("../examples/queries", "test", "--tag", "quick")), "\n51 passed\n")
}

const schedules = `
-- seatrial.yaml --
data:
  flights: %[1]s/flights.csv.gz
  airlines: %[1]s/airlines.csv
  airports: %[1]s/airports.csv
  planes: %[1]s/planes.csv
services: {db: {postgres: {}}}
-- delays.awk --
NR > 1 && $6 != "" { sum[$10] += $6; n[$10]++ }
END { print "carrier,mean_delay,flights"; for (c in n) printf "%%s,%%.12f,%%d\n", c, (sum[c] + (c == plant)) / n[c], n[c] }
-- a.trial.yaml --
vars: {plant: "${env.PLANT}"}
tests:
  - name: delays
    steps:
      - run: &delays [awk, "-F,", -v, "plant=${vars.plant}", -f, delays.awk]
        stdin: {data: flights}
        output: csv
        expect: {tolerance: 1e-9, oracle: {sql: &mean "select carrier, avg(dep_delay), count(dep_delay) from flights group by 1"}}
      - {run: *delays, stdin: {data: flights}, output: csv, expect: {tolerance: 1e-9, oracle: {on: db, sql: *mean}}}
  - name: planes by maker, whose missing values are NA
    steps:
      - run: &planes [mlr, --csv, put, 'if ($year == "NA") { $year = "" }', then, stats1, -a, "count,sum", -f, "year,seats", -g, manufacturer, "${data.planes}"]
        output: csv
        expect: {oracle: {sql: &years "select manufacturer, count(year), coalesce(sum(year), 0), count(seats), sum(seats) from planes group by 1"}}
      - {run: *planes, output: csv, expect: {oracle: {on: db, sql: *years}}}
  - name: miles by airline and airport
    steps:
      - run: &miles [mlr, --csv, stats1, -a, sum, -f, distance, -g, "carrier,dest", then, join, -j, carrier, -f, "${data.airlines}", then, rename, "name,airline",
          then, join, -j, dest, -l, faa, -f, "${data.airports}", then, cut, -f, "airline,name,distance_sum", "${data.flights}"]
        output: csv
        expect: {oracle: {sql: &sum "select l.name as airline, p.name, sum(distance) from flights join airlines l using (carrier) join airports p on faa = dest group by 1, 2, dest"}}
      - {run: *miles, output: csv, expect: {oracle: {on: db, sql: *sum}}}
`

func TestSchedulesAgreeWithBothOracles(t *testing.T) {
	t.Parallel()
	data, present := longData("schedules")
	if !present {
		t.Skip("this is for make test-long, with the public data")
	}
	data, err := filepath.Abs(data)
	must(t, err)
	dir := project(t, fmt.Sprintf(schedules, data))
	test := seatrial(dir, "test")
	test.Env = append(test.Env, "PLANT=none")
	contains(t, exits(t, 0, test), "\n3 passed\n")

	// One minute more, among the 57,979 flights of one carrier.
	test = seatrial(dir, "test", "--run", "delays")
	test.Env = append(test.Env, "PLANT=UA")
	output := exits(t, 1, test)
	row := regexp.MustCompile(`1 of 16 rows not as wanted(?s:.*?)\n  -  "UA" +12\.10607\d+ +57979\n  \+  "UA" +12\.10609\d+ +57979\n +\^+\n`)
	if len(row.FindAllString(output, -1)) != 2 {
		t.Errorf("want the row from each oracle in\n%s", output)
	}
}

const ledger = `
-- book.awk --
BEGIN {
	"date +%s%N" | getline now
	srand(substr(now, 11) + 0)
	print "id,account,cents,booked"
	for (n = 1; n <= ROWS; n++)
		printf "%08x-%08x,%d,%d,%s.%06d\n", rand() * 2^31, rand() * 2^31, n % 5000, n * 7919 % 100003, substr(now, 1, 12), n - 1
}
-- a.trial.yaml --
steps: [{run: [awk, -f, book.awk], output: csv}]
`

func TestDiffFindsOneCentAmongNoisyRows(t *testing.T) {
	t.Parallel()
	all := "50000"
	if long {
		all = "1000000"
	}
	dir := project(t, strings.Replace(ledger, "ROWS", all, 1))
	commit(t, dir, ".")
	contains(t, exits(t, 0, seatrial(dir, "diff", "--base", "HEAD")), "in id, in "+all+" of "+all+" rows", "in booked, in "+all+" of "+all+" rows", "\n1 passed\n")

	path := filepath.Join(dir, "book.awk")
	must(t, os.WriteFile(path, bytes.Replace(readText(t, path), []byte("% 100003"), []byte("% 100003 + (n == 45432)"), 1), 0o644))
	output, cents := exits(t, 1, seatrial(dir, "diff", "--base", "HEAD")), 45432*7919%100003
	rows := fmt.Sprintf(`in 1 of %s rows\n\n.*\n  -  \S+ +"432" +"%d" .*\n  \+  \S+ +"432" +"%d" .*\n +\^{7}\n\n`, all, cents, cents+1)
	if !regexp.MustCompile(rows).MatchString(output) {
		t.Errorf("want both values in\n%s", output)
	}
}
