package event

// Trace is the calls of one test, in the order in which they began.
type Trace struct {
	Calls   []Call `json:"calls"`
	Before  int    `json:"before,omitempty"`  // the calls that the services made as they started, which are not listed
	Partial bool   `json:"partial,omitempty"` // there were too many to keep
}

// Call is one call through a tap.
type Call struct {
	From     string  `json:"from,omitempty"`
	To       string  `json:"to"`
	Protocol string  `json:"protocol"`
	Request  string  `json:"request"`
	Outcome  string  `json:"outcome,omitempty"`
	Fault    string  `json:"fault,omitempty"`
	At       float64 `json:"at"` // in seconds from the start of the test
	Seconds  float64 `json:"seconds"`
}

// Recorded is a recording that --record has dealt with.
type Recorded struct {
	File      string   `json:"file"`
	Exchanges int      `json:"exchanges"`
	Written   bool     `json:"written"`
	Drift     []string `json:"drift,omitempty"`
	Varying   []string `json:"varying,omitempty"` // paths in requests, to mask
}

// Pruning is what seatrial prune has learned.
type Pruning struct {
	Groups []PrunedGroup `json:"groups"`
	Never  []NeverPruned `json:"never,omitempty"`
}

// PrunedGroup is the tests that need the same services.
type PrunedGroup struct {
	Tests   int      `json:"tests"`
	Booted  []string `json:"booted"`
	LeftOut []string `json:"left_out,omitempty"`
	Whole   BootCost `json:"whole"`
	Pruned  BootCost `json:"pruned"`
}

// BootCost is in seconds: along the critical path, and over all services.
type BootCost struct {
	Wait float64 `json:"wait"`
	Sum  float64 `json:"sum"`
}

// NeverPruned is a service that every test boots.
type NeverPruned struct {
	Service string `json:"service"`
	Why     string `json:"why"`
}
