package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/oracle"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// Base returns what a step gave on the base of its oracle, under the name [Result] or [Stdout].
type Base func(step *spec.Step, name string) (*Note, error)

// consult returns the oracle's answer, or nil after aborting the test: a program is not wrong because its oracle is.
func (t *Trial) consult(ctx context.Context, o *spec.Oracle, name string) *Note {
	answer, err := t.ask(ctx, o, name)
	if refusal, ok := errors.AsType[*service.Refusal](err); ok {
		err = fmt.Errorf("\n%s", strings.TrimSpace(refusal.Error()+"\n\n"+pointAt(o.SQL, min(refusal.Offset, len(o.SQL)))))
	} else if err != nil {
		err = fmt.Errorf("\n%w", cmp.Or(context.Cause(ctx), err))
	}
	if _, died := errors.AsType[*env.Death](err); err != nil && !died {
		t.abort(o.Pos, fmt.Errorf("the oracle failed%w", err))
	}
	if err != nil {
		return nil
	}
	return answer
}

func (t *Trial) ask(ctx context.Context, o *spec.Oracle, name string) (*Note, error) {
	switch {
	case o.Run != nil:
		return t.askProgram(ctx, o)
	case o.SQL != "":
		return t.askSQL(ctx, o)
	case t.Base == nil:
		return nil, errors.New("the setup has no base")
	}
	kept, err := t.Base(t.step, name)
	if err != nil {
		return nil, err
	}
	return &Note{Rows: kept.Rows, Text: kept.Text}, nil // other runs of the test need it too
}

func (t *Trial) askSQL(ctx context.Context, o *spec.Oracle) (*Note, error) {
	t.logf("oracle> %s\n", strings.TrimSpace(o.SQL))
	query := oracle.Query{Oracle: o, Cells: t.cells(o.Args)}
	if o.On != "" {
		s := t.Env.Service(o.On)
		query.Database, query.Template = s.Instance.(service.Database), s.Template
	}
	rows, err := query.Answer(ctx, t.Env.Host().Cache)
	if err != nil {
		return nil, err
	}
	if len(rows.Header.Columns) == 0 {
		return nil, errors.New("its SQL returns no result")
	}
	return &Note{Rows: rows, release: rows.Close}, nil
}

const textFile = "text"

func (t *Trial) askProgram(ctx context.Context, o *spec.Oracle) (*Note, error) {
	store := t.Env.Host().Cache
	key, err := t.oracleKey(o)
	if err != nil {
		return nil, err
	} else if key == "" {
		return t.runOracle(ctx, o.Run)
	}
	dir, err := store.Folder(ctx, cache.Oracles, key, func(dir string) error {
		answer, err := t.runOracle(ctx, o.Run)
		if err != nil {
			return err
		}
		defer answer.Close()
		if answer.Rows == nil {
			return answer.Text.SaveAs(filepath.Join(dir, textFile))
		}
		rows := table.NewSpool(store.Temp())
		defer rows.Close()
		return cmp.Or(rows.Fill(ctx, answer.Rows), rows.SaveIn(dir))
	})
	answer := &Note{}
	if err == nil && o.Run.Output == "" {
		answer.Text, err = table.BufferOf(filepath.Join(dir, textFile))
	} else if err == nil {
		answer.Rows, err = table.OpenSpool(dir)
	}
	return answer, err
}

func (t *Trial) runOracle(ctx context.Context, run *spec.Run) (*Note, error) {
	p := t.newPrinted(run, true)
	exit, _, err := t.execute(ctx, run, p)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("%s %s", run.Program, exit)
	}
	answer := &Note{Text: p.stdout, release: p.Close}
	if err != nil {
		err = fmt.Errorf("%w\n\n%s", err, p.lastWords())
	} else if run.Output != "" {
		answer.Rows, err = p.table(run)
	}
	if err != nil {
		p.Close()
	}
	return answer, err
}

