//go:build cluster

// Package testcluster tests seatrial on a real Kubernetes and a real S3. The script run starts them, and runs these tests inside.
package testcluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/seatrial/seatrial/internal/bucket"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
)

var suite = filepath.Join(os.Getenv("TESTCLUSTER_DIR"), "suite")

func TestMain(m *testing.M) {
	if _, err := os.Stat(filepath.Join(suite, "runner.tar")); err != nil {
		fmt.Println("these tests run only inside the test cluster: make test-cluster")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// site is a namespace and a part of the bucket, for one test.
type site struct {
	*testing.T
	name string
	env  []string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	name := regexp.MustCompile(`[^a-z]+`).ReplaceAllString(strings.ToLower(t.Name()), "-")
	s := &site{T: t, name: fmt.Sprintf("%.40s-%s", name, strings.ToLower(rand.Text()[:6]))}
	s.kubectl("", "create", "namespace", s.name)
	t.Cleanup(func() { s.kubectl("", "delete", "namespace", s.name, "--wait=false") })
	s.kubectl("", "label", "namespace", s.name, "pod-security.kubernetes.io/enforce=restricted")
	s.await("the namespace's account", func() bool { return s.get("serviceaccounts") != nil })
	return s
}

func (s *site) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *site) kubectl(input string, args ...string) string {
	s.Helper()
	var errs bytes.Buffer
	cmd := exec.Command("kubectl", append([]string{"--namespace", s.name}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &errs
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("kubectl %v: %v\n%s", args, err, &errs)
	}
	return string(out)
}

// get returns the names of objects, as KIND/NAME.
func (s *site) get(args ...string) []string {
	s.Helper()
	if names := strings.Fields(s.kubectl("", append([]string{"get", "-o", "name"}, args...)...)); len(names) > 0 {
		return names
	}
	return nil
}

func (s *site) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !holds(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

func (s *site) awaitEmpty() {
	s.Helper()
	s.await("the run's objects to go", func() bool { return s.get("jobs,pods,secrets") == nil })
}

// project writes a txtar archive to a new folder. Its project file gets a cluster block, which the archive's own may add to.
func (s *site) project(files string) string {
	dir := filepath.Join(s.TempDir(), "My Project_ü")
	s.must(os.Mkdir(dir, 0o755))
	s.must(txtar.Write(txtar.Parse([]byte(files)), dir))
	own, _ := os.ReadFile(filepath.Join(dir, "seatrial.yaml"))
	text := string(own)
	if !strings.Contains(text, "cluster:\n") {
		text += "cluster:\n"
	}
	s.write(dir, "seatrial.yaml", text+fmt.Sprintf("  <<: {bucket: s3://test/%s, namespace: %[1]s, image: localhost/runner:1, cpu: 20m, memory: 300Mi, pods: 2}\n", s.name))
	return dir
}

func (s *site) write(dir, name, text string) {
	s.Helper()
	s.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func (s *site) read(path ...string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	s.must(err)
	return string(text)
}

// client is a seatrial that is running.
type client struct {
	*exec.Cmd
	site *site

	mu     sync.Mutex
	output bytes.Buffer
}

func (c *client) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Write(p)
}

func (c *client) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.String()
}

func (s *site) start(dir string, args ...string) *client {
	c := &client{Cmd: exec.CommandContext(s.Context(), filepath.Join(suite, "bin/seatrial"), args...), site: s}
	c.Dir, c.Stdout, c.Stderr = dir, c, c
	c.Env = append(append(os.Environ(), "SEATRIAL_CACHE="+filepath.Join(dir, "../cache")), s.env...)
	s.must(c.Start())
	return c
}

func (c *client) awaitOutput(text string) {
	c.site.Helper()
	defer func() {
		if c.site.Failed() {
			c.site.Log(c)
		}
	}()
	c.site.await(text, func() bool { return strings.Contains(c.String(), text) })
}

// exits waits for the client, which must exit with the code and have printed the texts.
func (c *client) exits(code int, texts ...string) string {
	c.site.Helper()
	err := c.Wait()
	output := c.String()
	if c.ProcessState.ExitCode() != code {
		c.site.Fatalf("%v: want exit %d, got %v\n%s", c.Args[1:], code, err, output[max(len(output)-6000, 0):])
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			c.site.Fatalf("%v: want %q in\n%s", c.Args[1:], text, output[max(len(output)-6000, 0):])
		}
	}
	return output
}

func (s *site) test(dir string, args ...string) *client {
	return s.start(dir, append([]string{"test", "--on", "kubernetes"}, args...)...)
}

func (s *site) runName(output string) string {
	s.Helper()
	name := regexp.MustCompile(`seatrial-my-project[a-z0-9-]+`).FindString(output)
	if name == "" {
		s.Fatalf("no run is named in\n%s", output)
	}
	return name
}

// verdicts reads a JSON report, in which no test may be twice.
func (s *site) verdicts(dir, file string) map[string]event.Verdict {
	s.Helper()
	var run report.Run
	s.must(json.Unmarshal([]byte(s.read(dir, file)), &run))
	verdicts := map[string]event.Verdict{}
	for i, test := range run.Tests {
		if verdicts[test.Name] = test.Verdict; test.Index != i || len(verdicts) != i+1 {
			s.Fatalf("%q is repeated, or the test before it is missing", test.Name)
		}
	}
	return verdicts
}

func (s *site) bucket() *bucket.Bucket {
	b, err := bucket.Open(context.Background(), bucket.Location{URL: "s3://test/" + s.name})
	s.must(err)
	return b
}

func (s *site) objects(prefix string) []bucket.Object {
	objects, err := s.bucket().List(context.Background(), prefix)
	s.must(err)
	return objects
}

func (s *site) stored(prefix string) (size int64) {
	for _, o := range s.objects(prefix) {
		size += o.Size
	}
	return size
}

// inBucket reports whether any object, once it is decompressed, holds the text.
func (s *site) inBucket(text string) bool {
	b := s.bucket()
	for _, o := range s.objects("") {
		content, err := b.Get(context.Background(), o.Key)
		s.must(err)
		decompressor, err := zstd.NewReader(content)
		s.must(err)
		all, err := io.ReadAll(decompressor)
		s.must(err)
		decompressor.Close()
		if _ = content.Close(); bytes.Contains(all, []byte(text)) {
			return true
		}
	}
	return false
}

// sleepers is a file of so many tests, which each take some seconds.
func sleepers(count int, seconds float64) string {
	text := "-- sleep.trial.yaml --\ntests:\n"
	for i := range count {
		text += fmt.Sprintf("  - {name: sleeper %d, steps: [{run: [sleep, %q]}], timeout: 1h}\n", i, fmt.Sprint(seconds))
	}
	return text
}
