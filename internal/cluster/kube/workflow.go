package kube

import (
	"fmt"
	"strconv"
)

type (
	workflowSpec struct {
		placement
		Entrypoint  string   `json:"entrypoint"`
		Deadline    int      `json:"activeDeadlineSeconds"`
		PodMetadata metadata `json:"podMetadata"`
		Linger      struct {
			Seconds int `json:"secondsAfterCompletion"`
		} `json:"ttlStrategy"`
		Templates []template `json:"templates"`
	}
	template struct {
		Name      string     `json:"name"`
		Steps     [][]step   `json:"steps,omitempty"`
		Inputs    parameters `json:"inputs,omitzero"`
		Retry     retry      `json:"retryStrategy,omitzero"`
		Container *container `json:"container,omitempty"`
	}
	retry struct {
		Limit  string `json:"limit"`
		Policy string `json:"retryPolicy"`
		If     string `json:"expression"`
	}
	parameters struct {
		Parameters []parameter `json:"parameters"`
	}
	parameter struct {
		Name  string `json:"name"`
		Value string `json:"value,omitempty"`
	}
	step struct {
		Name      string     `json:"name"`
		Template  string     `json:"template"`
		Arguments parameters `json:"arguments,omitzero"`
		Sequence  struct {
			Count string `json:"count"`
		} `json:"withSequence,omitzero"`
		Continue struct {
			Failed bool `json:"failed"`
			Error  bool `json:"error"`
		} `json:"continueOn,omitzero"`
	}
)

// workflow runs the shards and then, whatever became of them, merges them. It ends as the merge does.
func (r Run) workflow() workflowSpec {
	shards := step{Name: "shard", Template: "shard", Arguments: parameters{[]parameter{{"index", "{{item}}"}}}}
	shards.Sequence.Count, shards.Continue.Failed, shards.Continue.Error = strconv.Itoa(r.Shards), true, true
	again := retry{strconv.Itoa(r.Retries), "Always", fmt.Sprintf(`lastRetry.exitCode != "%d"`, ExitUnrecorded)}
	w := workflowSpec{placement: r.placement(), Entrypoint: "test", Deadline: seconds(r.Timeout), PodMetadata: r.podMetadata()}
	w.Linger.Seconds = seconds(r.Linger)
	w.Templates = []template{
		{Name: "test", Steps: [][]step{{shards}, {{Name: "merge", Template: "merge"}}}},
		{Name: "shard", Inputs: parameters{[]parameter{{Name: "index"}}}, Retry: again, Container: new(r.container("--index", "{{inputs.parameters.index}}"))},
		{Name: "merge", Container: new(r.container("--merge"))},
	}
	return w
}
