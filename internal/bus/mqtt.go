package bus

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/seatrial/seatrial/internal/feed"
)

// The properties of an MQTT message.
const (
	retained    = ":retain"
	correlation = ":correlation"
	contentType = ":content-type"
	quality     = ":qos"
)

const keepAlive = 60 * time.Second

// mqttClient speaks MQTT 5 in paho's packets. Paho's own client makes a system
// call for each message, and cannot tell when a run of them has been accepted.
type mqttClient struct {
	life
	caller  context.Context
	conn    net.Conn
	topics  topicCheck
	receive func(*feed.Message)

	window  chan struct{} // a place for each message that is not acknowledged yet
	answers chan *packets.ControlPacket
	asking  sync.Mutex

	mu     sync.Mutex
	out    *bufio.Writer
	lastID uint16
}

func connectMQTT(ctx context.Context, b Broker) (*mqttClient, error) {
	c, err := openMQTT(ctx, b, nil)
	if err == nil {
		context.AfterFunc(ctx, c.Close)
	}
	return c, err
}

func openMQTT(ctx context.Context, b Broker, receive func(*feed.Message)) (*mqttClient, error) {
	conn, err := b.Dial(ctx, "tcp", b.address())
	if err != nil {
		return nil, err
	} else if b.encrypted() {
		conn = tls.Client(conn, &tls.Config{ServerName: b.URL.Hostname()})
	}
	c := &mqttClient{
		life: newLife(), caller: ctx, conn: conn, topics: topicCheck{kind: MQTT}, receive: receive,
		answers: make(chan *packets.ControlPacket, 1), out: bufio.NewWriterSize(conn, 64<<10),
	}
	in := bufio.NewReaderSize(conn, 64<<10)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := c.greet(b, in); err != nil {
		_ = conn.Close()
		return nil, err
	}
	go c.read(in)
	return c, nil
}

func (c *mqttClient) greet(b Broker, in *bufio.Reader) error {
	password, hasPassword := b.URL.User.Password()
	_ = c.conn.SetDeadline(time.Now().Add(10 * time.Second))
	err := c.write(true, &packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: "seatrial" + rand.Text()[:12], CleanStart: true, KeepAlive: uint16(keepAlive.Seconds()),
		UsernameFlag: b.URL.User != nil, Username: b.URL.User.Username(), PasswordFlag: hasPassword, Password: []byte(password), Properties: &packets.Properties{},
	})
	if err != nil {
		return err
	}
	answer, err := packets.ReadPacket(in)
	if err != nil {
		return fmt.Errorf("it did not answer as a broker of MQTT 5: %w", err)
	}
	welcome, ok := answer.Content.(*packets.Connack)
	if !ok {
		return errors.New("it did not answer as a broker of MQTT 5")
	} else if welcome.ReasonCode != 0 {
		return errors.New(welcome.Reason())
	}
	c.window = make(chan struct{}, min(*cmp.Or(welcome.Properties.ReceiveMaximum, new(uint16(65535))), 4096))
	go c.keepAlive(time.Duration(*cmp.Or(welcome.Properties.ServerKeepAlive, new(uint16))) * time.Second)
	return c.conn.SetDeadline(time.Time{})
}

func (c *mqttClient) keepAlive(asked time.Duration) {
	interval := cmp.Or(asked, keepAlive) / 2
	for err := error(nil); err == nil; {
		if _, err = await(c.ctx, c.life, time.After(interval)); err == nil {
			ctx, cancel := context.WithTimeoutCause(c.ctx, keepAlive, errors.New("the broker has stopped answering"))
			_, err = c.ask(ctx, &packets.Pingreq{})
			cancel()
		}
	}
}

func (c *mqttClient) write(flush bool, packet packets.Packet) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	if packet != nil {
		_, err = packet.WriteTo(c.out)
	}
	if err == nil && flush {
		err = c.out.Flush()
	}
	return cmp.Or(context.Cause(c.ctx), err)
}

// ask sends a packet and returns its answer. One that does not come ends the connection.
func (c *mqttClient) ask(ctx context.Context, question packets.Packet) (answer *packets.ControlPacket, err error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	if err = c.write(true, question); err == nil {
		answer, err = await(ctx, c.life, c.answers)
	}
	if err != nil {
		c.fail(err)
	}
	return answer, err
}

func (c *mqttClient) fail(err error) {
	c.end(err)
	_ = c.conn.Close()
}

