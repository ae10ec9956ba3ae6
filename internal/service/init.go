package service

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/seatrial/seatrial/internal/cache"
	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/sandbox"
	"github.com/seatrial/seatrial/internal/spec"
)

// InitKey returns a key for the result of the first steps of an init, and how
// many those are: a command that does not declare its inputs is never cached.
func (h Host) InitKey(steps []spec.Init, base ...string) (key string, cached int, err error) {
	parts := base
	for _, step := range steps {
		paths := []string{step.File}
		if step.File != "" && readsServerFiles(step.File) {
			break
		}
		if c := step.Command; c != nil {
			if step.Inputs == nil {
				break
			}
			parts, paths = append(parts, c.Identity()), append(h.programsOf(*c), step.Inputs...)
		}
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
			hash, err := h.Cache.HashTree(path)
			if err != nil {
				return "", 0, err
			}
			parts = append(parts, hash)
		}
		cached++
	}
	return cache.Key(parts...), cached, nil
}

var serverFilePattern = regexp.MustCompile(`(?is)\bcopy\b[^;]*?\bfrom\s+(program\s+)?e?'|\b(lo_import|pg_read_file|pg_read_binary_file)\s*\(`)

// readsServerFiles reports whether a script has the server read other files, whose changes its hash would miss.
// A large one is a dump, which does not.
func readsServerFiles(path string) bool {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || info.Size() > largest {
		return false
	}
	text, _ := os.ReadFile(path)
	return serverFilePattern.Match(text)
}

// programsOf returns the files that a command may run. A migration is often compiled into one.
func (h Host) programsOf(c spec.Command) []string {
	return append([]string{h.Bin}, command.Files(c, h.Path, h.Bin)...)
}

const initTime = 30 * time.Minute

// RunInit runs a command of an init against the database being set up.
func (h Host) RunInit(ctx context.Context, box *sandbox.Sandbox, c spec.Command, field func(string) string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, initTime, diag.Timeout(initTime))
	defer cancel()
	var log command.Log
	resolve := func(ref spec.Ref) string {
		switch ref {
		case spec.BinDir:
			return h.Bin
		case spec.WorkDir:
			return box.Work()
		}
		return field(ref.Name)
	}
	exit, err := command.Run(ctx, box, command.Job{Command: command.Expand(c, command.Environ(box, h.Path), resolve), Stdout: &log, Stderr: &log})
	switch {
	case err != nil:
		return c.Pos.Errorf("%w\n%s", err, log.Last())
	case exit.Code != 0:
		return c.Pos.Errorf("%s %s\n%s", c.Program, exit, log.Last())
	}
	return box.Sweep(ctx)
}

// Where goose, sql-migrate and dbmate begin the half of a file that undoes the other.
var undoMarker = regexp.MustCompile(`(?i)^--\s*(\+goose\s+down|\+migrate\s+down|migrate:down)\b`)

type script struct {
	lines *bufio.Reader
	io.Closer
	rest    []byte
	midLine bool
	err     error
}

// OpenScript reads a SQL file, up to the part that undoes a migration.
func OpenScript(path string) (io.ReadCloser, error) {
	file, err := record.Open(path)
	if err != nil {
		return nil, diag.At(path, 1).Errorf("%w", err)
	}
	return &script{lines: bufio.NewReaderSize(file, 64<<10), Closer: file}, nil
}

func (s *script) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(s.rest) == 0 && s.err != nil {
			return n, s.err
		} else if len(s.rest) == 0 {
			s.nextLine()
		}
		copied := copy(p[n:], s.rest)
		n, s.rest = n+copied, s.rest[copied:]
	}
	return n, nil
}

func (s *script) nextLine() {
	line, err := s.lines.ReadSlice('\n')
	if !s.midLine && bytes.HasPrefix(line, []byte("--")) && undoMarker.Match(line) {
		line, err = nil, io.EOF
	}
	if s.rest, s.midLine = line, err == bufio.ErrBufferFull; !s.midLine {
		s.err = err
	}
}

// ErrUncommitted reports a file whose work would be lost without a word.
var ErrUncommitted = errors.New("the file ends inside a transaction; add COMMIT")
