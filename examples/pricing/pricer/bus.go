package main

import (
	"context"
	"fmt"
	"net"
	"net/url"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/nats-io/nats.go"
	"github.com/twmb/franz-go/pkg/kgo"
)

// bus is any of the three, through its usual client.
type bus interface {
	publish(topic string, text []byte) error
	subscribe(topics []string, receive func(topic string, text []byte)) error
}

func connect(address string) (bus, error) {
	server, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	switch server.Scheme {
	case "nats":
		conn, err := nats.Connect(address)
		return natsBus{conn}, err
	case "kafka":
		client, err := kgo.NewClient(kgo.SeedBrokers(server.Host), kgo.ProducerLinger(0))
		return kafkaBus{client}, err
	case "mqtt":
		conn, err := net.Dial("tcp", server.Host)
		if err != nil {
			return nil, err
		}
		client := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn)})
		_, err = client.Connect(context.Background(), &paho.Connect{ClientID: "pricer", CleanStart: true})
		return mqttBus{client}, err
	}
	return nil, fmt.Errorf("unknown bus %q", server.Scheme)
}

type natsBus struct{ *nats.Conn }

func (b natsBus) publish(topic string, text []byte) error { return b.Publish(topic, text) }

func (b natsBus) subscribe(topics []string, receive func(string, []byte)) error {
	for _, topic := range topics {
		if _, err := b.Subscribe(topic, func(m *nats.Msg) { receive(m.Subject, m.Data) }); err != nil {
			return err
		}
	}
	return b.Flush()
}

type kafkaBus struct{ *kgo.Client }

func (b kafkaBus) publish(topic string, text []byte) error {
	return b.ProduceSync(context.Background(), &kgo.Record{Topic: topic, Value: text}).FirstErr()
}

func (b kafkaBus) subscribe(topics []string, receive func(string, []byte)) error {
	b.AddConsumeTopics(topics...)
	go func() {
		for {
			b.PollFetches(context.Background()).EachRecord(func(r *kgo.Record) { receive(r.Topic, r.Value) })
		}
	}()
	return b.Ping(context.Background())
}

type mqttBus struct{ *paho.Client }

func (b mqttBus) publish(topic string, text []byte) error {
	_, err := b.Publish(context.Background(), &paho.Publish{Topic: topic, Payload: text})
	return err
}

func (b mqttBus) subscribe(topics []string, receive func(string, []byte)) error {
	b.AddOnPublishReceived(func(p paho.PublishReceived) (bool, error) {
		receive(p.Packet.Topic, p.Packet.Payload)
		return true, nil
	})
	request := &paho.Subscribe{}
	for _, topic := range topics {
		request.Subscriptions = append(request.Subscriptions, paho.SubscribeOptions{Topic: topic})
	}
	_, err := b.Subscribe(context.Background(), request)
	return err
}
