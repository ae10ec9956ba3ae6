package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// boot runs tests of a service that hard-codes its port and takes two seconds to start. Each test needs a fresh count.
func (b *bench) boot() error {
	const tests, limit = 40, 15 * time.Second
	for _, kind := range []struct{ name, keys string }{
		{"idle boot", "run: [app, -idle, 2s]"},
		{"busy boot, kept", "run: [app, -burn, 2s], keep: true, reset: [curl, -sf, 'http://127.0.0.1:8080/reset']"},
	} {
		dir, err := b.project(kind.name, file{"a.trial.yaml",
			"services: {api: {" + kind.keys + ", ready: {tcp: 8080}}}\nsteps: [{http: 'GET http://127.0.0.1:8080/count', expect: {body: '1'}}]\n"})
		if err != nil {
			return err
		}
		m, err := b.medians(b.test(dir, tests, "--repeat", fmt.Sprint(tests)), b.test(dir, 1))
		if err != nil {
			return err
		}
		b.report(fmt.Sprintf("%d tests of a service with a 2 s %s", tests, kind.name), fmt.Sprintf("%.1f s", m[0].took.Seconds()),
			fmt.Sprintf("one test, %.1f s", m[1].took.Seconds()), fmt.Sprintf("%.1fx the time", ratio(m[0], m[1])), limit.String(), m[0].took < limit)
	}
	return nil
}

// watch times a change from its saving to the end of its run, beside the same build, boot and test with no watcher.
func (b *bench) watch() error {
	const limit = 200 * time.Millisecond
	dir, err := b.project("watch",
		file{"seatrial.yaml", `build: cp api.sh "${dir.bin}/api" && chmod +x "${dir.bin}/api"
services: {db: {postgres: {}}, api: {run: [api, "${api.addr}"], env: {DB: "${db.url}"}}}
`}, file{"a.trial.yaml", "steps: [{http: 'GET ${api.url}/count', expect: {body: '1'}}, {sql: select 1}]\n"})
	if err != nil {
		return err
	}
	edits := 0
	edit := func() error {
		edits++
		return os.WriteFile(filepath.Join(dir, "api.sh"), fmt.Appendf(nil, "#!/bin/sh\n# %d\nexec app -addr $1\n", edits), 0o644)
	}
	watcher := exec.Command(b.seatrial, "test", "--watch", "-j", "1")
	watcher.Dir, watcher.Env = dir, append(os.Environ(), "SEATRIAL_CACHE="+filepath.Join(dir, ".cache"))
	out, err := watcher.StdoutPipe()
	if err = errors.Join(err, edit(), watcher.Start()); err != nil {
		return err
	}
	defer func() { _, _ = watcher.Process.Signal(os.Interrupt), watcher.Wait() }()
	lines := bufio.NewScanner(out)
	passes := func() error {
		text := ""
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "watching") {
			text += lines.Text() + "\n"
		}
		if !strings.HasSuffix(text, "\n1 passed\n") {
			return errors.New(text)
		}
		return nil
	}
	if err := passes(); err != nil {
		return err
	}
	m, err := b.medians(func() (sample, error) {
		time.Sleep(time.Second)
		start := time.Now()
		err := errors.Join(edit(), passes())
		return sample{took: time.Since(start)}, err
	}, b.test(dir, 1))
	if err != nil {
		return err
	}
	b.report("--watch, from a change to its result, build and test included", m[0].took.Round(time.Millisecond).String(),
		"seatrial test, "+m[1].took.Round(time.Millisecond).String(), fmt.Sprintf("%.1fx", ratio(m[1], m[0])), limit.String(), m[0].took < limit)
	return nil
}
