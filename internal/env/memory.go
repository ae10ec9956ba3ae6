package env

import (
	"os"
	"regexp"
	"strconv"
)

var (
	availablePattern = regexp.MustCompile(`MemAvailable: *(\d+) kB`)
	numberPattern    = regexp.MustCompile(`^(\d+)`)
)

// freeMemory is the bytes that the machine, and the container, have left; or 0 if that cannot be told.
func freeMemory() int64 {
	read := func(path string, pattern *regexp.Regexp) (n int64) {
		text, _ := os.ReadFile(path)
		if m := pattern.FindSubmatch(text); m != nil {
			n, _ = strconv.ParseInt(string(m[1]), 10, 64)
		}
		return n
	}
	free := read("/proc/meminfo", availablePattern) << 10
	if limit := read("/sys/fs/cgroup/memory.max", numberPattern); limit > 0 {
		free = min(free, max(limit-read("/sys/fs/cgroup/memory.current", numberPattern), 1))
	}
	return free
}
