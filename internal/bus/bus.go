// Package bus publishes to NATS, Kafka and MQTT, and listens to them, through one interface.
//
// A subscription is an observer: it joins no group or queue, commits nothing
// and creates no topic, so it takes no message from another consumer. A client
// never reconnects by itself where that could lose a message unnoticed.
package bus

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/seatrial/seatrial/internal/feed"
)

// Kind is a protocol.
type Kind string

// The protocols.
const (
	NATS  Kind = "nats"
	Kafka Kind = "kafka"
	MQTT  Kind = "mqtt"
)

// Dialer makes a connection, perhaps through a seal.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Broker is where a bus is.
type Broker struct {
	Kind Kind
	URL  *url.URL
	Dial Dialer
}

// KindOf returns the protocol that a URL's scheme names, or "". With +tls after it, the connection is encrypted.
func KindOf(scheme string) Kind {
	return map[string]Kind{
		"nats": NATS, "nats+tls": NATS, "tls": NATS, "kafka": Kafka, "kafka+tls": Kafka, "mqtt": MQTT, "mqtt+tls": MQTT, "mqtts": MQTT,
	}[scheme]
}

// UsualPort returns the port of a URL that has the scheme and names none, or 0.
func UsualPort(scheme string) int {
	if KindOf(scheme) == MQTT && isEncrypted(scheme) {
		return 8883
	}
	return map[Kind]int{NATS: 4222, Kafka: 9092, MQTT: 1883}[KindOf(scheme)]
}

func isEncrypted(scheme string) bool { return scheme == "mqtts" || strings.HasSuffix(scheme, "tls") }

// At returns the broker at an address, which takes anyone.
func At(kind Kind, address string, dial Dialer) Broker {
	return Broker{kind, &url.URL{Scheme: string(kind), Host: address}, dial}
}

func (b Broker) encrypted() bool { return isEncrypted(b.URL.Scheme) }

func (b Broker) address() string {
	return net.JoinHostPort(b.URL.Hostname(), cmp.Or(b.URL.Port(), fmt.Sprint(UsualPort(b.URL.Scheme))))
}

// A Publisher is used from one goroutine.
type Publisher interface {
	// Publish may hold the message back until the next Flush. It copies what it keeps.
	Publish(*feed.Message) error
	Flush() error

	// Sync returns once the broker has accepted every message.
	Sync() error
	Close()
}

// Publisher connects to the broker. Once ctx ends, so does whatever the publisher waits for.
func (b Broker) Publisher(ctx context.Context) (p Publisher, err error) {
	switch b.Kind {
	case NATS:
		p, err = publishToNATS(ctx, b)
	case Kafka:
		p, err = publishToKafka(ctx, b)
	default:
		p, err = connectMQTT(ctx, b)
	}
	if err != nil {
		return nil, b.refusal(err)
	}
	return p, nil
}

func (b Broker) refusal(err error) error { return fmt.Errorf("%s at %s: %w", b.Kind, b.address(), err) }

// Interest says which messages a subscription gets.
type Interest struct {
	Topics []string // in the protocol's own wildcards; for Kafka, * is any text

	// FromStart includes what Kafka has stored. The other buses have no past.
	FromStart bool

	// Receive is called from one goroutine, with a message that is valid until it returns.
	Receive func(*feed.Message)
}

// A Subscription is safe for concurrent use.
type Subscription interface {
	// Sync returns once all that the broker had accepted has been received.
	Sync(context.Context) error

	// Dropped counts the messages that are known to have been missed.
	Dropped() int64

	// Broken ends, with the cause, if the subscription does.
	Broken() context.Context

	// Close returns once Receive will not be called again.
	Close()
}

// Subscribe returns once the broker has the subscription, which outlives ctx.
func (b Broker) Subscribe(ctx context.Context, interest Interest) (s Subscription, err error) {
	for _, pattern := range interest.Topics {
		if err := b.Kind.CheckPattern(pattern); err != nil {
			return nil, err
		}
	}
	wanted, receive := b.Kind.Filter(interest.Topics), interest.Receive
	interest.Receive = func(m *feed.Message) {
		if wanted(m.Topic) {
			receive(m)
		}
	}
	switch b.Kind {
	case NATS:
		s, err = subscribeToNATS(ctx, b, interest)
	case Kafka:
		s, err = subscribeToKafka(ctx, b, interest)
	default:
		s, err = subscribeToMQTT(ctx, b, interest)
	}
	if err != nil {
		return nil, b.refusal(err)
	}
	return s, nil
}

// life is how a connection ends, and when its goroutine has.
type life struct {
	ctx  context.Context
	end  context.CancelCauseFunc
	done chan struct{}
}

func newLife() life {
	ctx, end := context.WithCancelCause(context.Background())
	return life{ctx, end, make(chan struct{})}
}

func (l life) Broken() context.Context { return l.ctx }

// await waits for a signal, unless the caller or the connection ends first.
func await[T any](ctx context.Context, l life, signal <-chan T) (value T, err error) {
	select {
	case value = <-signal:
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-l.ctx.Done():
		err = context.Cause(l.ctx)
	}
	return value, err
}
