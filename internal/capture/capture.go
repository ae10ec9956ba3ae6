// Package capture records live traffic, and writes feeds out again.
//
// A source hands each message to a queue and goes on; masking and the disk come
// after that. When the queue is full, a message is dropped and counted, so a
// capture never slows what it watches. Times come from one monotonic clock and
// never repeat, so merging the topics gives back the order of arrival.
package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/bus"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/mask"
)

// Options say what to capture.
type Options struct {
	Sources []*url.URL
	Topics  []string // of the buses; nil is all
	Listen  string   // for an HTTP or TCP source
	Chunks  bool     // a TCP stream is not lines
	Dir     string
	Masker  *mask.Masker // or nil
	Off     bool         // it starts switched off

	// Say takes what a user should know at once. Its first call says that the sources are attached.
	Say func(string)
}

// Summary is a finished capture.
type Summary struct {
	Topics  []feed.Written
	Dropped int64 // for any cause
	Opaque  int64 // of those, the ones that could not be masked
}

// Invalid is a fault in the options.
type Invalid struct{ error }

// session is a running capture.
type session struct {
	Options
	recorder
	writer *feed.CaptureWriter
	spare  []feed.Message
	seen   int
	opaque int64
	proxy  bool

	// Of the sources:
	syncs []func(context.Context) error
	stops []func()
}

// Run captures until ctx ends or a source does. After an error, what was written is still there.
func Run(ctx context.Context, options Options) (Summary, error) {
	s := &session{Options: options, start: time.Now(), filling: make(chan struct{}, 1), on: !options.Off}
	var err error
	if err = s.check(); err == nil {
		s.writer, err = feed.CreateCapture(s.Dir)
	}
	if err != nil {
		return Summary{}, Invalid{err}
	}
	alive, broke := context.WithCancelCause(context.Background())
	defer broke(nil)
	lever, err := newLever(s.Dir, !s.Off)
	for _, source := range s.Sources {
		if err == nil {
			err = s.attach(ctx, source, broke)
		}
	}
	if err != nil {
		s.stop()
		lever.close()
		_ = os.Remove(s.Dir) // if it is empty, which lets the next try use it
		return Summary{}, err
	}
	defer lever.close()
	err = s.record(ctx, alive, lever)
	// What the brokers already have is still on its way, and needs room in the queue.
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.stop()
	}()
	for over := false; !over; err = cmp.Or(err, s.write()) {
		select {
		case <-stopped:
			over = true
		case <-s.filling:
		}
	}
	if err == nil { // or else its files say that it was cut off
		err = s.writer.Close(s.dropped)
	}
	return Summary{s.writer.Topics(), s.dropped, s.opaque}, err
}

func (s *session) check() error {
	proxies := 0
	for _, source := range s.Sources {
		kind := bus.KindOf(source.Scheme)
		if kind == "" && !slices.Contains([]string{"http", "https", "tcp"}, source.Scheme) || source.Hostname() == "" {
			return fmt.Errorf("cannot capture %s; a source is a URL that starts with nats://, kafka://, mqtt://, http://, https:// or tcp://", source.Redacted())
		} else if kind == "" {
			proxies++
			continue
		}
		for _, topic := range s.Topics {
			if err := kind.CheckPattern(topic); err != nil {
				return err
			}
		}
	}
	switch {
	case proxies > 1:
		return errors.New("a capture can sit in front of only one service")
	case proxies == 1 != (s.Listen != ""):
		return errors.New("an HTTP or TCP service needs --listen, the address where its clients are to connect; a bus takes none")
	case proxies == len(s.Sources) && s.Topics != nil:
		return errors.New("--topic is for a bus")
	case s.Chunks && s.Masker != nil:
		return errors.New("chunks cannot be masked, as a value may be split between two")
	}
	if s.proxy = proxies == 1; s.proxy {
		return s.checkListen()
	}
	return nil
}

func (s *session) checkListen() error {
	host, port, err := net.SplitHostPort(s.Listen)
	if err != nil {
		host, port = "", s.Listen
	}
	if ip := net.ParseIP(host); host != "" && host != "localhost" && !ip.IsLoopback() {
		return fmt.Errorf("--listen takes a port, or a loopback address with one, and not %s", s.Listen)
	}
	s.Listen = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	return nil
}

