package step

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
)

func (t *Trial) switchService(ctx context.Context, action *spec.Switch) bool {
	s := t.Env.Service(action.Service)
	var err error
	switch {
	case !action.Stop && !s.Stopped():
		t.abort(t.step.Pos, errors.New(s.Name+" is already running; to stop it first, write restart"))
		return false
	case action.Stop:
		t.logf("stop %s\n", s.Name)
		err = s.Stop()
	}
	if err == nil && action.Start {
		t.logf("start %s\n", s.Name)
		err = s.Start(ctx)
	}
	// It started once, so what the test did is why it does not now.
	if fault, ok := errors.AsType[*diag.Error](err); ok {
		title, detail, _ := strings.Cut(fault.Err.Error(), "\n")
		t.fail(t.step.Pos, title, "", detail)
	} else if err != nil {
		t.cutShort("starting "+s.Name, err, "")
	}
	return err == nil
}

// noteDeath puts first a service that has died, as it explains the rest.
func (t *Trial) noteDeath(alive context.Context) {
	if slices.ContainsFunc(t.Env.Services, func(s *env.Service) bool { return s.Kind == spec.Process }) {
		// A step may see its connection break a moment before the end is reported.
		patience := time.Duration(0)
		if t.broken {
			patience = 100 * time.Millisecond
		}
		t.Env.Box.Ping(alive)
		select {
		case <-alive.Done():
		case <-time.After(patience):
		}
	}
	death, died := errors.AsType[*env.Death](context.Cause(alive))
	if !died {
		return
	}
	title, log, _ := strings.Cut(death.Error(), "\n")
	if death.Service.Kind != spec.Process {
		title = death.Service.Name + ": " + title
	}
	others := t.Problems
	t.Problems = nil
	t.note(event.Problem{Pos: t.step.Pos, Title: title, Note: "the test ended at this step", Detail: log, Aborts: death.Service.Kind != spec.Process})
	if slices.ContainsFunc(t.Test.Steps, func(s *spec.Step) bool { return s.Always }) {
		t.noteViolation(t.Problems)
	}
	t.Problems = append(t.Problems, others...)
}

var blockedPattern = regexp.MustCompile(`(?i)network is unreachable|failure in name resolution|could not resolve host|ENETUNREACH|EAI_AGAIN|UnknownHostException|lookup \S+ on \S+:53`)

const sealHint = "This looks like the seal: a test reaches nothing but its own services. To let it reach one system outside, name that under services as external."

// ExplainSeal adds a hint to the first problem if the seal seems to be its cause.
func ExplainSeal(problems []event.Problem, logs ...[]byte) {
	blocked := slices.ContainsFunc(logs, blockedPattern.Match) ||
		slices.ContainsFunc(problems, func(p event.Problem) bool { return blockedPattern.MatchString(p.Title + p.Note + p.Detail) })
	if blocked && len(problems) > 0 && !strings.HasSuffix(problems[0].Detail, sealHint) {
		problems[0].Detail = strings.TrimPrefix(problems[0].Detail+"\n\n"+sealHint, "\n\n")
	}
}

func (t *Trial) noteSeal() {
	if len(t.Problems) == 0 || !t.Env.Box.Sealed() {
		return
	}
	logs := [][]byte{t.Log.Bytes()}
	for _, s := range t.Env.Services {
		logs = append(logs, s.Log())
	}
	ExplainSeal(t.Problems, logs...)
}
