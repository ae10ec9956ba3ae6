package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/jsonpath"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

func (t *Trial) http(ctx context.Context, h *spec.HTTP) bool {
	request, err := t.newRequest(ctx, h)
	if err != nil {
		t.abort(t.step.Pos, err)
		return false
	}
	what := h.Method + " " + request.URL.EscapedPath()
	t.logf("%s %s\n", h.Method, request.URL.Redacted())
	response, body, err := t.exchange(request, h)
	if _, loud := errors.AsType[*command.TooMuchError](err); loud || ctx.Err() != nil && err != nil {
		t.cutShort(what, cmp.Or(context.Cause(ctx), err), "")
		return false
	} else if err != nil {
		t.broken = true
		t.fail(t.step.Pos, what+" got no answer", "", err.Error())
		return false
	}
	t.logf("%s\n%s\n", response.Status, body)
	t.noteResponse(response, body)
	switch status := strconv.Itoa(response.StatusCode); {
	case h.Status == nil && status[0] != '2':
		t.fail(t.step.Pos, what+" answered "+response.Status, "want 2xx", show(body))
		return false
	case h.Status != nil && !slices.Contains(h.Status.Codes, status) && !slices.Contains(h.Status.Codes, status[:1]+"xx"):
		// The rest of the answer is to another question, so nothing is learned from checking it.
		t.fail(h.Status.Pos, what+" answered "+response.Status, "want "+diag.Either(h.Status.Codes), show(body))
		return t.step.Save == nil
	}
	t.checkHeaders(h.WantHeaders, response.Header)
	t.checkText("the body", h.WantBody, body)
	if h.WantJSON != nil {
		t.checkJSON(h.WantJSON, body)
	}
	return t.save(result{text: body, headers: response.Header})
}

// fromTarget resolves an address in a request's payload: it is the service that gets the request which will call it.
func (t *Trial) fromTarget(h *spec.HTTP) spec.Resolver {
	if u, err := url.Parse(h.URL(t.Env.Resolve)); err == nil {
		if target := t.Env.At(tap.HostPort(u)); target != nil && target.StandIn == nil {
			return t.Env.From(target.Name)
		}
	}
	return t.Env.Resolve
}

// exchange follows redirects, unless the step expects one.
func (t *Trial) exchange(request *http.Request, h *spec.HTTP) (*http.Response, []byte, error) {
	client := *t.httpClient()
	if h.Status != nil && slices.ContainsFunc(h.Status.Codes, func(code string) bool { return code[0] == '3' }) {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, failed.Err
	} else if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	var limited io.Reader = response.Body
	if t.Test.MaxOutput > 0 {
		limited = io.LimitReader(limited, t.Test.MaxOutput+1)
	}
	body, err := io.ReadAll(limited)
	if t.Test.MaxOutput > 0 && int64(len(body)) > t.Test.MaxOutput {
		err = &command.TooMuchError{Limit: t.Test.MaxOutput}
	}
	return response, body, err
}

func (t *Trial) checkHeaders(checks []spec.HeaderCheck, headers http.Header) {
	for _, check := range checks {
		switch values := headers.Values(check.Name); {
		case check.Checks == nil && values != nil:
			t.fail(check.Pos, "the header "+check.Name+" is there", "want none", strings.Join(values, "\n"))
		case check.Checks != nil && values == nil:
			t.fail(check.Pos, "the header "+check.Name+" is absent", "", "")
		default:
			t.checkText("the header "+check.Name, check.Checks, []byte(strings.Join(values, ", ")))
		}
	}
}

func (t *Trial) checkJSON(check *spec.JSONCheck, body []byte) {
	const shown = 20
	if !json.Valid(body) {
		t.fail(check.Pos, "the body is not JSON", "", show(body))
	} else if found := jsonpath.Differences(check.Want.Expand(t.Env.Resolve), string(body)); found != nil {
		t.fail(check.Pos, "JSON differs", fmt.Sprint("in ", diag.Count(len(found), "place")), strings.Join(found[:min(len(found), shown)], "\n"))
	}
}
