package step

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/jsonpath"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/service/standin"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
	"github.com/seatrial/seatrial/internal/tap"
	"github.com/seatrial/seatrial/internal/tap/message"
	"github.com/seatrial/seatrial/internal/tap/stub"
)

func (t *Trial) addStub(add *spec.AddStub) bool {
	// The rule answers while later steps save other values.
	saved, environment := maps.Clone(t.Env.Saved), t.Env
	rule, err := stub.NewRule(add.Rule, func(ref spec.Ref) string {
		if ref.Scope == spec.Saved {
			return saved.Resolve(ref)
		}
		return environment.Resolve(ref)
	})
	if err != nil {
		t.abort(t.step.Pos, err)
		return false
	}
	t.Env.Service(add.Service).Instance.(*standin.StandIn).Stubs.Add(rule)
	return true
}

func (t *Trial) calls(ctx context.Context, c *spec.Calls) bool {
	all, whole := t.Env.Board.Journal().Calls(c.Service)
	got, err := t.callTable(c, all)
	if !whole {
		err = fmt.Errorf("%s has had more calls than are kept, which is %d or 64 MiB", c.Service, tap.MaxCalls)
	} else if !t.seesCalls(c) {
		err = fmt.Errorf("these calls cannot be seen: a tap is only where a caller is given ${%s.url}; if one is, name it under from", c.Service)
	}
	if err != nil {
		t.abort(t.step.Pos, err)
		return true
	}
	if c.CountPos.Line > 0 && len(got.Rows) != c.Count {
		t.fail(c.CountPos, fmt.Sprintf("%s had %s", c.Service, diag.Count(len(got.Rows), "such call")), fmt.Sprint("want ", c.Count), listCalls(all))
	}
	if c.Table != nil {
		t.checkTable(ctx, c.Table, got, record.CSV)
	}
	return t.save(result{rows: got})
}

// seesCalls reports whether every call that the step asks about goes through a tap.
func (t *Trial) seesCalls(c *spec.Calls) bool {
	switch s := t.Env.Service(c.Service); {
	case s.Kind == spec.External && s.Field("host") != "127.0.0.1":
		return false
	case c.From == spec.HTTPStep || s.StandIn != nil:
		return true
	case s.FixedPort:
		return slices.Contains(t.Env.Edges(), tap.Edge{From: c.From, To: c.Service})
	}
	return true
}

func listCalls(calls []tap.Call) string {
	const shown = 10
	lines := []string{"It had " + diag.Count(len(calls), "call") + " in all."}
	for _, call := range calls[:min(len(calls), shown)] {
		lines = append(lines, shorten(strings.Join(strings.Fields(call.Route()), " "), 0, 120))
	}
	return strings.Join(lines, "\n")
}

func (t *Trial) callTable(c *spec.Calls, calls []tap.Call) (got table.Table, err error) {
	var matcher *stub.Matcher
	needsBody := slices.ContainsFunc(c.Columns, func(name string) bool { return name == "body" || jsonpath.Is(name) || strings.HasPrefix(name, "form.") })
	if p := c.Matching; p != nil {
		if matcher, err = stub.NewMatcher(p, t.Env.Resolve); err != nil {
			return got, err
		}
		needsBody = needsBody || p.JSON != nil || p.Body != nil || p.Form != nil
	}
	for _, name := range c.Columns {
		column := table.Column{Name: name, Type: table.Text}
		if jsonpath.Is(name) {
			column.Type = table.Mixed
		}
		got.Columns = append(got.Columns, column)
	}
	for _, call := range calls {
		request := stub.NewRequest(message.Message{Method: call.Method, URL: call.Target, Header: call.Header, Body: string(call.Body)})
		switch {
		case matcher != nil && matcher.NotHTTP != nil && (call.Protocol == tap.HTTP || call.Protocol == tap.GRPC):
			return got, matcher.NotHTTP[0] // a slip that no call could fit must not pass as a count of 0
		case c.From != "" && call.From == "" && (matcher == nil || matcher.Fits(request)):
			return got, fmt.Errorf("the caller of %s cannot be told, as it used neither ${%s.url} nor the proxy; leave out from", call.Route(), c.Service)
		case c.From != "" && call.From != c.From:
		case call.Partial && needsBody:
			return got, errors.New("the body of " + call.Route() + " was not kept, as it is over 1 MiB (32 KiB on a bus), is a batch of Kafka, or there were over 32 MiB of them")
		case matcher == nil || matcher.Fits(request):
			var row []table.Cell
			for _, name := range c.Columns {
				row = append(row, callCell(name, call, request))
			}
			got.Rows = append(got.Rows, row)
		}
	}
	return got, nil
}

func callCell(column string, call tap.Call, request *stub.Request) table.Cell {
	text, has := request.Part(column)
	switch {
	case column == "from":
		text, has = call.From, call.From != ""
	case column == "status":
		text, has = call.Outcome, call.Outcome != ""
	case column == "path" && call.Protocol != tap.HTTP:
		text = call.Target
	case jsonpath.Is(column):
		path, _ := jsonpath.Parse(column)
		if value, found := path.Find(request.Body); found && gjson.Valid(request.Body) {
			return table.CellOfJSON(value)
		}
	}
	if !has {
		return table.Cell{}
	}
	return table.Cell{Text: text, Kind: table.String}
}
