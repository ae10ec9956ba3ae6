package tap

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
)

// What a journal keeps of the calls to one service.
const (
	MaxCalls    = 20_000
	MaxBody     = 1 << 20
	maxAllBytes = 64 << 20
	maxMisses   = 100
)

// The protocols.
const (
	HTTP     = "http"
	GRPC     = "grpc"
	Postgres = "postgres"
	Redis    = "redis"
	NATS     = "nats"
	MQTT     = "mqtt"
	Kafka    = "kafka"
	TCP      = "tcp"
)

// Call is a request and its answer, a statement, a command, a message or, for plain TCP, a connection.
type Call struct {
	Edge
	Protocol string
	Method   string // GET, RPC, SQL, SET, PUBLISH or CONNECT, say
	Target   string // the URL, the gRPC method, the statement, the key or the topic
	Header   http.Header
	Body     []byte
	Partial  bool // Body is only the start

	Start   time.Time
	Took    time.Duration
	Outcome string // a status, a tag or an error; "" while there is none
	Fault   Fault
}

// Route is what is asked for.
func (c *Call) Route() string {
	if c.Target == "" {
		return c.Method
	}
	return c.Method + " " + c.Target
}

// Miss is a request that a stand-in could not answer.
type Miss struct {
	Pos    diag.Pos
	Title  string
	Note   string
	Detail string
	Aborts bool // it is no fault of the program
}

// A Journal is safe for concurrent use.
type Journal struct {
	mu      sync.Mutex
	calls   []*Call
	loads   map[string]*load // by callee
	traffic map[Edge]int     // calls, for each edge that has had a connection
	misses  []Miss
}

type load struct{ calls, bytes int }

func (j *Journal) reach(edge Edge) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.count(edge, 0)
}

func (j *Journal) count(edge Edge, calls int) {
	if j.traffic == nil {
		j.traffic, j.loads = map[Edge]int{}, map[string]*load{}
	}
	j.traffic[edge] += calls
}

// begin returns nil once it keeps no more. The methods that take its result allow that.
func (j *Journal) begin(call *Call) *Call {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.count(call.Edge, 1)
	l := j.loads[call.To]
	if l == nil {
		l = &load{}
		j.loads[call.To] = l
	}
	if l.calls++; l.calls > MaxCalls || l.bytes > maxAllBytes {
		l.calls = MaxCalls + 1
		return nil
	}
	call.Start, l.bytes, j.calls = time.Now(), l.bytes+len(call.Target), append(j.calls, call)
	return call
}

func (j *Journal) addBody(call *Call, p []byte) {
	if call == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	l := j.loads[call.To]
	if call.Partial = call.Partial || len(call.Body)+len(p) > MaxBody || l.bytes > maxAllBytes/2; !call.Partial {
		call.Body, l.bytes = append(call.Body, p...), l.bytes+len(p)
	}
}

// end keeps the first outcome.
func (j *Journal) end(call *Call, outcome string) {
	if call == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if call.Outcome == "" {
		call.Took, call.Outcome = time.Since(call.Start), outcome
	}
}

func (j *Journal) miss(m Miss) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.misses) < maxMisses && !slices.Contains(j.misses, m) {
		j.misses = append(j.misses, m)
	}
}

// Calls returns the calls to a service, or to any for "", in the order in which they began; and whether that is all of them.
func (j *Journal) Calls(to string) (calls []Call, whole bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, call := range j.calls {
		if to == "" || call.To == to {
			calls = append(calls, *call)
		}
	}
	for name, l := range j.loads {
		if (to == "" || name == to) && l.calls > MaxCalls {
			return calls, false
		}
	}
	return calls, true
}

// Traffic is what went over an edge that has had a connection.
type Traffic struct {
	Edge
	Calls int
}

// Traffic counts every call, kept or not.
func (j *Journal) Traffic() (all []Traffic) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for edge, calls := range j.traffic {
		all = append(all, Traffic{edge, calls})
	}
	return all
}

// Misses returns the requests that a stand-in could not answer, each once.
func (j *Journal) Misses() []Miss {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.misses)
}

// bodyOf is an [io.Writer] to the body of a call.
type bodyOf struct {
	journal *Journal
	call    *Call
}

func (b bodyOf) Write(p []byte) (int, error) {
	b.journal.addBody(b.call, p)
	return len(p), nil
}

const noAnswer = "no answer"

func statusText(status int) string { return strconv.Itoa(status) }
