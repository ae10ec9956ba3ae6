package step

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

func (t *Trial) run(ctx context.Context, run *spec.Run) bool {
	p := t.newPrinted(run, false)
	defer p.Close()
	exit, pos, err := t.execute(ctx, run, p)
	if err == nil {
		defer t.notePrinted(run, p, exit.Code)
	}
	switch {
	case pos != diag.Pos{}:
		t.abort(pos, err)
		return false
	case err != nil:
		t.cutShort(run.Program, err, p.lastWords())
		return false
	case run.Exit == nil && exit.Code != 0:
		t.fail(t.step.Pos, run.Program+" "+exit.String(), "want exit 0", p.lastWords())
		return false
	case run.Exit != nil && exit.Code != run.Exit.Code:
		t.fail(run.Exit.Pos, run.Program+" "+exit.String(), fmt.Sprint("want exit ", run.Exit.Code), p.lastWords())
	}
	var got result
	if run.Stdout != nil || run.Oracle != nil || savesText(t.step) {
		got.text = t.whole(p.stdout)
		t.checkText(Stdout, run.Stdout, got.text)
	}
	if run.Stderr != nil {
		t.checkText(Stderr, run.Stderr, t.whole(p.stderr))
	}
	if run.Output != "" {
		if got.rows = t.checkOutput(ctx, run, p); got.rows == nil {
			return t.Notes == nil && t.step.Save == nil
		}
	}
	switch {
	case t.onlyNotes():
	case run.Comparer != nil:
		t.compareBy(ctx, run, p)
	case run.Oracle != nil:
		t.checkTextOracle(ctx, run.Oracle, got.text)
	}
	return t.save(got)
}

func (t *Trial) whole(buffer *table.Buffer) []byte {
	text, err := buffer.Tail(buffer.Size())
	if err != nil {
		t.abort(t.step.Pos, err)
	}
	return text
}

func (t *Trial) notePrinted(run *spec.Run, p *printed, code int) {
	if t.Notes == nil {
		return
	}
	t.noteText(Outcome, fmt.Sprintln("exit", code))
	if run.Output == "" || run.File != nil {
		t.noteBuffer(Stdout, p.stdout)
	}
	t.noteBuffer(Stderr, p.stderr)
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

// checkOutput returns nil if the output is no table.
func (t *Trial) checkOutput(ctx context.Context, run *spec.Run, p *printed) table.Source {
	got, err := p.table(run)
	switch check := run.Table; {
	case err != nil:
	case check == nil && t.Notes != nil:
		err = t.noteRows(ctx, Result, got, table.Options{})
	case check == nil:
		err = table.Each(ctx, got, func([]table.Cell) error { return nil })
	case run.Output != record.JSONL && got.Head().Columns == nil && (check.Golden != "" || check.Options.Columns != nil) && t.Notes == nil:
		t.fail(check.Pos, "stdout is empty", "want at least a header", "")
	default:
		err = t.checkRows(ctx, check, got, run.Output)
	}
	if err == nil {
		return got
	}
	format := strings.ToUpper(string(run.Output))
	if fault, ok := errors.AsType[*diag.Error](err); ok {
		t.fail(t.step.Pos, fault.Pos.File+" is not "+format, fmt.Sprintf("line %d: %v", fault.Pos.Line, fault.Err), p.excerpt(fault.Pos))
	} else if _, ok := errors.AsType[notWritten](err); ok {
		t.fail(t.step.Pos, err.Error(), "", p.lastWords())
	} else {
		t.cutShort("reading the output", err, "")
	}
	return nil
}

// excerpt returns the few lines of standard output that end at a place.
func (p *printed) excerpt(pos diag.Pos) string {
	const shown = 3
	if pos.File != Stdout {
		return ""
	}
	stored, err := p.stdout.Open()
	if err != nil {
		return ""
	}
	defer stored.Close()
	var text []byte
	lines := bufio.NewScanner(stored)
	lines.Buffer(nil, record.MaxSize)
	for number := 1; number <= pos.Line && lines.Scan(); number++ {
		if number >= pos.Line-shown {
			text = append(append(text, lines.Bytes()...), '\n')
		}
	}
	return command.LastLines(text, shown)
}
