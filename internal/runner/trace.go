package runner

import (
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/tap"
)

func traceOf(journal *tap.Journal, start time.Time) *event.Trace {
	const widest = 2000
	calls, whole := journal.Calls("")
	trace := &event.Trace{Calls: []event.Call{}, Partial: !whole}
	for _, call := range calls {
		if call.Start.Before(start) {
			trace.Before++
			continue
		}
		request := strings.Join(strings.Fields(secret.Clean(call.Route())), " ")
		trace.Calls = append(trace.Calls, event.Call{From: call.From, To: call.To, Protocol: call.Protocol, Request: strings.ToValidUTF8(request[:min(len(request), widest)], "?"),
			Outcome: call.Outcome, Fault: string(call.Fault.Kind), At: call.Start.Sub(start).Seconds(), Seconds: call.Took.Seconds()})
	}
	return trace
}