func (s *session) attach(ctx context.Context, source *url.URL, broke func(error)) error {
	kind := bus.KindOf(source.Scheme)
	if kind == "" {
		return s.attachProxy(source)
	}
	topics := s.Topics
	if topics == nil {
		topics = []string{kind.Everything()}
	}
	broker := bus.Broker{Kind: kind, URL: source, Dial: (&net.Dialer{Timeout: 10 * time.Second}).DialContext}
	subscription, err := broker.Subscribe(ctx, bus.Interest{Topics: topics, Receive: s.add})
	if err != nil {
		return err
	}
	forget := context.AfterFunc(subscription.Broken(), func() { broke(context.Cause(subscription.Broken())) })
	s.syncs = append(s.syncs, subscription.Sync)
	s.stops = append(s.stops, func() {
		forget()
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = subscription.Sync(ctx) // the capture ends here either way
		subscription.Close()
		s.drop(subscription.Dropped())
	})
	return nil
}

func (s *session) stop() {
	for _, stop := range s.stops {
		stop()
	}
}

// declare gives a file to each topic that is known, so that a silent one is there too.
func (s *session) declare() (err error) {
	for _, source := range s.Sources {
		kind := bus.KindOf(source.Scheme)
		for _, topic := range s.Topics {
			if kind != "" && kind.CheckTopic(topic) == nil && s.Masker == nil {
				err = cmp.Or(err, s.writer.Declare(feed.CaptureHeader{Topic: topic}))
			}
		}
		if stream := source.Scheme == "tcp"; kind == "" {
			err = cmp.Or(err, s.writer.Declare(feed.CaptureHeader{Topic: requests, Unframed: stream}), s.writer.Declare(feed.CaptureHeader{Topic: responses, Unframed: stream, Output: true}))
		}
	}
	return err
}

// record writes what is queued, often enough that a kill loses only a moment.
func (s *session) record(ctx, alive context.Context, lever *lever) error {
	err := s.declare()
	if err != nil {
		return err
	}
	s.Say(map[bool]string{true: "Ready, and switched off.", false: "Capturing."}[s.Off])
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return err
		case <-alive.Done():
			return context.Cause(alive)
		case <-s.filling:
		case <-tick.C:
			if err == nil {
				s.follow(ctx, lever)
			}
		}
		if failed := s.write(); failed != nil && err == nil {
			if err = failed; !s.proxy {
				return err
			}
			s.Say(fmt.Sprintf("Recording has stopped (%v). Traffic is still passed on.", err))
		}
	}
}

// follow does as the lever says, once all that came before has arrived.
func (s *session) follow(ctx context.Context, lever *lever) {
	on := lever.isOn()
	if on == s.isOn() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, wait := range s.syncs {
		_ = wait(ctx) // a source that has broken says so itself
	}
	s.turn(on)
	_ = s.write() // the writer keeps its error
	s.Say(map[bool]string{true: "Switched on.", false: "Switched off."}[on])
	lever.confirm(on)
}

func (s *session) write() error {
	s.mu.Lock()
	batch := s.queue
	s.queue, s.queued = s.spare[:0], 0
	s.mu.Unlock()
	for i := range batch {
		if s.Masker != nil && s.Masker.Apply(&batch[i]) != nil {
			if s.opaque++; s.opaque == 1 {
				s.Say(fmt.Sprintf("A message was dropped, and so will any like it be: %v.", mask.ErrOpaque))
			}
			s.drop(1)
		} else if s.writer.Write(&batch[i]) != nil {
			s.drop(1)
		}
	}
	const enough = 100
	if s.seen < enough && s.seen+len(batch) >= enough && s.Masker != nil && s.Masker.Unused() != nil {
		s.Say("No message so far has " + strings.Join(s.Masker.Unused(), " or ") + ". If that is mistyped, stop now.")
	}
	s.seen += len(batch)
	clear(batch)
	s.spare = batch
	return s.writer.Flush()
}
