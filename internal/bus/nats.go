package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/seatrial/seatrial/internal/feed"
)

// replyTo is the property that holds a request's reply subject.
const replyTo = ":reply"

type natsDialer struct {
	ctx  context.Context
	dial Dialer
}

func (d natsDialer) Dial(network, address string) (net.Conn, error) {
	return d.dial(d.ctx, network, address)
}

// natsClient is a connection that ends at the first fault.
type natsClient struct {
	life
	conn *nats.Conn
}

func connectNATS(ctx context.Context, b Broker) (*natsClient, error) {
	c := &natsClient{life: newLife()}
	options := []nats.Option{
		nats.Name("seatrial"), nats.NoReconnect(), nats.SkipHostLookup(), nats.SetCustomDialer(natsDialer{ctx, b.Dial}), nats.Timeout(10 * time.Second),
		nats.ClosedHandler(func(conn *nats.Conn) {
			c.end(fmt.Errorf("the connection to NATS ended: %w", cmp.Or(conn.LastError(), net.ErrClosed)))
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrSlowConsumer) { // which is counted
				c.end(err)
			}
		}),
	}
	if b.encrypted() {
		options = append(options, nats.Secure())
	}
	if file := b.URL.Query().Get("creds"); file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	server := *b.URL
	server.Scheme, server.Host, server.RawQuery = "nats", b.address(), ""
	var err error
	c.conn, err = nats.Connect(server.String(), options...)
	return c, err
}

// roundTrip returns once the server has dealt with all that was sent, and has refused none of it.
func (c *natsClient) roundTrip(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour) // the library wants some deadline
	defer cancel()
	err := c.conn.FlushWithContext(ctx)
	if last := c.conn.LastError(); !errors.Is(last, nats.ErrSlowConsumer) {
		err = cmp.Or(last, err)
	}
	return err
}

type natsPublisher struct {
	*natsClient
	caller context.Context
	topics topicCheck
}

func publishToNATS(ctx context.Context, b Broker) (*natsPublisher, error) {
	c, err := connectNATS(ctx, b)
	return &natsPublisher{c, ctx, topicCheck{kind: NATS}}, err
}

func (p *natsPublisher) Publish(m *feed.Message) error {
	if err := p.topics.check(m.Topic); err != nil {
		return err
	} else if len(m.Headers) == 0 {
		return p.conn.Publish(m.Topic, m.Value)
	}
	message := nats.Msg{Subject: m.Topic, Data: m.Value, Header: nats.Header{}}
	for _, h := range m.Headers {
		if h.Name == replyTo {
			message.Reply = string(h.Value)
		} else if !h.IsProperty() {
			message.Header.Add(h.Name, string(h.Value))
		}
	}
	return p.conn.PublishMsg(&message)
}

// Flush has nothing to send, as the library writes as soon as it can.
func (p *natsPublisher) Flush() error { return context.Cause(p.ctx) }
func (p *natsPublisher) Sync() error  { return p.roundTrip(p.caller) }
func (p *natsPublisher) Close()       { p.conn.Close() }

type natsSubscription struct {
	*natsClient
	subscriptions []*nats.Subscription
	inbox         chan *nats.Msg // one for all the subjects, which keeps their order
	syncs         chan chan struct{}
	dropped       atomic.Int64
}

func subscribeToNATS(ctx context.Context, b Broker, interest Interest) (*natsSubscription, error) {
	const waiting = 1 << 17
	c, err := connectNATS(ctx, b)
	if err != nil {
		return nil, err
	}
	s := &natsSubscription{natsClient: c, inbox: make(chan *nats.Msg, waiting), syncs: make(chan chan struct{})}
	for _, subject := range NATS.disjoint(interest.Topics) {
		subscription, failed := c.conn.ChanSubscribe(subject, s.inbox)
		s.subscriptions, err = append(s.subscriptions, subscription), cmp.Or(err, failed)
	}
	go s.deliver(interest.Receive)
	if err = cmp.Or(err, c.roundTrip(ctx)); err != nil {
		s.Close()
	}
	return s, err
}

func (s *natsSubscription) deliver(receive func(*feed.Message)) {
	defer close(s.done)
	var m feed.Message
	pass := func(message *nats.Msg) {
		m = feed.Message{Topic: message.Subject, Value: message.Data, Headers: m.Headers[:0]}
		if m.Value == nil { // NATS has no null
			m.Value = []byte{}
		}
		if message.Reply != "" {
			m.Headers = append(m.Headers, feed.Header{Name: replyTo, Value: []byte(message.Reply)})
		}
		if len(message.Header) > 0 {
			for _, name := range slices.Sorted(maps.Keys(message.Header)) {
				for _, value := range message.Header[name] {
					m.Headers = append(m.Headers, feed.Header{Name: name, Value: append([]byte{}, value...)})
				}
			}
		}
		receive(&m)
	}
	drain := func() {
		for range len(s.inbox) {
			pass(<-s.inbox)
		}
	}
	for {
		select {
		case message := <-s.inbox:
			pass(message)
			drain()
		case synced := <-s.syncs:
			drain()
			close(synced)
		case <-s.ctx.Done():
			drain()
			return
		}
	}
}

func (s *natsSubscription) Sync(ctx context.Context) error {
	if err := s.roundTrip(ctx); err != nil {
		return err
	}
	synced := make(chan struct{})
	select {
	case s.syncs <- synced:
	case <-s.done:
	}
	_, err := await(ctx, s.life, synced)
	return err
}

func (s *natsSubscription) Dropped() (dropped int64) {
	for _, subscription := range s.subscriptions {
		n, err := subscription.Dropped()
		if dropped += int64(n); err != nil { // it has been closed
			return s.dropped.Load()
		}
	}
	s.dropped.Store(dropped)
	return dropped
}

func (s *natsSubscription) Close() {
	s.Dropped()
	s.conn.Close()
	s.end(net.ErrClosed)
	<-s.done
}
