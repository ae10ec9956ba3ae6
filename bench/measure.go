package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// sample is one run of a program, from its start to its exit.
type sample struct {
	took   time.Duration
	memory int64 // the peak of its largest process, in bytes
	output []byte
}

func (s sample) megabytes() float64 { return float64(s.memory) / 1e6 }

func measure(dir string, env []string, args ...string) (sample, error) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	// On Linux a child's peak starts at its parent's, which writing the inputs has raised.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if err != nil {
		return sample{}, fmt.Errorf("%v: %w\n%s", args, err, output[max(len(output)-2000, 0):])
	}
	s := sample{time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss, output}
	if runtime.GOOS == "linux" {
		s.memory *= 1024
	}
	return s, nil
}

// medians runs the contenders in turn, so that a slow spell of the machine falls on all of them.
func (b *bench) medians(contenders ...func() (sample, error)) ([]sample, error) {
	samples := make([][]sample, len(contenders))
	for range b.rounds {
		for i, run := range contenders {
			s, err := run()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	medians := make([]sample, len(contenders))
	for i, all := range samples {
		slices.SortFunc(all, func(a, b sample) int { return cmp.Compare(a.took, b.took) })
		medians[i] = all[len(all)/2]
	}
	return medians, nil
}

// test returns a contender that runs a project, in which so many tests must pass.
func (b *bench) test(dir string, tests int, args ...string) func() (sample, error) {
	return func() (sample, error) {
		command := append([]string{b.seatrial, "test", "-j", strconv.Itoa(b.jobs)}, args...)
		s, err := measure(dir, []string{"SEATRIAL_CACHE=" + filepath.Join(dir, ".cache")}, command...)
		if err == nil && !bytes.HasSuffix(s.output, fmt.Appendf(nil, "\n%d passed\n", tests)) {
			err = fmt.Errorf("want %d passed, got\n%s", tests, s.output[max(len(s.output)-2000, 0):])
		}
		return s, err
	}
}

type file struct{ name, text string }

// project writes a folder of files.
func (b *bench) project(name string, files ...file) (string, error) {
	dir := filepath.Join(b.dir, name)
	err := os.Mkdir(dir, 0o755)
	for _, f := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, f.name), []byte(f.text), 0o644)
		}
	}
	return dir, err
}

func rate(tests int, s sample) string {
	return fmt.Sprintf("%.1f tests/s", float64(tests)/s.took.Seconds())
}

func ratio(slow, fast sample) float64 { return slow.took.Seconds() / fast.took.Seconds() }
