package spec

import (
	"regexp"
	"time"
)

// Cluster is where a project's tests run under test --on.
type Cluster struct {
	Bucket, Endpoint, PodEndpoint, Region string
	BucketSecret                          string // a Secret with the pods' own credentials

	Kubeconfig, Context, Namespace string

	Image, PullPolicy, ServiceAccount, Arch string
	PullSecrets                             []string
	CPU, Memory                             string
	NodeSelector, Labels, Annotations       map[string]string
	Tolerations                             []Toleration
	Privileged                              bool

	Pods, Retries         int
	Timeout, StartTimeout time.Duration

	Env              []string // variables for the pods, beyond those that the tests name
	Include, Exclude []string

	Build, Provision, Teardown *Command

	Unmet []error // what stops a run on the cluster, but no other
}

// Toleration lets pods onto nodes that have a taint.
type Toleration struct {
	Key      string `json:"key,omitempty"`
	Operator string `json:"operator,omitempty"`
	Value    string `json:"value,omitempty"`
	Effect   string `json:"effect,omitempty"`
}

// Needs is what a file names outside itself. A pod must be given it.
type Needs struct {
	Paths     []string
	Variables []string
}

// Add adds what another file needs.
func (n *Needs) Add(more Needs) {
	n.Paths, n.Variables = append(n.Paths, more.Paths...), append(n.Variables, more.Variables...)
}

// DefaultCluster is what a project gets unless it says otherwise.
var DefaultCluster = Cluster{CPU: "1", Memory: "2Gi", Pods: 4, Retries: 3, Timeout: time.Hour}

// apart reads a block that no test depends on, and returns what is unmet in it.
func (d *decoder) apart(n node, read func()) []error {
	unmet, needs := d.unmet, n.file.Needs
	d.unmet = nil
	read()
	own := d.unmet
	d.unmet, n.file.Needs = unmet, needs
	return own
}

func (d *decoder) cluster(n node) *Cluster {
	if !n.given() {
		return nil
	}
	c := DefaultCluster
	c.Unmet = d.apart(n, func() {
		m := d.object(n, "bucket", "endpoint", "pod_endpoint", "region", "bucket_secret", "kubeconfig", "context", "namespace",
			"image", "pull_policy", "pull_secrets", "service_account", "arch", "cpu", "memory", "node_selector", "tolerations",
			"labels", "annotations", "privileged", "pods", "retries", "timeout", "start_timeout", "env", "include", "exclude",
			"build", "provision", "teardown")
		c.Bucket, c.Region, c.BucketSecret = d.name(m.get("bucket")), d.name(m.get("region")), d.name(m.get("bucket_secret"))
		c.Endpoint, c.PodEndpoint = d.name(m.get("endpoint")), d.name(m.get("pod_endpoint"))
		c.Kubeconfig, c.Context, c.Namespace = d.path(m.get("kubeconfig")), d.name(m.get("context")), d.name(m.get("namespace"))
		d.pods(&c, m)
		c.Env = d.names(m.get("env"))
		for _, item := range d.oneOrMore(m.get("include")) {
			c.Include = append(c.Include, d.path(item))
		}
		for _, item := range d.oneOrMore(m.get("exclude")) {
			c.Exclude = append(c.Exclude, d.path(item))
		}
		c.Build, _ = d.outsideCommand(m, "build")
		c.Provision, c.Teardown = d.hook(m, "provision"), d.hook(m, "teardown")
	})
	return &c
}

func (d *decoder) hook(m mapping, key string) *Command {
	command, _ := d.commandOrKeys(m.get(key), key)
	if command == nil {
		return nil
	}
	for _, text := range command.texts() {
		if ref, late := text.firstRef(); late {
			d.fail(command.Pos, "%s also runs on its own, with no build and no test, so it cannot use %s", key, ref)
		}
	}
	return command
}

var (
	cpuPattern    = regexp.MustCompile(`^([1-9]\d*m|\d*\.\d*[1-9]\d*|[1-9]\d*(\.0+)?)$`)
	memoryPattern = regexp.MustCompile(`^[\d.]*[1-9][\d.]*[MGT]i?$`)
)

func (d *decoder) pods(c *Cluster, m mapping) {
	c.Image, c.ServiceAccount, c.PullSecrets = d.name(m.get("image")), d.name(m.get("service_account")), d.names(m.get("pull_secrets"))
	c.PullPolicy = d.choice(m.get("pull_policy"), "pull policy", "Always", "IfNotPresent", "Never")
	c.Arch, c.Privileged = d.choice(m.get("arch"), "architecture", "amd64", "arm64"), d.bool(m.get("privileged"))
	c.NodeSelector, c.Labels, c.Annotations = d.strings(m.get("node_selector")), d.strings(m.get("labels")), d.strings(m.get("annotations"))
	for _, item := range d.oneOrMore(m.get("tolerations")) {
		t := d.object(item, "key", "operator", "value", "effect")
		c.Tolerations = append(c.Tolerations, Toleration{
			Key: d.string(t.get("key")), Operator: d.choice(t.get("operator"), "operator", "Equal", "Exists"),
			Value: d.string(t.get("value")), Effect: d.choice(t.get("effect"), "effect", "NoSchedule", "PreferNoSchedule", "NoExecute"),
		})
	}
	for _, p := range m.pairs {
		switch p.key.Value {
		case "cpu":
			c.CPU = d.matching(p.value, cpuPattern, "a number of cores, such as 2 or 500m")
		case "memory":
			c.Memory = d.matching(p.value, memoryPattern, "a size as Kubernetes writes it, such as 512Mi or 2Gi")
		case "pods":
			c.Pods = d.int(p.value, 1, 10_000)
		case "retries":
			c.Retries = d.int(p.value, 0, 100)
		case "timeout":
			c.Timeout = d.duration(p.value)
		case "start_timeout":
			c.StartTimeout = d.duration(p.value)
		}
	}
}

func (d *decoder) matching(n node, pattern *regexp.Regexp, what string) string {
	text, ok := d.fixed(n)
	if ok && !pattern.MatchString(text) {
		d.want(n, what)
	}
	return text
}

func (d *decoder) strings(n node) map[string]string {
	values := map[string]string{}
	for _, p := range d.pairs(n).pairs {
		values[p.key.Value] = d.string(p.value)
	}
	return values
}

// WithDefault returns a command that has a variable, unless it sets that itself.
func (c Command) WithDefault(name, value string) Command {
	c.Env = append([]Variable{{name, Text{{text: value}}}}, c.Env...)
	return c
}

// LoadProject reads the project that holds a path, and none of its tests.
func LoadProject(path string) (*Project, error) {
	located, _, err := Locate(path)
	if err != nil {
		return nil, err
	}
	l := newLoader("")
	project := l.project(located)
	return project, l.err()
}
