package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/seatrial/seatrial/internal/bundle"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runs"
)

// evidence is what a failed test left in its pod.
type evidence struct {
	Dir       string                 `json:"dir"` // as the result spells it
	Files     bundle.Tree            `json:"files"`
	Templates map[string]bundle.Tree `json:"templates"` // by the service
}

// withEvidence uploads a test's evidence. What cannot be uploaded is not kept, and the result says why.
func withEvidence(ctx context.Context, store *bundle.Store, kept runs.Store, id runs.ID, index int, e entry) entry {
	dir, templates, err := kept.Export(id, index)
	sent := &evidence{Dir: diag.Rel(dir), Templates: map[string]bundle.Tree{}}
	for _, log := range e.Logs {
		text, unread := os.ReadFile(log)
		err = errors.Join(err, unread, os.WriteFile(log, store.Secrets.Redact(text), 0o644))
	}
	for name := range templates {
		if leak := store.Secrets.CheckCompressed(runs.PatchOf(dir, name)); leak != nil {
			delete(templates, name)
			e.NotKept, err = firstLine(leak), errors.Join(err, os.Remove(runs.PatchOf(dir, name)))
		}
	}
	if err == nil {
		sent.Files, err = store.SendFolder(ctx, dir)
	}
	if err != nil {
		e.Logs, e.Inspect, e.NotKept = nil, "", firstLine(err)
		return e
	}
	for name, dir := range templates {
		if tree, err := store.SendFolder(ctx, dir); err == nil {
			sent.Templates[name] = tree
		} else {
			e.NotKept = firstLine(err)
		}
	}
	if e.Evidence = sent; len(sent.Templates) == 0 {
		e.Inspect = ""
	}
	return e
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// download puts a test's evidence in a local run, and points its result there.
func (e *evidence) download(ctx context.Context, store *bundle.Store, into *runs.Run, id runs.ID, result *event.Result) error {
	source := func(t bundle.Tree) runs.Source {
		return runs.Source{Hash: t.Hash(), Size: t.Size, Fill: func(dir string) error { return store.Fetch(ctx, t, dir) }}
	}
	templates := map[string]runs.Source{}
	for name, tree := range e.Templates {
		templates[name] = source(tree)
	}
	dir, err := into.Import(id, result.Index, source(e.Files), templates)
	if dir == "" {
		result.Logs = nil
		return err
	}
	for i, log := range result.Logs {
		result.Logs[i] = diag.Rel(filepath.Join(dir, strings.TrimPrefix(log, e.Dir)))
	}
	return err
}
