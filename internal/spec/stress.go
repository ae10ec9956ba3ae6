package spec

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/table"
)

// Stress is what the stress command judges a test by, beside its own checks.
type Stress struct {
	Pos     diag.Pos
	Outputs []*Output
	Latency *Latency

	Warmup time.Duration // in the feed's own time
	Settle time.Duration // the silence that ends a run
	Slack  time.Duration // how late the replay may be; 0 leaves it to the run's length

	// Faults in the block stop no other command.
	Faults []error
}

// Responses is the name of the source of what comes back where a feed went.
const Responses = "responses"

// Source is where results come from: a topic on a bus, the lines from a TCP address, a query, or else the responses.
type Source struct {
	Pos       diag.Pos
	Name      string
	On, Topic string
	Address   Text
	SQL       string

	// Lines of CSV or TSV have these columns, and then numbered ones.
	Format  record.Format
	Columns []string
}

// Place is the same for two sources with the same results.
func (s Source) Place() string {
	return strings.Join([]string{s.On, s.Topic, s.Address.Expand(Ref.String), s.SQL}, "\n")
}

// Output is a source whose results are compared.
type Output struct {
	Source
	Key       []feed.Field
	Ignore    []string
	Ordered   bool
	Tolerance table.Tolerance
	Baseline  *feed.Slice // or nil, to use runs at 1x
}

// Latency pairs requests with their answers. With no To, those are HTTP's own.
type Latency struct {
	Pos    diag.Pos
	Topic  string // of the requests, as they are sent; "" is all
	FromID feed.Field
	To     *Source
	ToID   feed.Field
	Limits []Limit
}

// Limit bounds a percentile of the latency. That of 100 is the maximum.
type Limit struct {
	Pos        diag.Pos
	Name       string
	Percentile float64
	Most       time.Duration
}

var (
	limitKeys   = []string{"p50", "p90", "p95", "p99", "p99.9", "max"}
	percentiles = []float64{50, 90, 95, 99, 99.9, 100}
	sourceKeys  = []string{"topic", "tcp", Responses, "sql", "on", "format", "columns"}
)

// stress reads a test's block, or that of its group.
func (d *decoder) stress(test *Test, block pair) {
	if !block.key.given() {
		return
	}
	faults, unmet := d.faults, d.unmet
	d.faults, d.unmet = nil, nil
	m := d.object(block.value, "outputs", "baseline", "latency", "warmup", "settle", "slack")
	s := &Stress{Pos: block.key.pos(), Warmup: d.duration(m.get("warmup")), Settle: cmp.Or(d.duration(m.get("settle")), time.Second), Slack: d.duration(m.get("slack"))}
	for _, item := range d.oneOrMore(m.get("outputs")) {
		output := d.stressOutput(item)
		if slices.ContainsFunc(s.Outputs, func(other *Output) bool { return other.Name == output.Name }) {
			d.fail(item.pos(), "two outputs are named %q; give one another name", output.Name)
		}
		s.Outputs = append(s.Outputs, output)
	}
	if m.has("baseline") {
		d.baseline(s, m.pair("baseline"))
	}
	if m.has("latency") {
		s.Latency = d.latency(s, test, m.pair("latency"))
	}
	if len(test.Paced()) == 0 {
		d.fail(s.Pos, "this test has nothing to speed up; it needs a feed step or a stdin whose data has a time")
	}
	test.Stress, s.Faults = s, slices.Concat(d.faults, d.unmet)
	d.faults, d.unmet = faults, unmet
}

// Paced returns the slices that go at the speed of a stress run.
func (t *Test) Paced() (paced []*feed.Slice) {
	for _, step := range t.Steps {
		if f := step.Feed; f != nil && !f.Flat && f.Slice.Timed() {
			paced = append(paced, f.Slice)
		} else if r := step.Run; r != nil && r.Stdin.Slice != nil && !r.Stdin.Flat && r.Stdin.Slice.Timed() {
			paced = append(paced, r.Stdin.Slice)
		}
	}
	return paced
}

// UnderStress makes the test need what a stress run does.
func (t *Test) UnderStress() {
	for _, s := range t.Paced() {
		s.Replayed = true
	}
	for _, output := range t.Stress.Outputs {
		if output.Baseline != nil {
			t.Baselines = append(t.Baselines, output.Baseline)
		}
	}
}

