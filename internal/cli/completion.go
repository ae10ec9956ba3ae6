package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seatrial/seatrial/internal/cluster/kube"
	"github.com/seatrial/seatrial/internal/record"
	"github.com/seatrial/seatrial/internal/runner"
	"github.com/seatrial/seatrial/internal/spec"
	"github.com/seatrial/seatrial/internal/tap"
)

// addCompletions tells shells what each value is, by the word that stands for it in the help.
func addCompletions(cmd *cobra.Command) {
	switch _, operands, _ := strings.Cut(cmd.Use, " "); {
	case strings.Contains(operands, "PATH"):
		cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	case strings.HasSuffix(operands, "[FOLDER]") || operands == "FOLDER":
		cmd.ValidArgsFunction = folders
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if complete := completerOf(flag); complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // it fails only for a flag that has its own
		}
	})
}

var folders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// completerOf returns nil where the shell's own list of files is right.
func completerOf(flag *pflag.Flag) cobra.CompletionFunc {
	oneOf := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	switch word, _ := pflag.UnquoteUsage(flag); {
	case word == "" || word == "file" || flag.Name == "base" || flag.Name == "in":
		return nil
	case word == "folder":
		return folders
	case word == "engine":
		return oneOf(string(kube.Kubernetes), string(kube.Argo))
	case flag.Name == "record":
		return oneOf(runner.RecordAll, runner.RecordStale)
	case flag.Name == "kinds":
		return oneOf(tap.FaultKinds...)
	case flag.Name == "format":
		return oneOf(record.Formats...)
	case flag.Name == "tag":
		return fromTests(func(test *spec.Test) []string { return test.Tags })
	case flag.Name == "run":
		return fromTests(func(test *spec.Test) []string { return []string{test.Name} })
	}
	return cobra.NoFileCompletions
}

func fromTests(wordsOf func(*spec.Test) []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, paths []string, _ string) (words []string, _ cobra.ShellCompDirective) {
		tests, _ := runner.Check(runner.Selection{Paths: orHere(paths)}) // a prompt is no place for their faults
		for _, test := range tests {
			words = append(words, wordsOf(test)...)
		}
		return slices.Compact(slices.Sorted(slices.Values(words))), cobra.ShellCompDirectiveNoFileComp
	}
}
