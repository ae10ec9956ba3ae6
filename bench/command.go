package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	commandTests = 2000
	venom        = "github.com/ovh/venom/cmd/venom@v1.2.0"
)

// commandProject is a project whose tests each run one shell command, and check its output.
func (b *bench) commandProject(name string, tests int) (string, error) {
	files := []file{{"seatrial.yaml", ""}}
	for n := range tests {
		files = append(files, file{fmt.Sprintf("%d.trial.yaml", n), fmt.Sprintf("steps:\n  - run: echo hello %d\n    expect: {stdout: hello %[1]d}\n", n)})
	}
	return b.project(name, files...)
}

// command compares with Venom, and with nothing but the fork. Venom runs one
// test at a time, so it gets a process, and a share of the tests, for each job.
func (b *bench) command() error {
	if _, err := measure(b.dir, []string{"GOBIN=" + b.dir}, "go", "install", venom); err != nil {
		return err
	}
	ours, err := b.commandProject("command", commandTests)
	if err != nil {
		return err
	}
	shares := make([]string, b.jobs)
	for job := range shares {
		var files []file
		for n := job; n < commandTests; n += b.jobs {
			files = append(files, file{fmt.Sprintf("%d.yml", n), fmt.Sprintf(
				"name: t%d\ntestcases:\n  - name: t\n    steps:\n      - script: echo hello %[1]d\n        assertions:\n"+
					"          - result.code ShouldEqual 0\n          - result.systemout ShouldEqual 'hello %[1]d'\n", n)})
		}
		if shares[job], err = b.project(fmt.Sprint("venom-", job), files...); err != nil {
			return err
		}
	}
	m, err := b.medians(b.test(ours, commandTests),
		inParallel(b.jobs, b.jobs, func(job int) error {
			_, err := measure(shares[job], []string{"SHELL=/bin/sh"}, filepath.Join(b.dir, "venom"), "run")
			return err
		}),
		inParallel(b.jobs, commandTests, func(n int) error {
			_, err := exec.Command("/bin/sh", "-c", fmt.Sprint("echo hello ", n)).Output()
			return err
		}))
	if err != nil {
		return err
	}
	work := fmt.Sprintf("%d tests of one command", commandTests)
	b.report(work, rate(commandTests, m[0]), "Venom "+rate(commandTests, m[1]), fmt.Sprintf("%.1fx", ratio(m[1], m[0])), "2x", ratio(m[1], m[0]) >= 2)
	b.report(work, rate(commandTests, m[0]), "os/exec alone "+rate(commandTests, m[2]), fmt.Sprintf("%.2fx", ratio(m[2], m[0])), "none", true)
	return nil
}

func inParallel(jobs, count int, run func(n int) error) func() (sample, error) {
	return func() (sample, error) {
		var group errgroup.Group
		group.SetLimit(jobs)
		start := time.Now()
		for n := range count {
			group.Go(func() error { return run(n) })
		}
		err := group.Wait()
		return sample{took: time.Since(start)}, err
	}
}
