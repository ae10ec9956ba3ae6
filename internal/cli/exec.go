package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/command"
	"github.com/seatrial/seatrial/internal/env"
	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/sandbox"
)

func execCommand() *cobra.Command {
	var profile, path string
	var variables []string
	cmd := &cobra.Command{
		Use:   "exec -- COMMAND...",
		Short: "Run a command inside a fresh environment",
		Long: "Run a command, such as an existing test suite, inside a fresh environment, and exit as it does.\n\n" +
			"It finds each service in variables such as SEATRIAL_API_URL, and a lone database also in DATABASE_URL.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withEnvironment(cmd.Context(), runner.Once(), path, profile, func(_ *runner.System, e *env.Environment) error {
				dir, err := os.Getwd()
				if err != nil {
					return err
				}
				c := sandbox.Command{Args: args, Dir: dir, Env: e.Environ}
				for _, variable := range append(e.Variables(), append([]string{"TERM"}, variables...)...) {
					name, value, given := strings.Cut(variable, "=")
					if !given {
						value, given = os.LookupEnv(name)
					}
					if given {
						c.Env = command.WithVariable(c.Env, name, value)
					}
				}
				return attend(cmd.Context(), e, c)
			})
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringArrayVarP(&variables, "env", "e", nil, "pass on your own `NAME`, or set NAME=VALUE")
	cmd.Flags().StringVar(&path, "from", ".", "the project's folder, or a test `file` whose services to start")
	addProfile(cmd, &profile)
	return cmd
}

// attend runs a command on the runner's own standard files.
func attend(ctx context.Context, e *env.Environment, c sandbox.Command) error {
	const grace = 5 * time.Second
	process, err := e.Box.Start(c, sandbox.Stdio{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	if err != nil {
		return exit{event.ExitUndecided, err}
	}
	alive := e.Alive()
	select {
	case <-process.Done():
	case <-ctx.Done():
		process.Stop(syscall.SIGINT, grace)
	case <-alive.Done():
		process.Stop(syscall.SIGTERM, grace)
	}
	ended, err := process.Wait()
	switch death, died := errors.AsType[*env.Death](context.Cause(alive)); {
	case err != nil:
		return exit{event.ExitUndecided, err}
	case died:
		return exit{event.ExitFailed, fmt.Errorf("a service died: %w", death)}
	case e.Misses() != nil:
		return exit{max(ended.Code, event.ExitFailed), e.Misses()}
	case ended.Code != 0:
		return exit{code: ended.Code}
	}
	return nil
}
