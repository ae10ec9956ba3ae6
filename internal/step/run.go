package step

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/shell"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// output holds what a program printed: all of it if a check needs that.
type output interface {
	io.Writer
	Bytes() []byte
}

func newOutput(checked bool) output {
	if checked {
		return new(bytes.Buffer)
	}
	return new(command.Log)
}

func (t *Trial) run(ctx context.Context, run *spec.Run) bool {
	job := command.Job{Command: command.Expand(run.Command, t.Env.Environ, t.Env.Resolve), MaxOutput: t.Test.MaxOutput}
	stdin, pos, err := t.openInput(run.Stdin)
	if err != nil {
		t.abort(pos, err)
		return false
	} else if stdin != nil {
		defer stdin.Close()
		job.Stdin = stdin
	}
	checksStdout := run.Stdout != nil || run.Output != "" || t.step.Save != nil
	stdout := newOutput(checksStdout)
	stderr := stdout
	if checksStdout || run.Stderr != nil {
		stderr = newOutput(run.Stderr != nil)
	}
	job.Stdout, job.Stderr = t.watchStdout(run, stdout), stderr

	exit, err := command.Run(ctx, t.Env.Box, job)
	t.logf("$ %s\n", shell.Join(job.Args...))
	if _, _ = t.Log.Write(stdout.Bytes()); stderr != stdout {
		_, _ = t.Log.Write(stderr.Bytes())
	}
	switch {
	case err != nil:
		t.cutShort(run.Program, err, lastWords(stdout, stderr))
		return false
	case run.Exit == nil && exit.Code != 0:
		t.fail(t.step.Pos, run.Program+" "+exit.String(), "want exit 0", lastWords(stdout, stderr))
		return false
	case run.Exit != nil && exit.Code != run.Exit.Code:
		t.fail(run.Exit.Pos, run.Program+" "+exit.String(), fmt.Sprint("want exit ", run.Exit.Code), lastWords(stdout, stderr))
	}
	t.checkText("stdout", run.Stdout, stdout.Bytes())
	t.checkText("stderr", run.Stderr, stderr.Bytes())
	got := result{text: stdout.Bytes()}
	if run.Output != "" {
		got.table = t.checkOutput(ctx, run, got.text)
	}
	return t.save(got)
}

// lastWords is the end of what a program printed, on stderr if it printed anything there.
func lastWords(stdout, stderr output) string {
	text := stderr.Bytes()
	if len(bytes.TrimSpace(text)) == 0 {
		text = stdout.Bytes()
	}
	return command.LastLines(text, 20)
}

// openInput returns nil for a command with no input.
func (t *Trial) openInput(input spec.Input) (io.ReadCloser, diag.Pos, error) {
	switch {
	case input.Slice != nil && input.Slice.Replayed:
		paced, err := t.pacedInput(input.Slice)
		return paced, input.Slice.Pos, err
	case input.Slice != nil:
		file, empty, err := t.Slices.Open(input.Slice)
		if empty {
			_ = file.Close()
			err = errors.New("this slice has no record, so the test would show nothing")
		}
		return file, input.Slice.Pos, err
	case input.File != "":
		file, err := os.Open(input.File)
		return file, t.step.Pos, err
	case input.Text != nil:
		return io.NopCloser(strings.NewReader(input.Text.Expand(t.Env.Resolve))), t.step.Pos, nil
	}
	return nil, t.step.Pos, nil
}

func (t *Trial) checkOutput(ctx context.Context, run *spec.Run, stdout []byte) table.Table {
	text := bytes.TrimPrefix(stdout, []byte("\uFEFF"))
	got, err := table.Read(record.NewReader(bytes.NewReader(text), "stdout", run.Output), run.Output)
	if fault, ok := errors.AsType[*diag.Error](err); ok {
		t.fail(t.step.Pos, "stdout is not "+strings.ToUpper(string(run.Output)), fmt.Sprintf("line %d: %v", fault.Pos.Line, fault.Err), excerpt(text, fault.Pos.Line))
	} else if err != nil {
		t.abort(t.step.Pos, err)
	} else if check := run.Table; check != nil && run.Output != record.JSONL && got.Columns == nil && (check.Golden != "" || check.Options.Columns != nil) {
		t.fail(check.Pos, "stdout is empty", "want at least a header", "")
	} else if run.Table != nil {
		t.checkTable(ctx, run.Table, got, run.Output)
	}
	return got
}

// excerpt returns the few lines that end with the given one.
func excerpt(text []byte, last int) string {
	end := 0
	for line := range bytes.Lines(text) {
		if end, last = end+len(line), last-1; last <= 0 {
			break
		}
	}
	return command.LastLines(text[:end], 3)
}