func (c *mqttClient) read(in *bufio.Reader) {
	defer close(c.done)
	for c.ctx.Err() == nil {
		packet, err := packets.ReadPacket(in)
		if err != nil {
			c.fail(fmt.Errorf("the connection to the MQTT broker ended: %w", err))
			return
		}
		switch content := packet.Content.(type) {
		case *packets.Publish:
			if c.receive != nil {
				c.receive(fromMQTT(content))
			}
		case *packets.Puback:
			if content.ReasonCode >= 0x80 {
				c.fail(errors.New("the broker refused a message: " + content.Reason()))
			}
			_, _ = await(c.ctx, c.life, c.window)
		case *packets.Disconnect:
			c.fail(errors.New("the broker ended the connection: " + content.Reason()))
		default:
			select {
			case c.answers <- packet:
			case <-c.ctx.Done():
			}
		}
	}
}

func fromMQTT(p *packets.Publish) *feed.Message {
	m := &feed.Message{Topic: p.Topic, Value: p.Payload}
	add := func(name, value string, given bool) {
		if given {
			m.Headers = append(m.Headers, feed.Header{Name: name, Value: append([]byte{}, value...)})
		}
	}
	add(retained, "true", p.Retain)
	add(replyTo, p.Properties.ResponseTopic, p.Properties.ResponseTopic != "")
	add(correlation, string(p.Properties.CorrelationData), len(p.Properties.CorrelationData) > 0)
	add(contentType, p.Properties.ContentType, p.Properties.ContentType != "")
	for _, user := range p.Properties.User {
		add(user.Key, user.Value, true)
	}
	return m
}

func (c *mqttClient) Publish(m *feed.Message) error {
	if err := c.topics.check(m.Topic); err != nil {
		return err
	}
	c.lastID = max(c.lastID+1, 1)
	p := &packets.Publish{Topic: m.Topic, Payload: m.Value, QoS: 1, PacketID: c.lastID, Properties: &packets.Properties{}}
	for _, h := range m.Headers {
		switch value := string(h.Value); {
		case h.Name == retained:
			p.Retain = value == "true"
		case h.Name == replyTo:
			p.Properties.ResponseTopic = value
		case h.Name == correlation:
			p.Properties.CorrelationData = h.Value
		case h.Name == contentType:
			p.Properties.ContentType = value
		case h.Name == quality && value == "0":
			p.QoS = 0
		case h.Name == quality && value != "1":
			return fmt.Errorf("%s is 0 or 1, and not %.20q", quality, value)
		case !h.IsProperty():
			p.Properties.User = append(p.Properties.User, packets.User{Key: h.Name, Value: value})
		}
	}
	if p.QoS > 0 {
		if err := c.takePlace(); err != nil {
			return err
		}
	}
	return c.write(false, p)
}

func (c *mqttClient) takePlace() error {
	if len(c.window) == cap(c.window) {
		if err := c.Flush(); err != nil {
			return err
		}
	}
	select {
	case c.window <- struct{}{}:
		return nil
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}

func (c *mqttClient) Flush() error { return c.write(true, nil) }

func (c *mqttClient) Sync() error {
	_, err := c.ask(c.caller, &packets.Pingreq{})
	for ; err == nil && len(c.window) > 0; err = context.Cause(c.ctx) {
		time.Sleep(200 * time.Microsecond)
	}
	return cmp.Or(err, context.Cause(c.ctx))
}

func (c *mqttClient) Close() {
	_ = c.conn.SetWriteDeadline(time.Now().Add(10 * time.Millisecond))
	_ = c.write(true, &packets.Disconnect{Properties: &packets.Properties{}})
	c.fail(net.ErrClosed)
	<-c.done
}

type mqttSubscription struct{ *mqttClient }

// subscribeToMQTT asks for QoS 0, so that the broker keeps nothing for us and waits for no answer.
func subscribeToMQTT(ctx context.Context, b Broker, interest Interest) (Subscription, error) {
	const noneRetained = 2 // those are from before
	c, err := openMQTT(ctx, b, interest.Receive)
	if err != nil {
		return nil, err
	}
	request := &packets.Subscribe{PacketID: 1, Properties: &packets.Properties{}}
	for _, topic := range MQTT.disjoint(interest.Topics) {
		request.Subscriptions = append(request.Subscriptions, packets.SubOptions{Topic: topic, RetainHandling: noneRetained, RetainAsPublished: true})
	}
	answer, err := c.ask(ctx, request)
	if err == nil {
		err = refusalIn(answer)
	}
	if err != nil {
		c.Close()
	}
	return mqttSubscription{c}, err
}

func refusalIn(answer *packets.ControlPacket) error {
	granted, ok := answer.Content.(*packets.Suback)
	if !ok {
		return errors.New("it answered a subscription with " + answer.PacketType())
	}
	for i, reason := range granted.Reasons {
		if reason >= 0x80 {
			return errors.New(granted.Reason(i))
		}
	}
	return nil
}

func (s mqttSubscription) Sync(ctx context.Context) error {
	_, err := s.ask(ctx, &packets.Pingreq{})
	return err
}

// Dropped is 0, as MQTT does not tell a subscriber what the broker left out.
func (mqttSubscription) Dropped() int64 { return 0 }