func (d *decoder) source(m mapping, known bool) Source {
	s := Source{Pos: m.pos(), Format: d.format(m.get("format")), Columns: d.names(m.get("columns"))}
	if m.has("columns") && s.Format != record.TSV {
		s.Format = record.CSV
	}
	switch chosen := d.oneOf(m, !known, "an output", "topic", "tcp", Responses, "sql"); {
	case !chosen.key.given():
	case chosen.key.Value == "topic":
		if on := d.bus(s.Pos, m.get("on")); on != nil {
			s.On, s.Topic = on.Name, d.topicName(chosen.value, on.Bus.Kind.CheckPattern)
		}
		s.Name = s.Topic
	case chosen.key.Value == "tcp":
		s.Address = d.text(chosen.value)
		if s.Name = s.Address.Expand(Ref.String); !strings.ContainsAny(s.Name, ":$") {
			s.Address = append(Text{{text: "127.0.0.1:"}}, s.Address...)
		}
	case chosen.key.Value == "sql":
		s.Name, s.On, s.SQL = "rows", d.database(m), d.name(chosen.value)
	default:
		if s.Name = Responses; !d.bool(chosen.value) {
			d.want(chosen.value, "true")
		}
	}
	return s
}

func (d *decoder) stressOutput(n node) *Output {
	m := d.pairs(n)
	o := &Output{Source: d.source(m, d.allow(m, append([]string{"name", "key", "ignore", "ordered", "tolerance"}, sourceKeys...)...))}
	o.Name, o.Ordered, o.Tolerance = cmp.Or(d.name(m.get("name")), o.Name), d.bool(m.get("ordered")), d.tolerance(m.get("tolerance"))
	for _, item := range d.oneOrMore(m.get("key")) {
		o.Key = append(o.Key, d.field(item))
	}
	for _, item := range d.oneOrMore(m.get("ignore")) {
		o.Ignore = append(o.Ignore, strings.TrimPrefix(d.field(item).Name, "$."))
	}
	return o
}

// baseline gives each output the topics of its name.
func (d *decoder) baseline(s *Stress, p pair) {
	m := d.pairs(p.value)
	named := d.oneOf(m, !d.allow(m, append([]string{"data"}, sliceKeys...)...), "baseline", "data").value
	if len(s.Outputs) == 0 {
		d.fail(p.key.pos(), "a baseline needs outputs to be compared with")
	}
	if !named.given() {
		return
	}
	whole := d.slice(named, m)
	for _, o := range s.Outputs {
		part := *whole
		part.Replayed, part.Topics = true, slices.DeleteFunc(slices.Clone(whole.Topics), func(t feed.Topic) bool { return !d.carries(o, t.Name) })
		if only := len(whole.Topics) == 1 && len(s.Outputs) == 1; only && len(part.Topics) == 0 && !whole.Topics[0].Capture {
			part.Topics = whole.Topics
		} else if len(part.Topics) == 0 && len(whole.Topics) > 0 {
			d.fail(o.Pos, "the baseline has no topic %q; %s", o.Name, diag.Suggest(o.Name, (&Data{Topics: whole.Topics}).topicNames()))
		}
		o.Baseline = &part
	}
}

func (d *decoder) carries(o *Output, topic string) bool {
	s, _ := d.serviceIn(Text{{text: o.On}})
	return topic == o.Name || s != nil && s.Bus != nil && s.Bus.Kind.Matches(o.Topic, topic)
}

func (d *decoder) latency(s *Stress, test *Test, p pair) *Latency {
	l := &Latency{Pos: p.key.pos()}
	m := d.pairs(p.value)
	known := d.allow(m, append([]string{"from", "to"}, limitKeys...)...)
	for i, key := range limitKeys {
		if m.has(key) {
			l.Limits = append(l.Limits, Limit{m.pair(key).key.pos(), key, percentiles[i], d.duration(m.get(key))})
		}
	}
	overHTTP := slices.ContainsFunc(test.Steps, func(step *Step) bool { return step.Feed != nil && step.Feed.HTTP != nil })
	if !m.has("from") || !m.has("to") {
		if known && (m.has("from") || m.has("to") || !overHTTP) {
			d.fail(l.Pos, "latency needs from and to, as in from: {topic: requests, id: $.id}; only for a feed to HTTP may both be left out")
		}
		return l
	}
	from, to := d.pairs(m.get("from")), d.pairs(m.get("to"))
	l.Topic, l.FromID = d.name(from.get("topic")), d.field(d.oneOf(from, !d.allow(from, "topic", "id"), "from", "id").value)
	known = d.allow(to, append([]string{"id"}, sourceKeys...)...)
	l.To, l.ToID = new(d.source(to, known)), d.field(d.oneOf(to, !known, "to", "id").value)
	if l.To.SQL != "" {
		d.fail(to.pos(), "rows have no time of arrival, so latency cannot end at them")
	}
	for _, o := range s.Outputs {
		if o.Place() == l.To.Place() && l.To.Format == "" {
			l.To.Format, l.To.Columns = o.Format, o.Columns
		}
	}
	return l
}
