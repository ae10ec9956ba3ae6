//go:build cluster

package testcluster

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestWorkflowPassesArgoLint(t *testing.T) {
	s := newSite(t)
	dir := s.project("-- seatrial.yaml --\ncluster:\n  tolerations: [{operator: Exists}]\n  pull_secrets: [registry]\n  service_account: seatrial-pod\n" + sleepers(3, 0))
	manifest := s.start(dir, "test", "--on", "argo", "--dry-run").exits(0, `"kind": "Workflow"`)
	for text, valid := range map[string]bool{manifest: true, strings.Replace(manifest, "withSequence", "withSequenze", 1): false} {
		s.write(dir, "workflow.json", text)
		if out, err := exec.Command("argo", "lint", "--offline", "--strict", filepath.Join(dir, "workflow.json")).CombinedOutput(); (err == nil) != valid {
			t.Errorf("argo lint: %v\n%s\n%s", err, out, text)
		}
	}
}

const workflowKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workflows.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Workflow, plural: workflows}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

// workflow is what the test needs to stand in for Argo's controller, which this cluster lacks.
type workflow struct {
	Metadata struct{ Name string }
	Spec     struct {
		PodMetadata              struct{ Labels json.RawMessage }
		SecurityContext, Volumes json.RawMessage
		Templates                []struct {
			Steps     [][]struct{ WithSequence struct{ Count string } }
			Container json.RawMessage
		}
	}
}

func (s *site) startStep(w workflow, name string, container json.RawMessage, index int) {
	s.kubectl(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q, "labels": %s},
		"spec": {"restartPolicy": "Never", "securityContext": %s, "volumes": %s, "containers": [%s]}}`,
		name, w.Spec.PodMetadata.Labels, w.Spec.SecurityContext, w.Spec.Volumes,
		strings.ReplaceAll(string(container), "{{inputs.parameters.index}}", strconv.Itoa(index))), "create", "-f", "-")
}

func TestWorkflowsPodsRunAndMerge(t *testing.T) {
	s := newSite(t)
	dir := s.project("-- a.trial.yaml --\nsteps: [{run: exit 1}]\n" + sleepers(3, 0))
	s.actAs(s.read(suite, "samples/rbac-argo.yaml"))
	s.kubectl(workflowKind, "delete", "--ignore-not-found", "-f", "-")
	s.start(dir, "test", "--on", "argo").exits(3, "is Argo Workflows installed?")
	s.kubectl(workflowKind, "create", "-f", "-")
	s.kubectl(workflowKind, "wait", "--for=condition=Established", "-f", "-")

	c := s.start(dir, "test", "--on", "argo")
	c.awaitOutput("Argo has not taken up the Workflow")
	var w workflow
	s.must(json.Unmarshal([]byte(s.kubectl("", "get", s.get("workflows")[0], "-o", "json")), &w))
	s.kubectl("", "patch", "workflow", w.Metadata.Name, "--type=merge", "-p", `{"status": {"phase": "Running"}}`)
	shards, err := strconv.Atoi(w.Spec.Templates[0].Steps[0][0].WithSequence.Count)
	s.must(err)
	for i := range shards {
		s.startStep(w, fmt.Sprint("shard-", i), w.Spec.Templates[1].Container, i)
	}
	c.exits(1, "\n3 passed, 1 failed\n")

	s.startStep(w, "merge", w.Spec.Templates[2].Container, 0)
	s.kubectl("", "wait", "pod/merge", "--for=jsonpath={.status.containerStatuses[0].state.terminated.exitCode}=1", "--timeout=2m")
	if log := s.kubectl("", "logs", "merge"); !strings.HasSuffix(log, "\n3 passed, 1 failed\n") {
		t.Errorf("the merge printed\n%s", log)
	}
	s.kubectl("", "delete", "workflow", w.Metadata.Name)
	s.await("the Secret to go with the Workflow", func() bool { return s.get("secrets") == nil })
}
