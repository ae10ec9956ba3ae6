//go:build cluster

package testcluster

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/seatrial/seatrial/internal/event"
)

// kill ends a pod's container with no warning, as the loss of its machine would.
func (s *site) kill(pod string) {
	id := strings.TrimPrefix(s.kubectl("", "get", pod, "-o", "jsonpath={.status.containerStatuses[0].containerID}"), "containerd://")
	if out, err := exec.Command("ctr", "-n", "k8s.io", "tasks", "kill", "--signal", "SIGKILL", id).CombinedOutput(); err != nil {
		s.Fatalf("kill %s: %s", pod, out)
	}
}

func (s *site) running(selectors ...string) (pods []string) {
	s.Helper()
	s.await("a running pod", func() bool {
		pods = s.get(append([]string{"pods", "--field-selector", "status.phase=Running"}, selectors...)...)
		return pods != nil
	})
	return pods
}

func TestLostPodsTestsCountOnce(t *testing.T) {
	for name, lose := range map[string]func(*site, string){
		"killed":  (*site).kill,
		"deleted": func(s *site, pod string) { s.kubectl("", "delete", pod, "--wait=false") },
		"forced":  func(s *site, pod string) { s.kubectl("", "delete", pod, "--force", "--grace-period=0") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			// The first test would pass if it ran again, since a later pod finds another value in the Secret.
			dir := s.project(`
-- seatrial.yaml --
cluster:
  bucket_secret: later
-- a.trial.yaml --
name: flaky
services: {db: {postgres: {}}}
steps:
  - sql: create table left_behind as select 'by the first pod' as note
  - run: test "${env.WHICH}" = replaced
` + sleepers(40, 0.5))
			s.env = []string{"WHICH=first"}
			s.kubectl("", "create", "secret", "generic", "later")
			setSecret := func(which string) {
				s.kubectl("", "patch", "secret", "later", "-p", fmt.Sprintf(`{"stringData": {"WHICH": %q, "AWS_ACCESS_KEY_ID": %q, "AWS_SECRET_ACCESS_KEY": %q}}`,
					which, os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")))
			}
			setSecret("first")
			c := s.test(dir, "--json", "../run.json")
			c.awaitOutput(`in "flaky"`)
			c.awaitOutput("sleeper 1 (")
			setSecret("replaced")
			lose(s, s.running("-l", "batch.kubernetes.io/job-completion-index=0")[0])
			output := c.exits(1, "shard 1/2 lost a pod", "\n40 passed, 1 failed\n")
			if verdicts := s.verdicts(dir, "../run.json"); len(verdicts) != 41 || verdicts["flaky"] != event.Failed || strings.Count(output, "ok   ") != 40 {
				t.Errorf("not every test was reported once:\n%s", output)
			}
			s.await("the pods to go", func() bool { return s.get("pods") == nil })
			s.start(dir, "inspect", "flaky", "-c", "table left_behind").exits(0, "by the first pod")
			s.test(dir, "--failed").exits(0, "\n1 passed\n")
		})
	}
}

func TestShardOutOfRetries(t *testing.T) {
	s := newSite(t)
	c := s.test(s.project("-- seatrial.yaml --\ncluster:\n  retries: 0\n-- a.trial.yaml --\nsteps: [{run: 'true'}]\n" + sleepers(1, 600)))
	c.awaitOutput("ok   a.trial.yaml")
	s.kill(s.running("-l", "batch.kubernetes.io/job-completion-index=1")[0])
	c.exits(3, "the Job failed", "exited with 137", "\n1 passed, 1 aborted\n")
}

// This cluster enforces no limit, so the test sets the status, on a pod that no node has: the kubelet crashes if it is one of its own.
func TestKilledForMemory(t *testing.T) {
	s := newSite(t)
	dir := s.project("-- seatrial.yaml --\ncluster:\n  node_selector: {pool: none}\n" + sleepers(1, 600))
	c := s.test(dir)
	s.await("a pod", func() bool { return s.get("pods") != nil })
	s.kubectl("", "patch", s.get("pods")[0], "--subresource=status", "--type=merge", "-p", `{"status": {"phase": "Failed", "containerStatuses": [
		{"name": "main", "image": "localhost/runner:1", "state": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}]}}`)
	run := s.runName(c.exits(3, "killed for using too much memory", "\n0 passed, 1 aborted\n"))
	s.awaitEmpty()
	s.start(dir, "wait", run).exits(3, "killed for using too much memory")
}

func TestInterruptCancelsAndTearsDown(t *testing.T) {
	s := newSite(t)
	dir := s.project("-- seatrial.yaml --\ncluster:\n  teardown: [touch, ../down]\n" + sleepers(4, 600))
	c := s.test(dir, "--json", "../run.json")
	s.running()
	s.must(c.Process.Signal(os.Interrupt))
	c.exits(3, "interrupted", "\n0 passed, 4 aborted\n")
	s.read(dir, "../down")
	s.awaitEmpty()

	s.test(dir, "--detach").exits(0)
	s.start(dir, "wait", "--cancel").exits(3, "the run was cancelled")
	s.awaitEmpty()
}

func TestRunOfADeadClientRemovesItself(t *testing.T) {
	s := newSite(t)
	dir := s.project("-- seatrial.yaml --\ncluster:\n  timeout: 15s\n" + sleepers(1, 600))
	c := s.test(dir)
	c.awaitOutput("uploaded")
	s.must(c.Process.Kill())
	c.exits(-1)
	job := s.get("jobs")[0]
	// The wait is shortened, but only if there is one.
	s.kubectl("", "patch", job, "--type=json", "-p", `[
		{"op": "test", "path": "/spec/ttlSecondsAfterFinished", "value": 120}, {"op": "replace", "path": "/spec/ttlSecondsAfterFinished", "value": 1}]`)
	s.awaitEmpty()
	s.start(dir, "wait", s.runName(c.String())).exits(3, "is not in the namespace", "\n0 passed, 1 aborted\n")
}

func TestWhatKeepsPodsFromWorkingIsNamed(t *testing.T) {
	// Nothing listens on these ports of the test cluster's own addresses.
	for name, fault := range map[string]struct{ setting, cause string }{
		"image":          {"image: 127.0.0.1:9/runner:1", "the image 127.0.0.1:9/runner:1 cannot be pulled"},
		"image name":     {"image: Not An Image", "cannot be pulled"},
		"no runner":      {"image: localhost/pause:1", "executable file not found"},
		"selector":       {"node_selector: {pool: spot}", "didn't match Pod's node affinity/selector"},
		"too large":      {"cpu: 500", "Insufficient cpu"},
		"account":        {"service_account: nobody", `serviceaccount "nobody" not found`},
		"secret":         {"bucket_secret: absent", `secret "absent" not found`},
		"namespace":      {"namespace: absent", `namespaces "absent" not found`},
		"bucket":         {"bucket: s3://absent", "NoSuchBucket"},
		"endpoint":       {"endpoint: http://127.0.0.1:9", "cannot reach the bucket"},
		"pod's endpoint": {"pod_endpoint: http://10.88.0.1:9", "cannot reach the bucket"},
		"deadline":       {"timeout: 1s", "active longer than specified deadline"},
	} {
		t.Run(name, func(t *testing.T) {
			s, start := newSite(t), time.Now()
			s.test(s.project("-- seatrial.yaml --\ncluster:\n  "+fault.setting+"\n"+sleepers(1, 30))).exits(3, fault.cause)
			t.Logf("named after %.0f s", time.Since(start).Seconds())
			s.awaitEmpty()
		})
	}
}

func TestBusyClusterIsWaitedFor(t *testing.T) {
	s := newSite(t)
	// Each asks for more than half the node.
	half := fmt.Sprintf("-- seatrial.yaml --\ncluster:\n  cpu: %dm\n", runtime.NumCPU()*550)
	first := s.project(half + sleepers(1, 600))
	s.test(first, "--detach").exits(0)
	s.running()
	second := s.test(s.project(half + sleepers(1, 0)))
	second.awaitOutput("Insufficient cpu")
	time.Sleep(35 * time.Second) // longer than a pod that no node could ever take is given
	s.start(first, "wait", "--cancel").exits(3)
	second.exits(0, "\n1 passed\n")
}

func TestWrongKeyIsNamed(t *testing.T) {
	s := newSite(t)
	s.env = []string{"AWS_SECRET_ACCESS_KEY=wrong"}
	s.test(s.project(sleepers(1, 0))).exits(3, "SignatureDoesNotMatch")
}

func TestPodsTakeTheirPlacement(t *testing.T) {
	s := newSite(t)
	dir := s.project(`
-- seatrial.yaml --
cluster:
  node_selector: {kubernetes.io/hostname: node1}
  tolerations: [{key: spot, operator: Exists, effect: NoSchedule}]
` + sleepers(1, 0))
	s.test(dir, "--detach").exits(0)
	s.await("a pod", func() bool { return s.get("pods") != nil })
	got := s.kubectl("", "get", "pods", "-o", `jsonpath={.items[0].spec['nodeSelector','tolerations']}{.items[0].spec.containers[0].resources.requests}`)
	for _, want := range []string{`"kubernetes.io/hostname":"node1"`, `{"effect":"NoSchedule","key":"spot","operator":"Exists"}`, `{"cpu":"20m","memory":"300Mi"}`} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in %s", want, got)
		}
	}
	s.start(dir, "wait").exits(0)
}
