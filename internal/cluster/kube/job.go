package kube

type (
	jobSpec struct {
		Mode        string `json:"completionMode"`
		Completions int    `json:"completions"`
		Parallelism int    `json:"parallelism"`
		Retries     int    `json:"backoffLimitPerIndex"`
		Deadline    int    `json:"activeDeadlineSeconds"`
		Linger      int    `json:"ttlSecondsAfterFinished"`
		Policy      struct {
			Rules []failureRule `json:"rules"`
		} `json:"podFailurePolicy"`
		Template struct {
			Metadata metadata `json:"metadata"`
			Spec     podSpec  `json:"spec"`
		} `json:"template"`
	}
	failureRule struct {
		Action     string      `json:"action"`
		ExitCodes  *exitCodes  `json:"onExitCodes,omitempty"`
		Conditions []condition `json:"onPodConditions,omitempty"`
	}
	exitCodes struct {
		Container string `json:"containerName"`
		Operator  string `json:"operator"`
		Values    []int  `json:"values"`
	}
	podSpec struct {
		placement
		RestartPolicy string      `json:"restartPolicy"`
		Token         bool        `json:"automountServiceAccountToken"`
		ServiceLinks  bool        `json:"enableServiceLinks"`
		Containers    []container `json:"containers"`
	}
)

const disrupted = "DisruptionTarget"

// job has an index for each shard. A pod that its node takes away, as a spot machine's does, costs no retry.
func (r Run) job() jobSpec {
	job := jobSpec{Mode: "Indexed", Completions: r.Shards, Parallelism: r.Shards, Retries: r.Retries, Deadline: seconds(r.Timeout), Linger: seconds(r.Linger)}
	job.Policy.Rules = []failureRule{
		{Action: "FailIndex", ExitCodes: &exitCodes{containerName, "In", []int{ExitUnrecorded}}},
		{Action: "Ignore", Conditions: []condition{{Type: disrupted, Status: "True"}}},
	}
	job.Template.Metadata = r.podMetadata()
	job.Template.Spec = podSpec{placement: r.placement(), RestartPolicy: "Never", Containers: []container{r.container("--index", "$(JOB_COMPLETION_INDEX)")}}
	return job
}