// oracleKey returns "" for a program whose result is not to be cached.
func (t *Trial) oracleKey(o *spec.Oracle) (string, error) {
	host, run, lasting := t.Env.Host(), o.Run, o.Inputs != nil
	// What it finds in a service, or in the test's folder, is no declared input.
	resolve := func(ref spec.Ref) string {
		if ref.Scope == spec.Saved {
			return t.Env.Resolve(ref)
		}
		lasting = lasting && (ref == spec.BinDir || ref == spec.WorkDir && run.File != nil && !t.mentionsWork(run))
		return ref.String()
	}
	expanded := command.Expand(run.Command, nil, resolve)
	parts := []string{"oracle", fmt.Sprintf("%q %q %s %q", expanded.Args, expanded.Env, run.Output, run.Names), run.Stdin.Text.Expand(resolve)}
	if !lasting {
		return "", nil
	}
	inputs := append(slices.Clone(o.Inputs), run.Stdin.File)
	if slice := run.Stdin.Slice; slice != nil {
		file, _, err := t.Slices.Open(slice)
		if err != nil {
			return "", err
		}
		parts = append(parts, filepath.Base(file.Name()))
		_ = file.Close()
	}
	for _, word := range slices.Concat(expanded.Args, expanded.Env) {
		if start := strings.IndexByte(word, '/'); start == 0 || start > 0 && word[start-1] == '=' {
			if info, err := os.Stat(word[start:]); err == nil && info.Mode().IsRegular() {
				inputs = append(inputs, word[start:])
			}
		}
	}
	key, _, err := host.InitKey([]spec.Init{{Command: &run.Command, Inputs: inputs}}, parts...)
	return key, err
}

// mentionsWork reports whether a command names anything in the test's folder but its own output.
func (t *Trial) mentionsWork(run *spec.Run) bool {
	expanded := command.Expand(run.Command, nil, spec.Ref.String)
	own := run.File.Expand(spec.Ref.String)
	return slices.ContainsFunc(slices.Concat(expanded.Args, expanded.Env), func(word string) bool {
		return strings.Contains(strings.ReplaceAll(word, own, ""), spec.WorkDir.String())
	})
}

// checkTextOracle compares standard output with the oracle's, byte for byte.
func (t *Trial) checkTextOracle(ctx context.Context, o *spec.Oracle, got []byte) {
	if answer := t.consult(ctx, o, Stdout); answer != nil {
		defer answer.Close()
		if want, err := answer.Text.Tail(answer.Text.Size()); err != nil {
			t.abort(o.Pos, err)
		} else if string(want) != string(got) {
			t.fail(o.Pos, "stdout differs from the oracle's", "", textDiff(string(want), string(got)))
		}
	}
}

// The variables that tell a comparer its files.
const (
	wantVariable = "SEATRIAL_WANT"
	gotVariable  = "SEATRIAL_GOT"
)

// compareBy has a program judge the output. It exits with 0 if that is right, and with 1 if it is wrong.
func (t *Trial) compareBy(ctx context.Context, run *spec.Run, p *printed) {
	c := run.Comparer
	dir, err := t.Env.Host().Cache.Scratch()
	if err != nil {
		t.abort(c.Pos, err)
		return
	}
	defer os.RemoveAll(dir)
	format := cmp.Or(run.Output, "txt")
	want, got := cmp.Or(c.Golden, filepath.Join(dir, "want."+string(format))), cmp.Or(p.inside, filepath.Join(dir, "got."+string(format)))
	if p.inside == "" {
		err = p.stdout.SaveAs(got)
	}
	if c.Oracle != nil && err == nil {
		name := Result
		if run.Output == "" {
			name = Stdout
		}
		answer := t.consult(ctx, c.Oracle, name)
		if answer == nil {
			return
		}
		defer answer.Close()
		err = answer.saveAs(ctx, want, run)
	}
	if err != nil {
		t.abort(c.Pos, err)
		return
	}
	var log command.Log
	job := command.Job{Command: command.Expand(c.Command, t.Env.Environ, t.Env.Resolve), Stdout: &log, Stderr: &log, MaxOutput: t.Test.MaxOutput}
	if job.Env = command.WithVariable(command.WithVariable(job.Env, wantVariable, want), gotVariable, got); !c.IsShell() {
		job.Args = append(job.Args, want, got)
	}
	switch exit, err := command.Run(ctx, t.Env.Box, job); {
	case err != nil:
		t.abort(c.Pos, fmt.Errorf("the comparison failed: %w\n%s", err, log.Last()))
	case exit.Code == 1:
		t.fail(c.Pos, "the output differs", "says "+c.Program, command.LastLines(log.Bytes(), 40))
	case exit.Code != 0:
		t.abort(c.Pos, fmt.Errorf("the comparison failed: %s %s\n%s", c.Program, exit, log.Last()))
	}
}

func (n *Note) saveAs(ctx context.Context, path string, run *spec.Run) error {
	if n.Rows == nil {
		return n.Text.SaveAs(path)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(table.Write(ctx, file, n.Rows, cmp.Or(run.Output, record.CSV)), file.Close())
}
