package main

import (
	"fmt"
	"runtime"
	"strings"
	"time"
)

const many = 100_000

// costs is in seconds.
type costs struct {
	test    float64 // of a core, with its rewind
	prepare float64 // the client's work on many tests, before it submits
	create  float64 // of one pod, by the Job controller
	pod     float64 // from submitting a run of many tests to the result of a pod that has one of them
	gather  float64 // the client's work on many results
}

// copies returns files of a hundred flights' tests, which together have many.
func copies(header string) (files []string) {
	tests := strings.Split(flightTests(), "  - name: ")[1:]
	for first := 0; first < many; first += 100 {
		var file strings.Builder
		file.WriteString(header + "tests:\n")
		for i := first; i < first+100; i++ {
			fmt.Fprintf(&file, "  - name: copy %d of %s", i, tests[i%len(tests)])
		}
		files = append(files, file.String())
	}
	return files
}

func measureCosts() (c costs) {
	dir, passed := project(flightTests()), fmt.Sprintf("\n%d passed\n", flights)
	c.test = median(func() sample { return seatrial(dir, passed, "test") }).seconds * float64(runtime.NumCPU()) / flights

	detach := func(dir string, args ...string) sample {
		return seatrial(dir, "", append([]string{"test", "--on", "kubernetes", "--detach"}, args...)...)
	}
	dir = project(copies("")...)
	for range 2 { // the first puts the files and the snapshot in the bucket
		detach(dir, "--run", "^copy 0 of")
		c.pod = seatrial(dir, "\n1 passed\n", "wait").seconds
	}
	prepared := detach(dir, "--pods", "2")
	c.prepare = prepared.seconds
	seatrial(dir, " aborted\n", "wait", "--cancel")

	// A skipped test costs a client as much as one that passes.
	dir, skipped := project(copies("skip: only its result matters\n")...), fmt.Sprintf("\n0 passed, %d skipped\n", many)
	detach(dir, "--pods", "4")
	seatrial(dir, skipped, "wait")
	gathered := seatrial(dir, skipped, "wait")
	c.gather = gathered.seconds

	// No node takes these pods, so only the controller sets their pace.
	const pods = 300
	start, job := time.Now(), idlePods(pods, pods, "pool: none")
	kubectl("", "wait", "job/"+job, fmt.Sprint("--for=jsonpath={.status.active}=", pods), "--timeout=5m")
	c.create = time.Since(start).Seconds() / pods
	kubectl("", "delete", "job", job)

	fmt.Printf("a test: %.0f ms of a core\npreparing %d: %.1f s, %d MB\ncreating a pod: %.0f ms\na pod's start and end: %.1f s\ngathering %[2]d: %.1[7]f s, %[8]d MB\n",
		c.test*1000, many, c.prepare, prepared.megabytes, c.create*1000, c.pod, c.gather, gathered.megabytes)
	return c
}

// project is a simulation: the last pod is created, starts, and runs its share, while the client gathers.
func (c costs) project() {
	fmt.Printf("\nsimulated, for %d tests on pods of one core\n%6s %9s %9s %9s %9s %9s\n", many, "pods", "prepare", "create", "start", "tests", "total")
	for _, pods := range []float64{10, 30, 100, 300, 1000} {
		create, tests := pods*c.create, many/pods*c.test
		total := c.prepare + max(create+c.pod+tests, c.gather)
		fmt.Printf("%6.0f %8.0fs %8.0fs %8.0fs %8.0fs %8.0fs\n", pods, c.prepare, create, c.pod, tests, total)
	}
}
