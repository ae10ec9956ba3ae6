package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// gitea runs the example's suite, beside a script that starts Postgres and Gitea for each of its tests.
func (b *bench) gitea() error {
	const tests = 24
	dir := filepath.Join(b.dir, "gitea")
	if err := os.CopyFS(dir, os.DirFS("../examples/gitea")); err != nil {
		return err
	}
	if _, err := findPostgres(); err != nil {
		return err
	}
	m, err := b.medians(b.test(dir, tests), b.test(dir, tests, "--profile", "kept"), inParallel(b.jobs, tests, func(int) error {
		ports, err := freePorts(2)
		if err == nil {
			_, err = measure(".", nil, "sh", "gitea.sh", dir, ports[0], ports[1])
		}
		return err
	}))
	if err != nil {
		return err
	}
	for i, kind := range []string{"a new process for each", "kept"} {
		b.report(fmt.Sprintf("%d tests of Gitea, %s", tests, kind), fmt.Sprintf("%.1f s", m[i].took.Seconds()), fmt.Sprintf("a script, %.1f s", m[2].took.Seconds()),
			fmt.Sprintf("%.1fx", ratio(m[2], m[i])), "2x", ratio(m[2], m[i]) >= 2)
	}
	return nil
}
