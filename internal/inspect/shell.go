package inspect

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/term"

	"github.com/seatrial/seatrial/internal/diag"
	"github.com/seatrial/seatrial/internal/report"
	"github.com/seatrial/seatrial/internal/service"
	"github.com/seatrial/seatrial/internal/service/postgres/script"
	"github.com/seatrial/seatrial/internal/table"
)

// Shell runs SQL in a database, and prints the results.
type Shell struct {
	Database service.Database
	Out      io.Writer

	session service.Session
}

const help = `End a statement with ;  \d lists the tables, \d NAME describes one, \q quits.`

// Run runs statements, or one backslash command.
func (s *Shell) Run(ctx context.Context, sql string) (err error) {
	if s.session == nil {
		if s.session, err = s.Database.Connect(ctx); err != nil {
			s.session = nil
			return err
		}
	}
	var result table.Table
	switch command, name, _ := strings.Cut(strings.TrimRight(strings.TrimSpace(sql), ";"), " "); {
	case command == `\d`, command == `\dt`, command == ".tables", command == ".schema":
		result, err = s.session.Describe(ctx, strings.TrimSpace(name))
	case strings.HasPrefix(command, `\`):
		err = &service.Refusal{Message: "unknown command " + command + ". " + help}
	default:
		result, err = s.session.Query(ctx, sql, nil)
	}
	if _, refused := errors.AsType[*service.Refusal](err); err != nil && !refused {
		s.Close() // the next statement gets a new connection
	}
	if err == nil && len(result.Columns) > 0 {
		_, err = fmt.Fprintf(s.Out, "%s(%s)\n", report.Printable(result.String()), diag.Count(len(result.Rows), "row"))
	}
	return err
}

// Close ends the connection.
func (s *Shell) Close() {
	if s.session != nil {
		s.session.Close()
		s.session = nil
	}
}

// Read runs the statements that come from in. On a terminal it prompts, and goes on after an error.
func (s *Shell) Read(ctx context.Context, in *os.File, prompt string) error {
	lines := bufio.NewReader(in)
	readLine := func(string) (string, error) { return lines.ReadString('\n') }
	interactive := term.IsTerminal(int(in.Fd()))
	if interactive {
		_, _ = fmt.Fprintln(s.Out, help)
		readLine, ctx = lineEditor(in, s.Out), context.WithoutCancel(ctx)
	}
	for sql, ended := "", false; !ended; {
		shown := prompt + "> "
		if sql != "" {
			shown = strings.Repeat(" ", len(prompt)) + "… "
		}
		line, err := readLine(shown)
		if word := strings.TrimSpace(line); word == `\q` || sql == "" && (word == "exit" || word == "quit" || word == ".quit") {
			return nil
		} else if ended = err != nil; ended && (interactive || !errors.Is(err, io.EOF)) {
			return nil
		}
		if sql = strings.TrimLeft(sql+line, " \t\r\n"); sql == "" || !ended && !isWhole(sql) {
			continue
		}
		// Ctrl-C ends a statement, not the shell.
		running, stop := signal.NotifyContext(ctx, os.Interrupt)
		err = s.Run(running, sql)
		stop()
		if sql = ""; err != nil && !interactive {
			return err
		} else if err != nil {
			_, _ = fmt.Fprintln(s.Out, "error:", report.Printable(err.Error()))
		}
	}
	return nil
}

// isWhole reports whether a statement would start right after sql.
func isWhole(sql string) bool {
	for scanner := script.NewScanner(strings.NewReader(sql + "\nnext")); !strings.HasPrefix(sql, "."); {
		statement, err := scanner.Next()
		if err != nil || statement.Text == "next" {
			return err == nil
		}
	}
	return true
}

// clearOnInterrupt turns Ctrl-C, which would end the editor, into Ctrl-U.
type clearOnInterrupt struct{ io.Reader }

func (c clearOnInterrupt) Read(p []byte) (int, error) {
	const ctrlC, ctrlU = 3, 21
	n, err := c.Reader.Read(p)
	for i, key := range p[:n] {
		if key == ctrlC {
			p[i] = ctrlU
		}
	}
	return n, err
}

// lineEditor reads lines with history. The terminal is raw only while it does.
func lineEditor(in *os.File, out io.Writer) func(prompt string) (string, error) {
	fd := int(in.Fd())
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{clearOnInterrupt{in}, out}, "")
	return func(prompt string) (string, error) {
		state, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		defer term.Restore(fd, state) //nolint:errcheck // nothing more can be done for it
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			_ = terminal.SetSize(width, height)
		}
		terminal.SetPrompt(prompt)
		line, err := terminal.ReadLine()
		return line + "\n", err
	}
}
