package kube

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/seatrial/seatrial/internal/spec"
)

// Run is what a manifest is made from. It holds no secret.
type Run struct {
	spec.Cluster
	Name   string
	Shards int

	Args      []string      // of seatrial, to which a pod's own are added
	HasSecret bool          // of its own, with its name
	Folders   []string      // that a pod must be able to write to; none is inside another
	Linger    time.Duration // how long the objects stay once they have finished
}

// How a pod's runner exits, other than with 0 once its shard is done, whatever the verdicts.
const (
	ExitUnrecorded = 1 // a test failed and the bucket does not say so, so the shard must not run again
	ExitBroken     = 3
	ExitStopped    = 143
	exitKilled     = 137
)

// Cache is the folder of a pod's cache.
const Cache = "/tmp/seatrial-cache"

const (
	containerName = "main" // as Argo calls it
	runLabel      = "app.kubernetes.io/instance"
)

// These types are the few fields that a run sets. The API's own would double the time to compile.
type (
	// Object is a manifest.
	Object[Spec any] struct {
		APIVersion string   `json:"apiVersion"`
		Kind       string   `json:"kind"`
		Metadata   metadata `json:"metadata"`
		Spec       Spec     `json:"spec"`
	}
	metadata struct {
		Name        string            `json:"name,omitempty"`
		UID         string            `json:"uid,omitempty"`
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
		Owners      []owner           `json:"ownerReferences,omitempty"`
		Deleted     string            `json:"deletionTimestamp,omitempty"`
	}
	owner struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
		UID        string `json:"uid"`
	}
	named struct {
		Name string `json:"name"`
	}

	// placement is what a pod's spec and a Workflow's have in common.
	placement struct {
		ServiceAccount string            `json:"serviceAccountName,omitempty"`
		NodeSelector   map[string]string `json:"nodeSelector"`
		Tolerations    []spec.Toleration `json:"tolerations,omitempty"`
		PullSecrets    []named           `json:"imagePullSecrets,omitempty"`
		Security       podSecurity       `json:"securityContext"`
		Volumes        []volume          `json:"volumes"`
	}
	podSecurity struct {
		NonRoot bool  `json:"runAsNonRoot"`
		User    int   `json:"runAsUser"`
		Group   int   `json:"runAsGroup"`
		Seccomp typed `json:"seccompProfile"`
	}
	typed struct {
		Type string `json:"type"`
	}
	volume struct {
		Name     string   `json:"name"`
		EmptyDir struct{} `json:"emptyDir"`
	}

	container struct {
		Name       string     `json:"name"`
		Image      string     `json:"image"`
		PullPolicy string     `json:"imagePullPolicy,omitempty"`
		Command    []string   `json:"command"`
		Args       []string   `json:"args"`
		Env        []variable `json:"env"`
		EnvFrom    []source   `json:"envFrom,omitempty"`
		Mounts     []mount    `json:"volumeMounts"`
		Resources  struct {
			Requests resources `json:"requests"`
			Limits   resources `json:"limits"`
		} `json:"resources"`
		Security struct {
			Privileged   bool `json:"privileged"`
			Escalation   bool `json:"allowPrivilegeEscalation"`
			Capabilities struct {
				Drop []string `json:"drop,omitempty"`
			} `json:"capabilities"`
		} `json:"securityContext"`
		MessagePolicy string `json:"terminationMessagePolicy"`
	}
	variable struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	source struct {
		Secret named `json:"secretRef"`
	}
	mount struct {
		Name string `json:"name"`
		Path string `json:"mountPath"`
	}
	resources struct {
		CPU    string `json:"cpu,omitempty"`
		Memory string `json:"memory"`
	}
)

func (r Run) labels() map[string]string {
	labels := map[string]string{"app.kubernetes.io/name": "seatrial"}
	maps.Copy(labels, r.Labels)
	labels[runLabel] = r.Name
	return labels
}

func (r Run) podMetadata() metadata { return metadata{Labels: r.labels(), Annotations: r.Annotations} }

func (r Run) placement() placement {
	// Postgres needs a user that the image knows, and every usual base has this one.
	const nobody = 65534
	p := placement{
		ServiceAccount: r.ServiceAccount, Tolerations: r.Tolerations,
		NodeSelector: map[string]string{"kubernetes.io/os": "linux", "kubernetes.io/arch": r.Arch},
		Security:     podSecurity{true, nobody, nobody, typed{"RuntimeDefault"}},
	}
	if maps.Copy(p.NodeSelector, r.NodeSelector); r.Privileged {
		p.Security = podSecurity{Seccomp: typed{"Unconfined"}}
	}
	for _, name := range r.PullSecrets {
		p.PullSecrets = append(p.PullSecrets, named{name})
	}
	for _, m := range r.mounts() {
		p.Volumes = append(p.Volumes, volume{Name: m.Name})
	}
	return p
}

func (r Run) mounts() (mounts []mount) {
	for i, path := range r.Folders {
		mounts = append(mounts, mount{"folder-" + strconv.Itoa(i), path})
	}
	return mounts
}

// Cores is a pod's request, rounded up.
func Cores(cpu string) int {
	quantity, _ := resource.ParseQuantity(cpu)
	return max(int(quantity.Value()), 1)
}

func (r Run) container(own ...string) container {
	c := container{Name: containerName, Image: r.Image, PullPolicy: r.PullPolicy, Command: []string{"seatrial"}, Mounts: r.mounts()}
	for _, arg := range r.Args {
		c.Args = append(c.Args, strings.ReplaceAll(arg, "$", "$$")) // or Kubernetes would take $(NAME) for a variable
	}
	c.Args = slices.Concat(c.Args, own)
	// With no limit on its CPU, the runner would size its pools for the whole node.
	c.Env = []variable{{"HOME", "/tmp"}, {"SEATRIAL_CACHE", Cache}, {"GOMAXPROCS", strconv.Itoa(max(Cores(r.CPU), 2))}}
	if r.HasSecret {
		c.EnvFrom = append(c.EnvFrom, source{named{r.Name}})
	}
	if r.BucketSecret != "" {
		c.EnvFrom = append(c.EnvFrom, source{named{r.BucketSecret}})
	}
	c.Resources.Requests, c.Resources.Limits = resources{r.CPU, r.Memory}, resources{Memory: r.Memory}
	if c.Security.Privileged, c.Security.Escalation = r.Privileged, r.Privileged; !r.Privileged {
		c.Security.Capabilities.Drop = []string{"ALL"}
	}
	c.MessagePolicy = "FallbackToLogsOnError" // so a client learns why a pod failed, and needs no access to logs
	return c
}

func seconds(d time.Duration) int { return int(math.Ceil(d.Seconds())) }
