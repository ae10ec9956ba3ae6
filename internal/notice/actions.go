package notice

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/spec"
)

// actionsJob speaks to GitHub Actions, which obeys the lines of a log that start with "::".
type actionsJob struct {
	sink  event.Sink
	token string // resumes commands
}

// stopCommands keeps what a program under test printed from being obeyed.
func (j *actionsJob) stopCommands() {
	if j.token == "" {
		j.token = rand.Text()
		j.sink(event.Event{Note: "::stop-commands::" + j.token})
	}
}

var disarm = strings.NewReplacer("::", ": :", "##[", "## [")

// disarmed is for the errors of a run, which go to standard error and so are in no order with the line that stops commands.
func disarmed(summary event.Summary) *event.Summary {
	summary.Errors = slices.Clone(summary.Errors)
	for i := range summary.Errors {
		summary.Errors[i].Detail = disarm.Replace(summary.Errors[i].Detail)
	}
	return &summary
}

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func (j *actionsJob) annotate(run *report.Run) {
	const shown = 10 // Actions shows no more of one step
	if j.token != "" {
		j.sink(event.Event{Note: "::" + j.token + "::"})
	}
	findings := run.Findings()
	for _, f := range findings[:min(len(findings), shown)] {
		place := ""
		if file, inside := inWorkspace(f.Pos.File); inside {
			place = fmt.Sprintf("file=%s,line=%d,col=%d,", escapeProperty.Replace(file), max(f.Pos.Line, 1), max(f.Pos.Column, 1))
		}
		j.sink(event.Event{Note: "::error " + place + "title=" + escapeProperty.Replace(f.Title) + "::" + escapeMessage.Replace(f.Text)})
	}
}

// inWorkspace spells a path from the repository's root.
func inWorkspace(path string) (string, bool) {
	root, _, err := spec.Locate(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), "."))
	here, _, lost := spec.Locate(".")
	if path == "" || err != nil || lost != nil {
		return "", false
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(here, path)
	}
	rel, err := filepath.Rel(root, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

func appendSummary(run *report.Run) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	// Inside a fence that is longer than any it holds, the text is only text.
	digest, fence := run.Digest(), "```"
	for strings.Contains(digest, fence) {
		fence += fence
	}
	text := fmt.Sprintf("### Seatrial: %s\n\n", run.Counts)
	if run.Exit != event.ExitPassed {
		text += fence + "text\n" + digest + fence + "\n"
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
