package step

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/shell"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/table"
)

// printed is what a program gave. A stream that nothing checks has no buffer, and goes to the log.
type printed struct {
	stdout, stderr *table.Buffer
	log            command.Log
	streams        bool // standard output is only a table, so it may be of any size

	// The path of a table that it writes: as it sees it, and as the runner does.
	inside, outside string
	before          string // a stamp of what was there
}

func (t *Trial) newPrinted(run *spec.Run, isOracle bool) *printed {
	p, noting := &printed{}, t.Notes != nil && !isOracle
	asText := run.Stdout != nil || run.Oracle != nil || !isOracle && savesText(t.step)
	if asText || noting || isOracle || run.Comparer != nil || run.Output != "" && run.File == nil {
		p.stdout, p.streams = &table.Buffer{Dir: t.scratch()}, !asText && run.Output != "" && run.File == nil
	}
	if run.Stderr != nil || noting {
		p.stderr = &table.Buffer{Dir: t.scratch()}
	}
	if run.File != nil {
		if p.inside = run.File.Expand(t.Env.Resolve); !filepath.IsAbs(p.inside) {
			p.inside = filepath.Join(run.Dir, p.inside)
		}
		p.outside = t.Env.Box.FromOutside(p.inside)
		p.before = stampParts(p.outside)
	}
	return p
}

func stampParts(path string) (stamp string) {
	parts, err := table.Parts(path)
	for i := 0; err == nil && i < len(parts); i++ {
		stamp += cache.Stamp(parts[i])
	}
	return stamp
}

func (p *printed) Close() {
	for _, buffer := range []*table.Buffer{p.stdout, p.stderr} {
		if buffer != nil {
			buffer.Close()
		}
	}
}

// execute runs a command to its end. An error with a place is one of its input.
func (t *Trial) execute(ctx context.Context, run *spec.Run, p *printed) (sandbox.Exit, diag.Pos, error) {
	job := command.Job{Command: command.Expand(run.Command, t.Env.Environ, t.Env.Resolve), MaxOutput: t.Test.MaxOutput, Stdout: &p.log, Stderr: &p.log}
	stdin, pos, err := t.openInput(run.Stdin)
	if err != nil {
		return sandbox.Exit{}, pos, err
	} else if stdin != nil {
		defer stdin.Close()
		job.Stdin = stdin
	}
	if p.streams {
		job.MaxStdout = max(t.Test.MaxOutput, table.MaxStreamed)
	}
	if p.stdout != nil {
		job.Stdout = p.stdout
	}
	if p.stderr != nil {
		job.Stderr = p.stderr
	}
	job.Stdout = t.watchStdout(run, job.Stdout)
	exit, err := command.Run(ctx, t.Env.Box, job)
	for _, buffer := range []*table.Buffer{p.stdout, p.stderr} {
		if buffer != nil {
			err = cmp.Or(err, buffer.Flush())
		}
	}
	t.logf("$ %s\n", shell.Join(job.Args...))
	t.logBuffer(p.stdout)
	_, _ = t.Log.Write(p.log.Bytes())
	t.logBuffer(p.stderr)
	return exit, diag.Pos{}, err
}

const loggedSize = 512 << 10

func (t *Trial) logBuffer(buffer *table.Buffer) {
	if buffer == nil {
		return
	}
	if stored, err := buffer.Open(); err == nil && buffer.Size() > loggedSize {
		head := min(buffer.Size()-loggedSize, loggedSize/8)
		_, _ = io.CopyN(&t.Log, stored, head)
		if _ = stored.Close(); head+loggedSize < buffer.Size() {
			t.logf("\n[%d bytes left out]\n", buffer.Size()-head-loggedSize)
		}
	} else if err == nil {
		_ = stored.Close()
	}
	_, _ = t.Log.Write(tail(buffer))
}

func tail(buffer *table.Buffer) []byte {
	if buffer == nil {
		return nil
	}
	text, _ := buffer.Tail(loggedSize)
	return text
}

// lastWords is the end of what a program printed, on stderr if it printed anything there.
func (p *printed) lastWords() string {
	for _, text := range [][]byte{tail(p.stderr), p.log.Bytes(), tail(p.stdout)} {
		if len(bytes.TrimSpace(text)) > 0 {
			return command.LastLines(text, 20)
		}
	}
	return ""
}

// notWritten reports a table that a program should have written.
type notWritten struct{ error }

// table returns the rows that the program printed or wrote.
func (p *printed) table(run *spec.Run) (table.Source, error) {
	file := table.File{Path: p.outside, Shown: p.inside, Format: run.Output, Names: run.Names}
	if run.File == nil {
		file.Path, file.Content = Stdout, p.stdout
	} else if _, err := os.Stat(p.outside); errors.Is(err, os.ErrNotExist) {
		return nil, notWritten{fmt.Errorf("%s did not write %s", run.Program, diag.Rel(p.inside))}
	} else if p.before != "" && p.before == stampParts(p.outside) {
		return nil, notWritten{fmt.Errorf("%s did not write %s, which is left from before", run.Program, diag.Rel(p.inside))}
	}
	records, err := file.Records()
	if err != nil {
		return nil, err
	}
	return records, nil
}
