package bus

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
)

func connectKafka(ctx context.Context, b Broker, options ...kgo.Opt) (*kgo.Client, error) {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := b.Dial(ctx, network, address)
		if host, _, _ := net.SplitHostPort(address); err == nil && b.encrypted() {
			conn = tls.Client(conn, &tls.Config{ServerName: host})
		}
		return conn, err
	}
	options = append(options, kgo.SeedBrokers(b.address()), kgo.ClientID("seatrial"), kgo.Dialer(dial), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())
	if b.URL.User != nil {
		password, _ := b.URL.User.Password()
		user, method := b.URL.User.Username(), cmp.Or(b.URL.Query().Get("sasl"), "plain")
		mechanism := map[string]sasl.Mechanism{
			"plain":         plain.Auth{User: user, Pass: password}.AsMechanism(),
			"scram-sha-256": scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
			"scram-sha-512": scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
		}[method]
		if mechanism == nil {
			return nil, fmt.Errorf("unknown sasl %q; %s", method, diag.Suggest(method, []string{"plain", "scram-sha-256", "scram-sha-512"}))
		}
		options = append(options, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

type kafkaPublisher struct {
	ctx     context.Context // ends with the first record that is refused
	refused context.CancelCauseFunc
	client  *kgo.Client
	topics  topicCheck
	promise func(*kgo.Record, error)
}

func publishToKafka(ctx context.Context, b Broker) (*kafkaPublisher, error) {
	client, err := connectKafka(ctx, b, kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.MaxBufferedBytes(32<<20), kgo.RecordDeliveryTimeout(30*time.Second))
	p := &kafkaPublisher{client: client, topics: topicCheck{kind: Kafka}}
	p.ctx, p.refused = context.WithCancelCause(ctx)
	p.promise = func(r *kgo.Record, err error) {
		if err != nil {
			p.refused(fmt.Errorf("a message on %s was not accepted: %w", r.Topic, err))
		}
	}
	return p, err
}

func (p *kafkaPublisher) Publish(m *feed.Message) error {
	if err := p.topics.check(m.Topic); err != nil {
		return err
	}
	r := &kgo.Record{Topic: m.Topic, Key: bytes.Clone(m.Key), Value: bytes.Clone(m.Value)}
	for _, h := range m.Headers {
		if !h.IsProperty() {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: string([]byte(h.Name)), Value: bytes.Clone(h.Value)})
		}
	}
	p.client.Produce(p.ctx, r, p.promise)
	return p.Flush()
}

// Flush has nothing to send, as the client does not linger.
func (p *kafkaPublisher) Flush() error {
	if p.ctx.Err() == nil {
		return nil
	}
	return context.Cause(p.ctx)
}

func (p *kafkaPublisher) Sync() error {
	err := p.client.Flush(p.ctx)
	return cmp.Or(p.Flush(), err)
}

func (p *kafkaPublisher) Close() {
	p.refused(net.ErrClosed)
	p.client.Close()
}
