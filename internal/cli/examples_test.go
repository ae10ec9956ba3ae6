package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"
)

func TestEachCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(rootCommand(), func(cmd *cobra.Command) {
		// The help for each shell's completions is the library's, and is one long example.
		if cmd.Hidden || cmd.HasParent() && cmd.Parent().Name() == "completion" {
			return
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			if err := parseExample(line); err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	})
}

func TestWrongExamplesDoNotParse(t *testing.T) {
	for _, line := range []string{"seatrial tset", "seatrial test --pod 2", "seatrial test -j many", "seatrial merge", "seatrial capture nats://bus", "seatrial test --watch --update"} {
		if parseExample(line) == nil {
			t.Errorf("%s was taken", line)
		}
	}
}

func parseExample(line string) error {
	line, _, _ = strings.Cut(line, " # ")
	words, err := shell.Fields(line, nil)
	if err != nil {
		return err
	}
	cmd, args, err := rootCommand().Find(words[1:])
	if err != nil {
		return err
	}
	return errors.Join(cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}
