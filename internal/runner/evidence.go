package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/secret"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/snapshot"
	"github.com/seatrial/seatrial/internal/step"
)

// The events carry the end of each log, for a project's first failures.
const testsWithTails, tailLines = 200, 100

func keepEvidence(ctx context.Context, j job, trial *step.Trial, result *event.Result) error {
	evidence, err := j.project.record.Keep(idOf(j.Test), result.Index)
	if err != nil {
		return err
	}
	errs, withTails := []error{trial.Env.Halt(ctx)}, j.project.failures.Add(1) <= testsWithTails
	addLog := func(name string, text []byte) {
		if len(text) == 0 {
			return
		}
		if text = []byte(secret.Clean(string(text))); withTails {
			result.Tails = append(result.Tails, event.Tail{Name: name, Text: command.LastLines(text, tailLines)})
		}
		path, err := evidence.AddLog(name, text)
		if errs = append(errs, err); err == nil {
			result.Logs = append(result.Logs, diag.Rel(path))
		}
	}
	addLog("test.steps", trial.Log.Bytes())
	for _, s := range trial.Env.Services {
		addLog(s.Name, s.Log())
		if db, ok := s.Instance.(service.Evidence); ok {
			save, err := withoutSecrets(j.Secrets, s, db)
			if err == nil {
				err = evidence.AddDatabase(s.Template, save)
			}
			if errs = append(errs, err); err == nil {
				result.Inspect = commandFor("inspect", j)
			}
		}
	}
	return errors.Join(errs...)
}

// withoutSecrets refuses a database that holds one, as changing its pages would break it.
func withoutSecrets(secrets *secret.Set, s *env.Service, db service.Evidence) (save func(io.Writer) error, _ error) {
	if secrets == nil {
		return db.Save, nil
	}
	var patch bytes.Buffer
	finder := secrets.Finder()
	if err := db.Save(&patch); err != nil {
		return nil, err
	} else if err := errors.Join(snapshot.ExpandPatch(finder, bytes.NewReader(patch.Bytes())), s.Template.Image.WriteContents(finder)); err != nil {
		return nil, err
	} else if finder.Found != "" {
		return nil, fmt.Errorf("%s holds the value of ${env.%s}; if that is no secret, list it under not_secret", s.Name, finder.Found)
	}
	return func(w io.Writer) error {
		_, err := patch.WriteTo(w)
		return err
	}, nil
}
