// Package kube hands a run to Kubernetes or to Argo, and tells how its pods are doing.
//
// The engine places the pods, replaces those that are lost, and removes
// everything in the end. Results do not pass through here, but through the bucket.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Engine is what runs the pods.
type Engine string

// The engines.
const (
	Kubernetes Engine = "kubernetes"
	Argo       Engine = "argo"
)

type kind struct{ version, name, resource string }

var kinds = map[Engine]kind{
	Kubernetes: {"batch/v1", "Job", "jobs"},
	Argo:       {"argoproj.io/v1alpha1", "Workflow", "workflows"},
}

// Manifest returns the run's Job or Workflow, as JSON.
func (e Engine) Manifest(r Run) ([]byte, error) {
	k, meta := kinds[e], metadata{Name: r.Name, Labels: r.labels()}
	if e == Argo {
		return json.MarshalIndent(Object[workflowSpec]{k.version, k.name, meta, r.workflow()}, "", "  ")
	}
	return json.MarshalIndent(Object[jobSpec]{k.version, k.name, meta, r.job()}, "", "  ")
}

// Client acts on one run.
type Client struct {
	Namespace string
	Server    string

	engine Engine
	run    string
	http   *http.Client
	base   *url.URL
}

// Connect reads a kubeconfig as kubectl does, and checks that the run's pods can be followed. Empty arguments take their defaults.
func Connect(ctx context.Context, kubeconfig, context, namespace string, engine Engine, run string) (c *Client, err error) {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: context}
	rules.ExplicitPath, rules.MigrationRules, overrides.Context.Namespace = kubeconfig, nil, namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	c = &Client{engine: engine, run: run}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no cluster to run on; set KUBECONFIG, or give cluster.kubeconfig in seatrial.yaml")
	}
	if err == nil {
		c.Namespace, _, err = loader.Namespace()
	}
	if err == nil {
		config.Timeout, config.UserAgent = 20*time.Second, "seatrial"
		c.http, err = rest.HTTPClientFor(config)
	}
	if err == nil {
		c.base, _, err = rest.DefaultServerUrlFor(config)
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	c.Server = c.base.Redacted()
	if _, err = c.pods(ctx); err == nil {
		_, err = c.events(ctx, run)
	}
	return c, err
}

// Refusal is an answer of the API server that asking again will not change.
type Refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return "the cluster refuses: " + r.Message }

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == http.StatusNotFound
}

func (c *Client) core(resource string) *url.URL {
	return c.base.JoinPath("api/v1/namespaces", c.Namespace, resource)
}

func (c *Client) objects() *url.URL {
	k := kinds[c.engine]
	return c.base.JoinPath("apis", k.version, "namespaces", c.Namespace, k.resource)
}

func call[Answer any](ctx context.Context, c *Client, method string, u *url.URL, query url.Values, body []byte) (answer Answer, _ error) {
	u.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return answer, fmt.Errorf("cannot reach the cluster at %s: %w", c.Server, cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, fmt.Errorf("cannot reach the cluster at %s: %w", c.Server, err)
	} else if response.StatusCode < http.StatusMultipleChoices {
		return answer, json.Unmarshal(text, &answer)
	}
	refusal := &Refusal{Code: response.StatusCode, Message: response.Status}
	if _ = json.Unmarshal(text, refusal); response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return answer, fmt.Errorf("the cluster at %s answers: %s", c.Server, refusal.Message)
	}
	return answer, refusal
}

// Submit creates the run's object, and then a Secret that it owns. In that order, nothing is ever left that will not remove itself.
func (c *Client) Submit(ctx context.Context, r Run, variables map[string]string) error {
	manifest, err := c.engine.Manifest(r)
	if err != nil {
		return err
	}
	made, err := call[Object[struct{}]](ctx, c, http.MethodPost, c.objects(), nil, manifest)
	if isNotFound(err) && c.engine == Argo {
		return fmt.Errorf("%w; is Argo Workflows installed?", err)
	} else if err != nil || !r.HasSecret {
		return err
	}
	secret := struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Metadata   metadata          `json:"metadata"`
		Immutable  bool              `json:"immutable"`
		Values     map[string]string `json:"stringData"`
	}{"v1", "Secret", metadata{Name: r.Name, Labels: r.labels(), Owners: []owner{{made.APIVersion, made.Kind, r.Name, made.Metadata.UID}}}, true, variables}
	if manifest, err = json.Marshal(secret); err == nil {
		_, err = call[struct{}](ctx, c, http.MethodPost, c.core("secrets"), nil, manifest)
	}
	return err
}

// Delete removes the run's object, and with it the pods and the Secret.
func (c *Client) Delete(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, c.objects().JoinPath(c.run), url.Values{"propagationPolicy": {"Background"}}, nil)
	if isNotFound(err) {
		return nil
	}
	return err
}
