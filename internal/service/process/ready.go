package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/spec"
)

// watchLog starts looking for the text of each log probe. It comes before the launch, so that none is missed.
func (p *process) watchLog() []*command.Search {
	searches := make([]*command.Search, len(p.Spec.Program.Ready))
	for i, probe := range p.Spec.Program.Ready {
		if probe.Kind == "log" {
			searches[i] = p.Output.Search(probe.Target.Expand(p.Resolve))
		}
	}
	return searches
}

var errEnded = errors.New("the program ended")

// awaitReady passes the probes one after another. Without searches, it leaves out those of the log.
func (p *process) awaitReady(ctx context.Context, searches []*command.Search) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func(done <-chan struct{}) {
		select {
		case <-done:
			cancel(errEnded)
		case <-ctx.Done():
		}
	}(p.Done())
	for i, probe := range p.Spec.Program.Ready {
		var search *command.Search
		if searches != nil {
			search = searches[i]
		} else if probe.Kind == "log" {
			continue
		}
		if err := p.await(ctx, probe, search); err != nil {
			return err
		}
	}
	// A round trip is long enough to hear of a program that could not be started.
	if p.Box.Ping(ctx); p.Err() != nil {
		return p.Spec.Pos.Errorf("%w", p.Err())
	}
	return nil
}

func (p *process) await(ctx context.Context, probe spec.Probe, search *command.Search) error {
	timed, cancel := context.WithTimeout(ctx, probe.Timeout)
	defer cancel()
	var last error
	for start := time.Now(); timed.Err() == nil; {
		// An attempt that hangs must not use up the time, and a slow one must get enough in the end.
		attempt, cancel := context.WithTimeout(timed, max(2*time.Second, time.Since(start)))
		err := p.attempt(attempt, probe, search)
		if cancel(); err == nil {
			return nil
		} else if last == nil || timed.Err() == nil {
			last = err
		}
		pause := min(max(time.Since(start)/25, time.Millisecond), 100*time.Millisecond)
		if probe.Command != nil {
			pause *= 4
		}
		select {
		case <-time.After(pause):
		case <-timed.Done():
		}
	}
	probed := fmt.Sprintf("Probed: %s: %v", p.describe(probe), cmp.Or(last, context.Cause(timed)))
	if ended := p.Err(); ended != nil {
		title, log, _ := strings.Cut(ended.Error(), "\n")
		return p.Spec.Pos.Errorf("%s before it was ready\n%s\n%s", title, probed, lastLines(log))
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return probe.Pos.Errorf("%s was not ready after %s\n%s\n%s", p.Title, probe.Timeout, probed, lastLines(p.Output.Last()))
}

func lastLines(log string) string {
	if log == "" {
		return "It logged nothing."
	}
	return "Its last lines:\n" + log
}

func (p *process) describe(probe spec.Probe) string {
	switch probe.Kind {
	case "run":
		return "run " + probe.Command.Program
	case "log":
		return fmt.Sprintf("log %q", probe.Target.Expand(p.Resolve))
	}
	return probe.Kind + " " + probe.Target.Expand(p.Resolve)
}

func (p *process) attempt(ctx context.Context, probe spec.Probe, search *command.Search) error {
	target := probe.Target.Expand(p.Resolve)
	switch probe.Kind {
	case "run":
		return p.runCommand(ctx, *probe.Command)
	case "log":
		if !search.Found() {
			return errors.New("no line has matched")
		}
		return nil
	case "tcp":
		conn, err := p.Box.Dial(ctx, "tcp", target)
		if err == nil {
			_ = conn.Close()
		}
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: p.Box.Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode/100 != 2 {
		return errors.New("it answered " + response.Status)
	}
	return nil
}
