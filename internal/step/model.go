package step

import (
	"context"
	"fmt"

	"github.com/seatrial/seatrial/internal/dedalus"
	"github.com/seatrial/seatrial/internal/dedalus/depict"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/spec"
)

// model is only a check, so the test goes on while it has time.
func (t *Trial) model(ctx context.Context, model *spec.Model) bool {
	result, err := dedalus.Check(ctx, model.Program, model.Bounds, false)
	if err != nil {
		t.abort(t.step.Pos, err)
		return true
	}
	headline, evidence := depict.Headline(result), depict.Evidence(result)
	if result.Verdict == dedalus.Counterexample {
		evidence += "\nReplay:   " + depict.Replay(model.Files, result) + "\n"
	}
	for _, warning := range result.Warnings {
		evidence += fmt.Sprintln("Warning: ", warning)
	}
	t.logf("%s\n%s", headline, evidence)
	switch result.Verdict {
	case model.Want:
	case dedalus.Certified:
		t.fail(model.WantPos, headline, "want "+string(model.Want), evidence)
	case dedalus.Counterexample:
		t.note(event.Problem{Pos: model.WantPos, Title: headline, Note: "want " + string(model.Want), Detail: evidence, Pictures: []event.Picture{depict.Messages(result)}})
	default:
		t.abort(t.step.Pos, fmt.Errorf("%s\n%s", headline, evidence))
	}
	return ctx.Err() == nil
}
