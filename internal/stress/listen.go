package stress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/sink"
	"github.com/seatrial/seatrial/internal/spec"
)

// ears is an observer's connections to the sources.
type ears struct {
	topics        map[string][]string // by bus
	subscriptions []bus.Subscription
	conns         []net.Conn
	reading       sync.WaitGroup
	deaf          bool // the run is over; it needs the observer's lock

	polled   time.Time
	queryErr error
}

func (o *observer) sources() (sources []*spec.Source) {
	for _, output := range o.run.series.Outputs {
		sources = append(sources, &output.Source)
	}
	if l := o.run.series.Latency; l != nil && l.To != nil {
		sources = append(sources, l.To)
	}
	return sources
}

// listen makes one connection to each bus and each address.
func (o *observer) listen(ctx context.Context) error {
	o.topics = map[string][]string{}
	var places []string
	for _, source := range o.sources() {
		if source.Topic != "" {
			o.topics[source.On] = append(o.topics[source.On], source.Topic)
		} else if place := source.Place(); source.Address != nil && !slices.Contains(places, place) {
			conn, err := o.env.Box.Dial(ctx, "tcp", strings.TrimPrefix(source.Address.Expand(o.env.Resolve), "tcp://"))
			if err != nil {
				return source.Pos.Errorf("%w", err)
			}
			places, o.conns = append(places, place), append(o.conns, conn)
			fits := func(s *spec.Source) bool { return s.Address != nil && s.Place() == place }
			o.reading.Go(func() { sink.ReadLines(conn, func(m *feed.Message) { o.receive(fits, m, time.Time{}) }) })
		}
	}
	if o.conns != nil { // a server sends only to the clients that it has got round to accepting
		time.Sleep(250 * time.Millisecond)
	}
	for name, topics := range o.topics {
		broker := o.env.Broker(name)
		subscription, err := broker.Subscribe(ctx, bus.Interest{Topics: topics, Receive: func(m *feed.Message) {
			o.receive(func(s *spec.Source) bool { return s.On == name && broker.Kind.Matches(s.Topic, m.Topic) }, m, time.Time{})
		}})
		if err != nil {
			return o.run.series.Pos.Errorf("%w", err)
		}
		o.subscriptions = append(o.subscriptions, subscription)
	}
	return nil
}

// pollRows counts a change in the rows of a query as a sign of life.
func (o *observer) pollRows(ctx context.Context) {
	if time.Since(o.polled) < o.run.series.Settle/2 {
		return
	}
	for _, spool := range o.run.spools {
		if spool.source.SQL == "" {
			continue
		}
		session, err := o.env.Service(spool.source.On).Session(ctx)
		changed := false
		if err == nil {
			changed, err = spool.query(ctx, session)
		}
		o.mu.Lock()
		if changed {
			o.heard = time.Now()
		}
		if o.mu.Unlock(); ctx.Err() == nil {
			o.queryErr = cmp.Or(o.queryErr, err)
		}
	}
	o.polled = time.Now()
}

// finish stops listening, and reports if some result may have been missed.
func (o *observer) finish(ctx context.Context, settled bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, diag.Timeout(time.Minute))
	defer cancel()
	errs := []error{o.queryErr}
	for _, s := range o.subscriptions {
		if settled {
			errs = append(errs, s.Sync(ctx))
		}
		if dropped := s.Dropped(); dropped > 0 {
			errs = append(errs, fmt.Errorf("%s came faster than Seatrial could take them", diag.Count(int(dropped), "result")))
		}
	}
	o.close()
	for _, spool := range o.run.spools {
		if spool.source.SQL != "" {
			spool.addRows()
			o.results += spool.count
		}
		errs = append(errs, spool.close())
	}
	return errors.Join(errs...)
}

func (o *observer) close() {
	o.mu.Lock()
	o.deaf = true
	o.mu.Unlock()
	for _, s := range o.subscriptions {
		s.Close()
	}
	for _, conn := range o.conns {
		_ = conn.Close()
	}
	o.reading.Wait()
	o.subscriptions, o.conns = nil, nil
}
