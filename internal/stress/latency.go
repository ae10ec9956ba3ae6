package stress

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
)

// histogram holds times to three digits, and their maximum exactly.
type histogram struct {
	*hdrhistogram.Histogram
	max time.Duration
}

const longestTime = 1000 * time.Hour

func newHistogram() histogram {
	return histogram{Histogram: hdrhistogram.New(1, longestTime.Microseconds(), 3)}
}

func (h *histogram) add(d time.Duration) {
	h.max = max(h.max, d)
	_ = h.RecordValue(min(max(d, 0), longestTime).Microseconds()) // it is in range
}

func (h *histogram) at(percentile float64) time.Duration {
	if percentile == 100 {
		return h.max
	}
	return min(time.Duration(h.ValueAtPercentile(percentile))*time.Microsecond, h.max)
}

func (h *histogram) spread() event.Spread {
	at := func(percentile float64) float64 { return h.at(percentile).Seconds() }
	return event.Spread{Samples: h.TotalCount(), P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: at(100)}
}

// requests pairs each answer with the oldest request that has its ID.
type requests struct {
	waiting    map[string][]request
	latency    histogram
	longest    time.Duration // of the limits; an answer after that is late
	late       int64
	unanswered int64
}

type request struct {
	due    time.Time
	judged bool
}

func newRequests(l *spec.Latency) requests {
	r := requests{waiting: map[string][]request{}, latency: newHistogram()}
	if l != nil {
		for _, limit := range l.Limits {
			r.longest = max(r.longest, limit.Most)
		}
	}
	return r
}

// ask notes a request. With millions waiting, a new one is given up for lost.
func (r *requests) ask(id string, due time.Time, judged bool) {
	const mostWaiting = 2_000_000
	if len(r.waiting) < mostWaiting {
		r.waiting[id] = append(r.waiting[id], request{due, judged})
	}
	if judged {
		r.unanswered++
	}
}

func (r *requests) answer(id string, now time.Time) time.Duration {
	queue := r.waiting[id]
	switch {
	case len(queue) == 0:
		return 0
	case len(queue) == 1:
		delete(r.waiting, id)
	default:
		r.waiting[strings.Clone(id)] = queue[1:]
	}
	if queue[0].judged {
		r.unanswered--
	}
	return r.measure(now.Sub(queue[0].due), queue[0].judged)
}

func (r *requests) measure(latency time.Duration, judged bool) time.Duration {
	if !judged {
		return 0
	}
	if r.latency.add(latency); latency > r.longest && r.longest > 0 {
		r.late++
	}
	return latency
}

// firstUnanswered lists the IDs of the oldest few.
func (r *requests) firstUnanswered() string {
	const shown = 10
	var ids []string
	for id, queue := range r.waiting {
		if queue[len(queue)-1].judged {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return r.waiting[a][0].due.Compare(r.waiting[b][0].due) })
	return fmt.Sprintf("%.1000s", strings.Join(ids[:min(len(ids), shown)], ", "))
}

func (r *run) judgeLatency(o *observer) {
	l, asked := r.series.Latency, &o.requests
	if l == nil {
		return
	}
	answered := asked.latency.TotalCount()
	if asked.unanswered > 0 {
		r.fail(l.Pos, diag.Count(int(asked.unanswered), "request")+" got no answer", fmt.Sprint("of ", answered+asked.unanswered), "The first have the IDs "+asked.firstUnanswered()+".")
	} else if answered == 0 {
		r.undecided(l.Pos, "the feed had no request to time", "", "Is from's topic the one that the feed sends to, and do its requests outlast the warmup?")
	}
	for _, limit := range l.Limits {
		got, lag := asked.latency.at(limit.Percentile), time.Duration(0)
		for _, w := range o.replays {
			lag = max(lag, w.lag.at(limit.Percentile))
		}
		title, note := fmt.Sprintf("the %s latency is %s", limit.Name, brief(got)), "want at most "+limit.Most.String()
		if got-lag > limit.Most {
			r.fail(limit.Pos, title, note, fmt.Sprintf("%d of %d answers came more than %s after their request was due.", asked.late, answered, asked.longest))
		} else if got > limit.Most {
			r.undecided(limit.Pos, title, note, "Seatrial itself sent "+brief(lag)+" late, which may be the whole cause, so the verdict is undecided.")
		}
	}
}

// A run that is on time has this many intervals.
const intervals = 20

// timeline counts by interval. A run that goes on too long gets wider ones.
type timeline struct {
	width  time.Duration
	counts []counts
}

type counts struct {
	sent, results int64
	latency       time.Duration
}

func (t *timeline) at(elapsed time.Duration) *counts {
	for elapsed/t.width >= 2*intervals {
		wider := make([]counts, (len(t.counts)+1)/2)
		for i, c := range t.counts {
			sum := &wider[i/2]
			*sum = counts{sum.sent + c.sent, sum.results + c.results, max(sum.latency, c.latency)}
		}
		t.width, t.counts = 2*t.width, wider
	}
	i := int(max(elapsed, 0) / t.width)
	for len(t.counts) <= i {
		t.counts = append(t.counts, counts{})
	}
	return &t.counts[i]
}

func (t *timeline) rates() (rates []event.Interval) {
	width := t.width.Seconds()
	for i, c := range t.counts {
		rates = append(rates, event.Interval{Start: float64(i) * width, Sent: float64(c.sent) / width, Results: float64(c.results) / width, Latency: c.latency.Seconds()})
	}
	return rates
}
