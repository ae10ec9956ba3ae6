package step

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/feed"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/sink"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// replay is one slice on its way.
type replay struct {
	feed.Replay
	step    *spec.Step
	stream  *feed.Stream
	survey  feed.Survey
	watcher Watcher
	sink    sink.Sink

	done    chan struct{}
	outcome feed.Outcome
	err     error
}

func (t *Trial) newReplay(s *feed.Slice, shape func(*feed.Topic) *feed.Shape) (r *replay, err error) {
	r = &replay{Speed: t.speedOf(s), Shape: shape, step: t.step, done: make(chan struct{})}
	if r.survey, err = t.Slices.Survey(s); err != nil {
		return nil, err
	} else if r.survey.Messages == 0 {
		return nil, errors.New("this slice has no record, so the test would show nothing")
	} else if length := r.survey.Length(r.Speed); t.Test.OwnTimeout && length > t.Test.Timeout {
		return nil, errors.New("at this speed the slice takes " + length.Round(time.Millisecond).String() + ", which is longer than the test's timeout")
	}
	if t.observes(s) {
		r.watcher = t.Observer.Watch(t.step)
		r.Watcher, r.Shape = r.watcher, func(topic *feed.Topic) *feed.Shape {
			own := shape(topic)
			own.ID = t.Observer.ID
			return own
		}
	}
	r.stream, err = t.Slices.Stream(s)
	return r, err
}

func (r *replay) play(ctx context.Context) {
	defer close(r.done)
	defer r.stream.Close()
	if r.outcome, r.err = r.Play(ctx, r.stream, r.survey, r.sink); r.watcher != nil {
		r.watcher.Ended(r.outcome)
	}
}

func (t *Trial) feed(ctx context.Context, f *spec.Feed) bool {
	r, err := t.newReplay(f.Slice, func(topic *feed.Topic) *feed.Shape { return t.shape(f, topic) })
	if err != nil {
		t.abort(f.Slice.Pos, err)
		return false
	}
	// The connections outlive the step, as answers may still be on their way.
	lasting, end := context.WithCancelCause(t.flows.ctx)
	t.flows.closers = append(t.flows.closers, func() { end(errTestOver) })
	defer context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })()
	if r.sink, err = t.openSink(lasting, f, r.stream.Header); err != nil {
		r.stream.Close()
		r.sink, r.err = nil, cmp.Or(context.Cause(lasting), error(feed.SendError{Err: err}))
		return t.conclude(r)
	}
	t.flows.closers = append(t.flows.closers, r.sink.Close)
	if f.Background {
		t.flows.background = append(t.flows.background, r)
		go r.play(lasting)
		return true
	}
	r.play(lasting)
	return t.conclude(r)
}

// conclude notes how a replay ended, and reports whether it was all sent.
func (t *Trial) conclude(r *replay) bool {
	o := r.outcome
	t.logf("fed %d of %s in %s\n", o.Sent, diag.Count(int(r.survey.Messages), "message"), o.Took.Round(time.Millisecond))
	if o.SteppedBack > 0 {
		t.logf("the time stepped back in %s, and each was sent at once\n", diag.Count(int(o.SteppedBack), "record"))
	}
	if tables, ok := r.sink.(*sink.Tables); ok && tables.Unused != nil {
		t.logf("these fields have no column, and were left out: %s\n", strings.Join(tables.Unused, ", "))
	}
	if server, ok := r.sink.(*sink.HTTP); ok && errors.Is(r.err, errTestOver) && server.Refused() != nil {
		r.err = feed.SendError{Err: server.Refused()}
	}
	refusal, refused := errors.AsType[feed.SendError](r.err)
	switch f := t.step.Feed; {
	case r.err == nil || errors.Is(r.err, errTestOver):
	case refused && f.Bus == "":
		t.broken = true
		t.fail(t.step.Pos, "the feed was not accepted", "after "+diag.Count(int(o.Sent), "message"), refusal.Error())
	default:
		t.cutShort("the feed", r.err, "")
	}
	return r.err == nil
}

