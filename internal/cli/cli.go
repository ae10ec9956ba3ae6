// Package cli turns flags into calls. Each command is a file.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/seatrial/seatrial/internal/event"
	"github.com/seatrial/seatrial/internal/report"
)

// exit is an error with an exit code. Any other error is bad usage.
type exit struct {
	code int
	err  error // nil if it has been reported
}

func (e exit) Error() string { return fmt.Sprint("exit ", e.code) }

var errInterrupted = errors.New("interrupted")

// version is set by the linker in a release.
var version string

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "seatrial",
		Short:         "Test real programs from the outside, each test in a private, sealed environment",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(version, info.Main.Version, "(devel)")
	}
	root.SetFlagErrorFunc(explainFlag)
	// The library shows each switch with a value that nobody types.
	const noise = "[=true|false]"
	cobra.AddTemplateFunc("plain", strings.NewReplacer(noise, strings.Repeat(" ", len(noise))).Replace)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsages | plain"))
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Ask of your tests",
		testCommand(),
		diffCommand(),
		stressCommand(),
		faultsCommand(),
		pruneCommand(),
	)
	group("Write and debug them",
		initCommand(),
		checkCommand(),
		schemaCommand(),
		inspectCommand(),
		upCommand(),
		execCommand(),
		dataCommand(),
		captureCommand(),
		importCommand(),
		modelCommand(),
		reportCommand(),
		cleanCommand(),
	)
	group("Run them on many machines", clusterCommands()...)
	root.InitDefaultCompletionCmd()
	eachCommand(root, addExample)
	return root
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, inner := range cmd.Commands() {
		eachCommand(inner, visit)
	}
}

// Main runs the command in os.Args, and returns its exit code.
func Main() int {
	root := rootCommand()
	eachCommand(root, addCompletions)
	ctx, stop := interruptible()
	defer stop()
	err := root.ExecuteContext(ctx)
	if err == nil {
		return event.ExitPassed
	}
	failure, ok := errors.AsType[exit](err)
	if !ok {
		failure = exit{event.ExitInvalid, err}
	}
	if failure.err != nil {
		fmt.Fprint(os.Stderr, report.Errors(event.Quoted(failure.err), report.HasColour(os.Stderr)))
	}
	return failure.code
}

// interruptible returns a context that the first signal ends. The second ends the program.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Under `| head`, a run goes on to write its reports.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case <-signals:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(nil) }
}
