package event

// Progress is how far a long run of a test has come.
type Progress struct {
	Label    string  `json:"label"`
	Sent     int64   `json:"sent"`
	Messages int64   `json:"messages"`
	Left     float64 `json:"left"` // seconds, for all the runs that are planned
}

// Stress is what became of a test at each speed. Times are in seconds.
type Stress struct {
	Runs []StressRun `json:"runs"`

	// Noise lists the fields that were not compared, as they differ between two runs at 1x.
	Noise []string `json:"noise,omitempty"`

	// Limit is the highest speed that passed, under --find-limit.
	Limit float64 `json:"limit,omitempty"`
}

// StressRun is one run at one speed.
type StressRun struct {
	Speed    float64 `json:"speed"`
	Baseline bool    `json:"baseline,omitempty"`
	Verdict  Verdict `json:"verdict"`

	Reached float64 `json:"reached"` // the speed
	Sent    int64   `json:"sent"`
	Seconds float64 `json:"seconds"`
	Lag     Spread  `json:"lag"` // how late Seatrial itself sent

	Results  int64 `json:"results"`
	Missing  int64 `json:"missing"`
	Extra    int64 `json:"extra"`
	Changed  int64 `json:"changed"`
	Unstable int64 `json:"unstable"` // not judged, as they differ between two runs at 1x

	Latency    *Spread `json:"latency,omitempty"`
	Late       int64   `json:"late"`
	Unanswered int64   `json:"unanswered"`

	Intervals []Interval `json:"intervals"`
}

// Spread is the percentiles of some times.
type Spread struct {
	Samples int64   `json:"samples"`
	P50     float64 `json:"p50"`
	P90     float64 `json:"p90"`
	P99     float64 `json:"p99"`
	P999    float64 `json:"p99.9"`
	Max     float64 `json:"max"`
}

// Interval is a part of a run.
type Interval struct {
	Start   float64 `json:"start"`
	Sent    float64 `json:"sent"`    // a second
	Results float64 `json:"results"` // a second
	Latency float64 `json:"latency"` // the highest
}