func (t *Trial) shape(f *spec.Feed, topic *feed.Topic) *feed.Shape {
	resolve := t.Env.Resolve
	s := &feed.Shape{Topic: f.Topic.For(topic.Name, resolve), Key: f.Key.For(topic.Name, resolve), Value: f.Template.For(topic.Name, resolve)}
	for _, header := range f.Headers {
		s.Headers = append(s.Headers, feed.HeaderTemplate{Name: header.Name, Value: header.Value.Template(resolve)})
	}
	if f.Database != "" && s.Value == nil {
		s.Value = feed.Object
	}
	if f.HTTP == nil {
		return s
	}
	set := func(name string, value feed.Template) {
		s.Headers = append(s.Headers, feed.HeaderTemplate{Name: name, Value: value})
	}
	if f.HTTP.Method != "" {
		set(feed.Method, feed.Literal(f.HTTP.Method))
	}
	if _, path := splitURL(f.HTTP.URL(resolve)); path != "" {
		template, _ := feed.ParsePath(path) // the decoder has checked it
		set(feed.Path, template)
	}
	typed := slices.ContainsFunc(f.Headers, func(h spec.Variable) bool { return strings.EqualFold(h.Name, "Content-Type") })
	switch {
	case s.Value == nil && (f.HTTP.Method == http.MethodGet || f.HTTP.Method == http.MethodHead):
		s.Value = feed.Literal("")
	case !typed && !topic.Capture && s.Value == nil:
		s.Value = feed.Object
		set("Content-Type", feed.Literal("application/json"))
	}
	return s
}

// splitURL cuts before the path.
func splitURL(text string) (server, path string) {
	start := strings.Index(text, "://") + len("://")
	if i := strings.IndexAny(text[start:], "/?"); i >= 0 {
		return text[:start+i], text[start+i:]
	}
	return text, ""
}

func (t *Trial) openSink(ctx context.Context, f *spec.Feed, header []byte) (sink.Sink, error) {
	var listen sink.Listener
	if t.observes(f.Slice) {
		listen = t.Observer.Respond
	}
	switch {
	case f.Bus != "":
		publisher, err := t.Env.Broker(f.Bus).Publisher(ctx)
		return sink.Bus(publisher), err
	case f.Database != "":
		session, err := t.Env.Service(f.Database).Instance.(service.Database).Connect(ctx)
		return sink.NewTables(ctx, session), err
	case f.HTTP != nil && t.choosesRequests():
		return oneByOne{ctx, t, f}, nil
	case f.HTTP != nil:
		return t.httpSink(ctx, f, listen)
	}
	if f.Template != nil {
		header = nil
	}
	address := strings.TrimPrefix(f.Address.Expand(t.Env.Resolve), "tcp://")
	dial := func(ctx context.Context) (net.Conn, error) { return t.Env.Box.Dial(ctx, "tcp", address) }
	return sink.NewTCP(ctx, dial, header, f.Slice.Topics[0].Unframed && f.Template == nil, listen)
}

func (t *Trial) httpSink(ctx context.Context, f *spec.Feed, listen sink.Listener) (sink.Sink, error) {
	text, _ := splitURL(f.HTTP.URL(t.Env.Resolve))
	server, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	address := tap.HostPort(server)
	dial := func(ctx context.Context) (net.Conn, error) {
		conn, err := t.Env.Box.Dial(ctx, "tcp", address)
		if err == nil && server.Scheme == "https" {
			conn = tls.Client(conn, &tls.Config{ServerName: server.Hostname()})
		}
		return conn, err
	}
	// Real traffic has its share of requests that are refused.
	codes := []string{"2xx", "3xx"}
	if f.Accept != nil {
		codes = f.Accept
	} else if f.Slice.Topics[0].Capture {
		codes = append(codes, "4xx")
	}
	var accepted [1000]bool
	for status := 100; status < len(accepted); status++ {
		code := strconv.Itoa(status)
		accepted[status] = slices.Contains(codes, code) || slices.Contains(codes, code[:1]+"xx")
	}
	accepts := func(status int) bool { return status < len(accepted) && accepted[status] }
	return sink.NewHTTP(ctx, sink.Server{Dial: dial, Host: server.Host, Connections: f.Connections, Pipeline: f.Pipeline, Accepts: accepts, Listen: listen})
}
