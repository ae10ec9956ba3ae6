package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Status is how a run's pods are doing.
type Status struct {
	Ended string // why no more pods will start, or ""
	Gone  bool   // the run's object has been removed, and its pods with it

	Fatal   error // a retry must not hide it
	Crash   error // the last pod that failed by itself, and was not taken away
	Loss    error // the last pod that failed in any way
	Running int
	Stall   Stall
}

// Stall is why pods have not started.
type Stall struct {
	Cause    string
	Patience time.Duration // 0 if it may well pass, as it does on a busy cluster
}

// A stall that nothing is likely to end gets this long. An autoscaler needs some time to notice a pod.
const (
	hopeless   = 20 * time.Second
	unnoticed  = 30 * time.Second
	notStarted = "the pods have not started"
)

type (
	condition struct {
		Type    string `json:"type"`
		Status  string `json:"status"`
		Reason  string `json:"reason,omitempty"`
		Message string `json:"message,omitempty"`
	}
	progress struct {
		Metadata metadata
		Status   struct {
			Phase, Reason, Message string
			Conditions             []condition
			ContainerStatuses      []containerStatus
			InitContainerStatuses  []containerStatus
		}
	}
	containerStatus struct {
		Name, Image string
		State       struct{ Waiting, Terminated *state }
	}
	state struct {
		Reason, Message string
		ExitCode        int
	}
	list[T any] struct{ Items []T }
)

func (p progress) condition(kind, status string) (condition, bool) {
	i := slices.IndexFunc(p.Status.Conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i < 0 {
		return condition{}, false
	}
	return p.Status.Conditions[i], true
}

func (c *Client) pods(ctx context.Context) ([]progress, error) {
	pods, err := call[list[progress]](ctx, c, http.MethodGet, c.core("pods"), url.Values{"labelSelector": {runLabel + "=" + c.run}}, nil)
	return pods.Items, err
}

func (c *Client) events(ctx context.Context, about string) ([]state, error) {
	events, err := call[list[state]](ctx, c, http.MethodGet, c.core("events"), url.Values{"fieldSelector": {"involvedObject.name=" + about}}, nil)
	return events.Items, err
}

// Look asks how the run is doing.
func (c *Client) Look(ctx context.Context) (s Status, _ error) {
	kind := kinds[c.engine].name
	object, err := call[progress](ctx, c, http.MethodGet, c.objects().JoinPath(c.run), nil, nil)
	if isNotFound(err) {
		return Status{Gone: true, Ended: fmt.Sprintf("the %s %s is not in the namespace %s at %s", kind, c.run, c.Namespace, c.Server)}, nil
	} else if err != nil {
		return s, err
	}
	if failed, has := object.condition("Failed", "True"); has {
		s.Ended = "the Job failed: " + failed.Message
	} else if _, has := object.condition("Complete", "True"); has {
		s.Ended = "the Job has ended"
	} else if slices.Contains([]string{"Succeeded", "Failed", "Error"}, object.Status.Phase) {
		s.Ended = strings.TrimSuffix("the Workflow has ended: "+object.Status.Message, ": ")
	}
	pods, err := c.pods(ctx)
	if err != nil {
		return s, err
	}
	var unplaced string
	for _, pod := range pods {
		if s.add(pod) {
			unplaced = pod.Metadata.Name
		}
	}
	switch {
	case s.Running > 0 || s.Ended != "":
	case unplaced != "" && s.Stall.Patience == unnoticed:
		events, err := c.events(ctx, unplaced)
		if slices.ContainsFunc(events, func(e state) bool { return e.Reason == "TriggeredScaleUp" || e.Reason == "Nominated" }) {
			s.Stall.Patience = 0
		}
		return s, err
	case s.Stall.Cause == "" && c.engine == Argo && object.Status.Phase == "":
		s.Stall = Stall{"Argo has not taken up the Workflow; is its controller running, and watching this namespace?", unnoticed}
	case s.Stall.Cause == "" && slices.ContainsFunc(pods, func(p progress) bool { return p.Status.Phase == "Pending" }):
		s.Stall.Cause = notStarted
	case s.Stall.Cause == "":
		events, err := c.events(ctx, c.run)
		if s.Stall = uncreated(events); len(pods) > 0 {
			s.Stall.Patience = 0 // the event may be old
		}
		return s, err
	}
	return s, nil
}

func uncreated(events []state) Stall {
	for _, e := range slices.Backward(events) {
		if e.Reason == "FailedCreate" {
			// A name in the message is new at each try.
			_, cause, _ := strings.Cut(e.Message, "is forbidden: ")
			stall := Stall{"the cluster does not create the pods: " + cmp.Or(cause, e.Message), hopeless}
			if strings.Contains(e.Message, "exceeded quota") {
				stall.Patience = 0
			}
			return stall
		}
	}
	return Stall{Cause: notStarted}
}

// Ordinary reports whether the stall is only the time that any pod takes to start.
func (s Stall) Ordinary() bool { return s.Cause == "" || s.Cause == notStarted }

// add takes in a pod, and reports whether no node will have it.
func (s *Status) add(pod progress) (unplaced bool) {
	name := pod.Metadata.Name
	if pod.Status.Phase == "Running" {
		s.Running++
	} else if pod.Status.Phase == "Failed" && pod.Status.Message != "" {
		s.Loss = fmt.Errorf("the pod %s failed: %s", name, pod.Status.Message)
	}
	_, takenAway := pod.condition(disrupted, "True")
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.State.Terminated != nil {
			s.addEnd(name, *c.State.Terminated, takenAway || pod.Metadata.Deleted != "")
		} else if c.State.Waiting != nil && pod.Metadata.Deleted == "" {
			s.addWait(c.Image, *c.State.Waiting)
		}
	}
	unscheduled, unplaced := pod.condition("PodScheduled", "False")
	if unplaced && s.Stall.Cause == "" {
		cause, _, _ := strings.Cut(unscheduled.Message, " preemption: ")
		cause = strings.TrimSuffix(cause, " no new claims to deallocate,")
		s.Stall = Stall{"a pod cannot be scheduled: " + cmp.Or(cause, unscheduled.Reason), unnoticed}
		// The scheduler looks for victims only on nodes that would do if they were less busy.
		if strings.Contains(unscheduled.Message, "No preemption victims") || unscheduled.Reason == "SchedulingGated" {
			s.Stall.Patience = 0
		}
	}
	return unplaced
}

func (s *Status) addEnd(pod string, end state, takenAway bool) {
	if end.Reason == "OOMKilled" {
		s.Fatal = fmt.Errorf("the pod %s was killed for using too much memory (OOMKilled); raise cluster.memory, or lower -j", pod)
	} else if end.ExitCode != 0 {
		s.Loss = errors.New(strings.TrimSpace(fmt.Sprintf("the pod %s exited with %d (%s)\n%s", pod, end.ExitCode, end.Reason, end.Message)))
		if !takenAway && end.ExitCode != exitKilled && end.ExitCode != ExitStopped {
			s.Crash = s.Loss
		}
	}
}

func (s *Status) addWait(image string, wait state) {
	switch wait.Reason {
	case "InvalidImageName", "ErrImageNeverPull":
		s.Fatal = fmt.Errorf("the image %s cannot be pulled (%s): %s", image, wait.Reason, wait.Message)
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "ImageInspectError":
		s.Stall = Stall{fmt.Sprintf("the image %s cannot be pulled (%s): %s", image, wait.Reason, wait.Message), hopeless}
	case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
		s.Stall = Stall{"a pod cannot start: " + wait.Message, unnoticed}
	}
}
