// Cluster measures runs on the test cluster, inside which testcluster/run starts it.
//
//	testcluster/run bench [flights] [projection]
package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const flights = 407

var suite = filepath.Join(os.Getenv("TESTCLUSTER_DIR"), "suite")

func main() {
	log.SetFlags(0)
	if strings.Count(flightTests(), "- name:") != flights {
		log.Fatal("this needs the real flights: set SEATRIAL_TEST_DATA")
	}
	all := len(os.Args) == 1
	if all || slices.Contains(os.Args, "flights") {
		compare()
	}
	if all || slices.Contains(os.Args, "projection") {
		measureCosts().project()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func flightTests() string {
	text, err := os.ReadFile(filepath.Join(suite, "flights/flights.trial.yaml"))
	check(err)
	return string(text)
}

// sample is one run of a program.
type sample struct {
	seconds   float64
	megabytes int64
	output    string
}

// run needs the output to end as given.
func run(dir, input, ending string, args ...string) sample {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(input), append(os.Environ(), "SEATRIAL_CACHE="+dir+"-cache")
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if !strings.HasSuffix(string(output), ending) || ending == "" && err != nil {
		log.Fatalf("%v: %v\n%s", args, err, output[max(len(output)-2000, 0):])
	}
	return sample{time.Since(start).Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10, string(output)}
}

func seatrial(dir, counts string, args ...string) sample {
	return run(dir, "", counts, append([]string{filepath.Join(suite, "bin/seatrial")}, args...)...)
}

func kubectl(input string, args ...string) sample {
	return run("/", input, "", append([]string{"kubectl"}, args...)...)
}

func median(measure func() sample) sample {
	samples := []sample{measure(), measure(), measure()}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	return samples[1]
}

// project has a cache and a part of the bucket that nothing has used.
func project(files ...string) string {
	dir, err := os.MkdirTemp("", "flights")
	check(err)
	check(os.WriteFile(filepath.Join(dir, "seatrial.yaml"), fmt.Appendf(nil, `
build: [cp, %[1]s/bin/tracker, "${dir.bin}"]
data: {adsb: %[1]s/flights/positions.csv}
services: {db: {postgres: {init: %[1]s/flights/schema.sql}}}
cluster: {bucket: s3://test/%[2]s, image: localhost/runner:1, cpu: 100m, memory: 2Gi}
`, suite, rand.Text()), 0o644))
	for i, text := range files {
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%04d.trial.yaml", i)), []byte(text), 0o644))
	}
	return dir
}

// idlePods starts a Job of pods that end at once, and returns its name.
func idlePods(count, atOnce int, nodeSelector string) string {
	name := "idle-" + strings.ToLower(rand.Text())
	kubectl(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {completionMode: Indexed, completions: %d, parallelism: %d,
  template: {spec: {restartPolicy: Never, nodeSelector: {%s}, containers: [{name: idle, image: "localhost/runner:1", command: [sh, -c, ":"]}]}}}}`,
		name, count, atOnce, nodeSelector), "create", "-f", "-")
	return name
}

// compare fails unless the whole suite takes less than 40/85 of the time that a pod for each test takes to do nothing.
func compare() {
	tests, passed := flightTests(), fmt.Sprintf("\n%d passed\n", flights)
	local := seatrial(project(tests), passed, "test")
	dir := project(tests)
	first, second := seatrial(dir, passed, "test", "--on", "kubernetes", "--pods", "4"), seatrial(dir, passed, "test", "--on", "kubernetes", "--pods", "4")
	wide := seatrial(dir, passed, "test", "--on", "kubernetes", "--pods", "8")
	const failed = "\n202 passed, 205 failed\n"
	settings, err := os.ReadFile(dir + "/seatrial.yaml")
	check(err)
	check(os.WriteFile(dir+"/seatrial.yaml", []byte(strings.Replace(string(settings), "/bin/tracker", "/buggy/tracker", 1)), 0o644))
	failing := seatrial(dir, failed, "test", "--on", "kubernetes", "--pods", "4")

	const sampled = 100
	job := idlePods(sampled, 20, "")
	idle := kubectl("", "wait", "job/"+job, "--for=condition=Complete", "--timeout=5m").seconds * flights / sampled
	kubectl("", "delete", "job", job)

	fmt.Printf("%d flights, locally: %.1f s\n", flights, local.seconds)
	for i, s := range []sample{first, second, wide, failing} {
		_, uploaded, _ := strings.Cut(strings.SplitN(s.output, "\n", 2)[0], ": ")
		fmt.Printf("%s: %.1f s, %s\n", []string{"the first run", "again", "wider", "with 205 failures"}[i], s.seconds, uploaded)
	}
	fmt.Printf("an idle pod for each test, from %d of them: %.0f s, or %.1fx the first run (target: 2.1x at least)\n", sampled, idle, idle/first.seconds)
	if idle/first.seconds < 85.0/40 {
		log.Fatal("the target was missed")
	}
}
